package stats

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// Trusted returns stored statistics in the column's present form, or nil if the
// file may hold a value that they leave out.
func (c Column) Trusted(stored *record.Stats) *record.Stats {
	if stored == nil || stored.Values < 0 || stored.Nulls < 0 {
		return nil
	}
	s := c.Empty(stored.Name)
	if stored.Values == 0 {
		return s
	}
	// Hudi also counts as null the values for which it has no bounds.
	if stored.Min.Wrapper == record.Null || !c.keepsOrder(stored) || c.mayHide(stored) {
		return nil
	}
	low, high, ok := stored.BoundsLike(c.blank())
	if s.Min, s.Max, s.Values, s.Nulls = low, high, stored.Values, stored.Nulls; !ok || s.Order(low, high) > 0 {
		return nil
	}
	return s
}

// keepsOrder reports whether the bounds were taken in the column's type, or one that it only extends.
func (c Column) keepsOrder(stored *record.Stats) bool {
	present := c.blank()
	_, wasDecimal := stored.Scale()
	switch {
	case c.Type.Kind == schema.Decimal:
		return wasDecimal
	case c.Type.Kind == schema.Long && stored.Min.Wrapper == record.Int:
		return true
	default:
		return stored.Min.Wrapper == present.Min.Wrapper && stored.Type == present.Type && !c.unitIsUnsure()
	}
}

// mayHide reports the cases in which Hudi's own statistics can be too narrow.
func (c Column) mayHide(stored *record.Stats) bool {
	// Parquet gives no bounds for a row group with a NaN or a very long string, and
	// Hudi then takes those of the other groups.
	fromFooter := stored.Size > 0
	switch c.Type.Kind {
	case schema.Float, schema.Double:
		return fromFooter
	case schema.String:
		// Hudi compares as UTF-16, which departs from UTF-8 only from U+E000 on.
		return fromFooter && stored.Nulls > 0 || strings.ContainsFunc(stored.Min.Text+stored.Max.Text, func(r rune) bool { return r >= 0xE000 })
	case schema.Bytes, schema.Fixed, schema.Enum:
		return true // it compares bytes as signed
	default:
		return false
	}
}

// Covers reports whether Hudi, going by stored statistics, would read all the values measured.
func (c Column) Covers(stored, measured *record.Stats) bool {
	if measured.Min.Wrapper == record.Null || !c.Filterable() {
		return true
	}
	if stored.Min.Wrapper == record.Null || measured.Nulls > 0 && stored.Nulls == 0 {
		return false
	}
	low, high, ok := stored.BoundsLike(measured)
	if c.Type.Kind == schema.String {
		// The bounds measured were cut short, here or in a footer, and so may lie outside exact ones.
		const compared = 48
		low.Text, high.Text = widenText(low.Text, compared, false), widenText(high.Text, compared, true)
	}
	return ok && measured.Order(low, measured.Min) <= 0 && measured.Order(high, measured.Max) >= 0
}

// ForFilter turns statistics that are Trusted into those by which a filter prunes.
func (c Column) ForFilter(s *record.Stats) expr.Stats {
	result := expr.Stats{Nulls: s.Nulls, Rows: s.Values}
	if s.Min.Wrapper == record.Null {
		return result
	}
	builder := array.NewBuilder(memory.DefaultAllocator, c.Type.Arrow())
	for i, v := range [...]record.Value{s.Min, s.Max} {
		switch b := builder.(type) {
		case *array.BooleanBuilder:
			b.Append(v.Integer != 0)
		case *array.Float32Builder:
			b.Append(float32(v.Real))
		case *array.Float64Builder:
			b.Append(v.Real)
		case *array.StringBuilder:
			b.Append(v.Text)
		case *array.Decimal128Builder:
			scale, _ := s.Scale()
			digits := record.Rescale(v.Unscaled(), scale, c.Type.Scale, i == 1)
			if digits.BitLen() >= 127 {
				return result
			}
			b.Append(decimal128.FromBigInt(digits))
		default:
			result.MinMax = integerBounds(c.Type, s.Min.Integer, s.Max.Integer)
			return result
		}
	}
	result.MinMax = builder.NewArray()
	return result
}

func integerBounds(t schema.Type, low, high int64) arrow.Array {
	values := arrow.GetBytes([]int64{low, high})
	if isNarrow(t) {
		values = arrow.GetBytes([]int32{int32(low), int32(high)})
	}
	return array.MakeFromData(array.NewData(t.Arrow(), 2, []*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0))
}
