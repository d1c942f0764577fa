package conform

import (
	"slices"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// Step returns the type that a part of a column takes, which is have, when it
// meets values of another type. Path names the part as an InputError would.
type Step func(path string, have, given schema.Type) schema.Type

// Merge returns have with the struct members that only given has, at any depth,
// and with each scalar as step leaves it. It keeps have's names, docs and defaults.
func Merge(path string, have, given schema.Type, step Step) schema.Type {
	switch {
	case have.Scalar() && given.Scalar():
		return step(path, have, given)
	case have.Kind != given.Kind:
	case have.Kind == schema.Array || have.Kind == schema.Map:
		have.Elem = new(*have.Elem)
		have.Elem.Type = Merge(path, have.Elem.Type, given.Elem.Type, step)
	case have.Kind == schema.Struct:
		have.Fields = slices.Clone(have.Fields)
		for _, member := range given.Fields {
			if i := indexOf(have.Fields, member.Name); i >= 0 {
				have.Fields[i].Type = Merge(text.JoinPath(path, member.Name), have.Fields[i].Type, member.Type, step)
			} else {
				have.Fields = append(have.Fields, Added(member))
			}
		}
	}
	return have
}

// Added returns a field as it joins a table, whose stored rows have null in it.
func Added(f schema.Field) schema.Field {
	f.Nullable, f.NullLast, f.Default = true, false, ""
	return f
}

// Nullable returns the same columns for rows that need not have every one.
func Nullable(columns *schema.Schema) *schema.Schema {
	optional := &schema.Schema{Name: columns.Name, Fields: slices.Clone(columns.Fields)}
	for i := range optional.Fields {
		optional.Fields[i].Nullable = true
	}
	return optional
}

// Promoted returns the narrowest of Hudi's promotions of have that holds numbers
// of the given type, or else have. It never leads to a float, which holds few integers.
func Promoted(have, given schema.Type) schema.Type {
	whole := have.Kind == schema.Int || have.Kind == schema.Long
	switch {
	case have.Kind == schema.Int && given.Kind == schema.Long:
		return given
	case whole && given.Kind == schema.Float, (whole || have.Kind == schema.Float) && given.Kind == schema.Double:
		return schema.Type{Kind: schema.Double}
	case have.Kind == schema.Decimal && given.Kind == schema.Decimal:
		return promotedDecimal(have, given)
	default:
		return have
	}
}

func promotedDecimal(have, given schema.Type) schema.Type {
	scale := max(have.Scale, given.Scale)
	precision := max(have.Precision-have.Scale, given.Precision-given.Scale) + scale
	if precision == have.Precision || precision > schema.MaxPrecision {
		return have
	}
	if have.Size > 0 {
		have.Size = max(have.Size, schema.DecimalOf(precision, scale).Size)
	}
	have.Precision, have.Scale = precision, scale
	return have
}

// Promotes reports whether Hudi reads stored numbers of one type as another.
func Promotes(from, to schema.Type) bool {
	switch {
	case from.Kind == schema.Decimal:
		return to.Kind == schema.Decimal && !from.Equal(to) && promotedDecimal(from, to).Equal(to)
	case from.Kind >= schema.Int && from.Kind <= schema.Double:
		return to.Kind > from.Kind && to.Kind <= schema.String
	default:
		return false
	}
}

// Differences says in words how a schema has evolved, one change at a time.
func Differences(before, after *schema.Schema) []string {
	return differences("", schema.StructOf(before.Fields...), schema.StructOf(after.Fields...))
}

func differences(path string, before, after schema.Type) (changes []string) {
	switch {
	case before.Equal(after):
	case before.Elem != nil:
		return differences(path, before.Elem.Type, after.Elem.Type)
	case before.Kind == schema.Struct:
		for _, f := range after.Fields {
			if i, member := indexOf(before.Fields, f.Name), text.JoinPath(path, f.Name); i >= 0 {
				changes = append(changes, differences(member, before.Fields[i].Type, f.Type)...)
			} else {
				changes = append(changes, "added "+member+" "+f.Type.String())
			}
		}
	default:
		changes = []string{"widened " + path + " from " + before.String() + " to " + after.String()}
	}
	return changes
}
