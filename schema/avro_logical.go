package schema

import (
	"cmp"

	"github.com/parkalake/parka/internal/errs"
)

// avroTimeTypes are the logical types that count days or time in an int or a long.
var avroTimeTypes = []struct {
	name   string
	stored Kind
	kind   Kind
	unit   Unit
}{
	{"date", Int, Date, Micros},
	{"time-millis", Int, Time, Millis},
	{"time-micros", Long, Time, Micros},
	{"timestamp-millis", Long, Timestamp, Millis},
	{"timestamp-micros", Long, Timestamp, Micros},
	{"local-timestamp-millis", Long, LocalTimestamp, Millis},
	{"local-timestamp-micros", Long, LocalTimestamp, Micros},
}

// withLogicalType applies a node's logical type to the type that stores it.
// Avro has readers pass over a logical type that they do not know.
func withLogicalType(stored Type, node avroObject, at avroPlace) (Type, error) {
	logical := node.text("logicalType")
	for _, known := range avroTimeTypes {
		if known.name == logical && known.stored == stored.Kind {
			return Type{Kind: known.kind, Unit: known.unit}, nil
		}
	}
	switch {
	case logical == "decimal" && (stored.Kind == Fixed || stored.Kind == Bytes):
		stored.Kind, stored.Precision, stored.Scale = Decimal, node.number("precision"), node.number("scale")
		if problem := typeProblem(stored, 0); problem != "" {
			return Type{}, at.fail(errs.ErrUnsupported, "%s", problem)
		}
	case logical == "vector" && stored.Kind == Fixed:
		return avroVector(stored, node, at)
	case logical == "variant" && stored.Kind == Struct:
		return avroVariant(stored, at)
	case logical != "":
		stored.annotation = logical
	}
	return stored, nil
}

func avroVector(stored Type, node avroObject, at avroPlace) (Type, error) {
	name := cmp.Or(node.text("elementType"), Float32.String())
	element, known := parseElement(name)
	if backing := cmp.Or(node.text("storageBacking"), vectorBacking); !known || backing != vectorBacking {
		return Type{}, at.fail(errs.ErrUnsupported, "a VECTOR of %s stored as %s is not supported", name, backing)
	}
	t := VectorOf(node.number("dimension"), element)
	if t.Dimension*element.Width() != stored.Size {
		return Type{}, at.fail(errs.ErrInvalid, "%s does not take %d bytes", t, stored.Size)
	}
	return t, nil
}

func avroVariant(stored Type, at avroPlace) (Type, error) {
	parts := Schema{Fields: stored.Fields}
	for _, wanted := range variantParts {
		if part, _ := parts.Field(wanted.Name); part.Type.Kind != Bytes || part.Nullable || len(stored.Fields) != len(variantParts) {
			return Type{}, at.fail(errs.ErrUnsupported, "a VARIANT that is shredded in the table's schema is not supported")
		}
	}
	return Type{Kind: Variant, Fields: stored.Fields}, nil
}
