package conform

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func (c column) toScalar(values arrow.Array) (arrow.Array, *errs.InputError) {
	id := values.DataType().ID()
	switch kind := c.Type.Kind; {
	case kind == schema.Decimal && id == arrow.DECIMAL128:
		return c.betweenDecimals(values.(*array.Decimal128))
	case kind != schema.Time && arrow.TypeEqual(values.DataType(), c.Type.Arrow()):
		return values, nil
	case kind == schema.Date || kind == schema.Time || c.holdsInstants() && !arrow.IsInteger(id):
		return c.toTemporal(values)
	case !c.holdsNumbers() && !c.holdsInstants():
		return c.mismatch(values)
	case arrow.IsInteger(id) && id != arrow.UINT64:
		return c.fromIntegers(values)
	case arrow.IsFloating(id) && c.holdsFloats():
		return c.betweenFloats(values)
	case arrow.IsFloating(id) && kind == schema.Int:
		return each(c, values, floats(values), toInteger[int32])
	case arrow.IsFloating(id) && kind == schema.Long:
		return each(c, values, floats(values), toInteger[int64])
	case arrow.IsDecimal(id) && c.holdsFloats():
		return c.decimalsToFloats(values)
	case speller(values) != nil:
		return c.viaText(values, speller(values))
	default:
		return c.mismatch(values)
	}
}

func (c column) holdsFloats() bool {
	return c.Type.Kind == schema.Float || c.Type.Kind == schema.Double
}

func (c column) holdsNumbers() bool {
	return c.holdsFloats() || c.Type.Kind == schema.Int || c.Type.Kind == schema.Long || c.Type.Kind == schema.Decimal
}

func cast[T, S arrow.IntType | arrow.UintType | ~float32 | ~float64](from []S) []T {
	to := make([]T, len(from))
	for i, value := range from {
		to[i] = T(value)
	}
	return to
}

// integers reads any type that is held as a whole number, except uint64.
func integers(values arrow.Array) []int64 {
	unsigned := arrow.IsUnsignedInteger(values.DataType().ID())
	switch bits := values.DataType().(arrow.FixedWidthDataType).BitWidth(); {
	case bits == 8 && unsigned:
		return cast[int64](raw[uint8](values))
	case bits == 8:
		return cast[int64](raw[int8](values))
	case bits == 16 && unsigned:
		return cast[int64](raw[uint16](values))
	case bits == 16:
		return cast[int64](raw[int16](values))
	case bits == 32 && unsigned:
		return cast[int64](raw[uint32](values))
	case bits == 32:
		return cast[int64](raw[int32](values))
	default:
		return raw[int64](values)
	}
}

// WidenHalf returns the value of a 16-bit float. Arrow's own conversion is wrong for subnormal ones.
func WidenHalf(bits uint16) float32 {
	const sign, exponent, fraction = 0x8000, 0x7C00, 0x3FF
	if bits&exponent != 0 {
		return float16.FromBits(bits).Float32()
	}
	value := float32(bits&fraction) / (1 << 24)
	if bits&sign != 0 {
		return -value
	}
	return value
}

func floats(values arrow.Array) []float64 {
	switch v := values.(type) {
	case *array.Float16:
		wide := make([]float64, v.Len())
		for row := range wide {
			wide[row] = float64(WidenHalf(v.Value(row).Uint16()))
		}
		return wide
	case *array.Float32:
		return cast[float64](v.Float32Values())
	default:
		return raw[float64](values)
	}
}

func (c column) fromIntegers(values arrow.Array) (arrow.Array, *errs.InputError) {
	switch c.Type.Kind {
	case schema.Int:
		return each(c, values, integers(values), narrow[int32])
	case schema.Long:
		return each(c, values, integers(values), narrow[int64])
	case schema.Float:
		return each(c, values, integers(values), exactly[float32])
	case schema.Double:
		return each(c, values, integers(values), exactly[float64])
	default:
		return c.viaText(values, speller(values))
	}
}

func narrow[T int8 | int32 | int64](value int64) (T, error) {
	if int64(T(value)) != value {
		return 0, text.ErrRange
	}
	return T(value), nil
}

