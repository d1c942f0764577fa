package conform

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// promote changes stored scalars as Hudi's readers do after the schema has evolved.
func (c column) promote(values arrow.Array) (arrow.Array, *errs.InputError) {
	source, target := values.DataType(), c.Type.Arrow()
	id, from, to := source.ID(), clockOf(source), clockOf(target)
	whole := arrow.IsSignedInteger(id)
	switch kind := c.Type.Kind; {
	case arrow.TypeEqual(source, target):
		return values, nil
	case whole && kind == schema.Float:
		return assemble(target, values, [][]byte{arrow.GetBytes(cast[float32](integers(values)))}), nil
	case whole && kind == schema.Double:
		return assemble(target, values, [][]byte{arrow.GetBytes(cast[float64](integers(values)))}), nil
	case whole && id != arrow.INT64 && (kind == schema.Int || kind == schema.Long):
		return c.toScalar(values)
	case id == arrow.FLOAT32 && kind == schema.Double:
		// Hudi goes through the float's text, so 0.1 stays 0.1.
		wide := floats(values)
		return c.viaText(values, func(dst []byte, row int) []byte { return text.AppendFloat(dst, wide[row], 32) })
	case kind == schema.Decimal && c.widens(source):
		return c.toScalar(values)
	case kind == schema.String && (id == arrow.FLOAT32 || id == arrow.FLOAT64):
		wide, bits := floats(values), source.(arrow.FixedWidthDataType).BitWidth()
		return c.viaText(values, func(dst []byte, row int) []byte { return text.AppendJavaFloat(dst, wide[row], bits) })
	case kind == schema.String && speller(values) != nil:
		return c.viaText(values, speller(values))
	case whole && to.unit != 0 && source.(arrow.FixedWidthDataType).BitWidth() == target.(arrow.FixedWidthDataType).BitWidth():
		// Spark does not know the time types, and writes them as plain integers.
		return relabel(values, target), nil
	case kind == schema.Timestamp && c.Type.Unit == schema.Millis && arrow.TypeEqual(source, schema.Type{Kind: kind}.Arrow()):
		// Some Hudi releases labelled milliseconds as microseconds. Its readers believe the table.
		return relabel(values, target), nil
	case from.unit != 0 && to.unit != 0 && (id == arrow.TIMESTAMP) == c.holdsInstants():
		return c.toTemporal(values)
	default:
		return c.mismatch(values)
	}
}

// widens reports whether source is a decimal with no more digits on either side of the point.
func (c column) widens(source arrow.DataType) bool {
	t, ok := source.(arrow.DecimalType)
	return ok && int(t.GetScale()) <= c.Type.Scale && int(t.GetPrecision()-t.GetScale()) <= c.Type.Precision-c.Type.Scale
}
