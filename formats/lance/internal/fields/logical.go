package fields

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/schema"
)

// maxWidth bounds a value of fixed width, so that a count times a width cannot overflow.
const maxWidth = 1 << 23

// plainTypes are Lance's logical types without parameters. The large ones come
// back with 32-bit offsets, which a bounded batch cannot outgrow.
var plainTypes = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean,
	"int8": arrow.PrimitiveTypes.Int8, "uint8": arrow.PrimitiveTypes.Uint8,
	"int16": arrow.PrimitiveTypes.Int16, "uint16": arrow.PrimitiveTypes.Uint16,
	"int32": arrow.PrimitiveTypes.Int32, "uint32": arrow.PrimitiveTypes.Uint32,
	"int64": arrow.PrimitiveTypes.Int64, "uint64": arrow.PrimitiveTypes.Uint64,
	"halffloat": arrow.FixedWidthTypes.Float16, "float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "large_string": arrow.BinaryTypes.String,
	"binary": arrow.BinaryTypes.Binary, "large_binary": arrow.BinaryTypes.Binary,
	"date32:day": arrow.FixedWidthTypes.Date32, "date64:ms": arrow.FixedWidthTypes.Date64,
	"time32:s": arrow.FixedWidthTypes.Time32s, "time32:ms": arrow.FixedWidthTypes.Time32ms,
	"time64:us": arrow.FixedWidthTypes.Time64us, "time64:ns": arrow.FixedWidthTypes.Time64ns,
	"duration:s": arrow.FixedWidthTypes.Duration_s, "duration:ms": arrow.FixedWidthTypes.Duration_ms,
	"duration:us": arrow.FixedWidthTypes.Duration_us, "duration:ns": arrow.FixedWidthTypes.Duration_ns,
}

var (
	timeUnits      = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}
	vectorElements = map[arrow.Type]schema.Element{arrow.FLOAT32: schema.Float32, arrow.FLOAT64: schema.Float64, arrow.INT8: schema.Int8}
)

func (n *Node) describeLeaf(stored container.Field) error {
	logical := stored.LogicalType
	if strings.HasPrefix(logical, "dict:") {
		return wire.Unsupported("Arrow dictionary types (%q)", logical)
	}
	if rest, ok := strings.CutPrefix(logical, "fixed_size_list:"); ok {
		return n.describeVector(rest)
	}
	if n.Field.Type = scalarType(logical); n.Field.Type == nil {
		return wire.Unsupported("the type %q", logical)
	}
	n.Bits = bitsOf(n.Field.Type)
	// Other engines may keep the note while they change the type, so it counts only if it agrees.
	if declared, ok := parseDeclared(stored.Metadata[declaredKey]); ok && logicalType(declared) == logical {
		n.declared, n.Field.Type = &declared, declared.Arrow()
	}
	return nil
}

func (n *Node) describeVector(parameters string) error {
	colon := strings.LastIndexByte(parameters, ':')
	element := scalarType(parameters[:max(colon, 0)])
	dimension, err := strconv.Atoi(parameters[colon+1:])
	bits := bitsOf(element)
	if err != nil || bits < 8 || dimension < 1 || dimension > maxWidth/(bits/8) {
		return wire.Unsupported("fixed-size lists of %q", parameters)
	}
	n.Dimension, n.Bits = dimension, dimension*bits
	n.Field.Type = arrow.FixedSizeListOfField(int32(dimension), arrow.Field{Name: "element", Type: element})
	if kind, ok := vectorElements[element.ID()]; ok && n.Parent == nil {
		n.Field = schema.Field{Name: n.Field.Name, Nullable: n.Field.Nullable, Type: schema.VectorOf(dimension, kind)}.Arrow()
	}
	return nil
}

func bitsOf(t arrow.DataType) int {
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		return fixed.BitWidth()
	}
	return 0
}

// scalarType returns nil for a type that it does not know.
func scalarType(logical string) arrow.DataType {
	if plain, ok := plainTypes[logical]; ok {
		return plain
	}
	switch name, parameters, _ := strings.Cut(logical, ":"); name {
	case "fixed_size_binary":
		if size, err := strconv.Atoi(parameters); err == nil && size > 0 && size <= maxWidth {
			return &arrow.FixedSizeBinaryType{ByteWidth: size}
		}
	case "timestamp":
		return timestampType(parameters)
	case "decimal":
		return decimalType(strings.Split(parameters, ":"))
	}
	return nil
}

// timestampType turns every zone into UTC: a zone does not change what is stored.
func timestampType(parameters string) arrow.DataType {
	unitName, zone, _ := strings.Cut(parameters, ":")
	switch unit, ok := timeUnits[unitName]; {
	case !ok || zone == "":
		return nil
	case zone == "-":
		return &arrow.TimestampType{Unit: unit}
	default:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	}
}

func decimalType(parameters []string) arrow.DataType {
	if len(parameters) != 3 {
		return nil
	}
	precision, precisionErr := strconv.ParseInt(parameters[1], 10, 8)
	scale, scaleErr := strconv.ParseInt(parameters[2], 10, 8)
	switch {
	case precisionErr != nil || scaleErr != nil || precision < 1 || scale > precision || scale < -schema.MaxPrecision:
		return nil
	case parameters[0] == "128" && precision <= schema.MaxPrecision:
		return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	case parameters[0] == "256" && precision <= 2*schema.MaxPrecision:
		return &arrow.Decimal256Type{Precision: int32(precision), Scale: int32(scale)}
	default:
		return nil
	}
}