// toInteger does not go through text, since the shortest text of a large float is another integer.
func toInteger[T int32 | int64](value float64) (T, error) {
	switch {
	case !(value >= -1<<63 && value < 1<<63):
		return 0, text.ErrRange
	case value != math.Trunc(value):
		return 0, text.ErrFraction
	default:
		return narrow[T](int64(value))
	}
}

func exactly[T float32 | float64](value int64) (T, error) {
	if converted := T(value); converted < 1<<63 && int64(converted) == value {
		return converted, nil
	}
	return 0, text.ErrInexact
}

func (c column) betweenFloats(values arrow.Array) (arrow.Array, *errs.InputError) {
	if c.Type.Kind == schema.Double {
		return assemble(c.Type.Arrow(), values, [][]byte{arrow.GetBytes(floats(values))}), nil
	}
	return each(c, values, floats(values), func(value float64) (float32, error) {
		if math.IsInf(float64(float32(value)), 0) && !math.IsInf(value, 0) {
			return 0, text.ErrRange
		}
		return float32(value), nil
	})
}

func (c column) betweenDecimals(values *array.Decimal128) (arrow.Array, *errs.InputError) {
	if int(values.DataType().(*arrow.Decimal128Type).Scale) != c.Type.Scale {
		return c.viaText(values, speller(values))
	}
	highest := decimal128.GetMaxValue(int32(c.Type.Precision))
	lowest := highest.Negate()
	for row, value := range values.Values() {
		if (value.Greater(highest) || lowest.Greater(value)) && c.counts(values, row) {
			return nil, at(row, text.Refusal(c.path, string(speller(values)(nil, row)), c.Type, text.ErrRange))
		}
	}
	return relabel(values, c.Type.Arrow()), nil
}

// decimalsToFloats takes the values that a double prints as they were.
func (c column) decimalsToFloats(values arrow.Array) (arrow.Array, *errs.InputError) {
	spell := speller(values)
	var buffer []byte
	return c.build(values, func(b *text.Builder, row int) *errs.InputError {
		buffer = spell(buffer[:0], row)
		number, _ := text.SplitNumber(text.View(buffer))
		if value, err := text.ParseFloat(text.View(buffer), 64); err == nil && !number.SpelledBy(value, 64) {
			return text.Refusal(c.path, string(buffer), c.Type, text.ErrInexact)
		}
		return b.AppendText(text.View(buffer))
	})
}

// speller prints numbers of any Arrow type, and is nil for other values.
func speller(values arrow.Array) func(dst []byte, row int) []byte {
	scale := 0
	if t, ok := values.DataType().(arrow.DecimalType); ok {
		scale = int(t.GetScale())
	}
	scaled := func(dst []byte) []byte {
		if scale == 0 {
			return dst
		}
		return strconv.AppendInt(append(dst, 'e'), int64(-scale), 10)
	}
	switch id := values.DataType().ID(); {
	case id == arrow.UINT64:
		whole := raw[uint64](values)
		return func(dst []byte, row int) []byte { return strconv.AppendUint(dst, whole[row], 10) }
	case arrow.IsInteger(id), id == arrow.DECIMAL32, id == arrow.DECIMAL64:
		whole := integers(values)
		return func(dst []byte, row int) []byte { return scaled(strconv.AppendInt(dst, whole[row], 10)) }
	case arrow.IsFloating(id):
		wide, bits := floats(values), max(values.DataType().(arrow.FixedWidthDataType).BitWidth(), 32)
		return func(dst []byte, row int) []byte { return text.AppendFloat(dst, wide[row], bits) }
	case id == arrow.DECIMAL128 && scale >= 0 && scale <= schema.MaxPrecision:
		return text.Appender(values, schema.Type{Kind: schema.Decimal, Scale: scale})
	case id == arrow.DECIMAL128:
		unscaled := text.Appender(values, schema.Type{Kind: schema.Decimal})
		return func(dst []byte, row int) []byte { return scaled(unscaled(dst, row)) }
	case id == arrow.DECIMAL256:
		wide := values.(*array.Decimal256)
		return func(dst []byte, row int) []byte { return scaled(wide.Value(row).BigInt().Append(dst, 10)) }
	default:
		return nil
	}
}
