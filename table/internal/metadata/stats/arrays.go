package stats

import (
	"bytes"
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// leaf returns the values that a column's path leads to, and which of them count.
func (c Column) leaf(values arrow.Array) (arrow.Array, func(int) bool) {
	valid := values.IsValid
	for _, step := range c.steps {
		switch parent := values.(type) {
		case *array.Struct:
			child, outer := parent.Field(step), valid
			values, valid = child, func(i int) bool { return outer(i) && child.IsValid(i) }
		case array.ListLike:
			values = parent.ListValues()
			valid = values.IsValid
		}
	}
	return values, valid
}

// summarize describes the values of the column in an array of its top-level field.
func (c Column) summarize(top arrow.Array) *record.Stats {
	values, valid := c.leaf(top)
	s := c.blank()
	s.Values = int64(values.Len())
	var found int
	switch values := values.(type) {
	case *array.Boolean:
		s.Min.Integer, s.Max.Integer, found = extremes(values.Len(), valid, func(i int) int64 {
			if values.Value(i) {
				return 1
			}
			return 0
		}, cmp.Compare)
	case *array.Float32:
		s.Min.Real, s.Max.Real, found = extremes(values.Len(), valid, func(i int) float64 { return float64(values.Value(i)) }, compareFloats)
	case *array.Float64:
		s.Min.Real, s.Max.Real, found = extremes(values.Len(), valid, values.Value, compareFloats)
	case *array.String:
		s.Min.Text, s.Max.Text, found = extremes(values.Len(), valid, values.Value, strings.Compare)
		s.Min.Text, s.Max.Text = widenText(s.Min.Text, maxBound, false), widenText(s.Max.Text, maxBound, true)
	case interface{ Value(int) []byte }:
		low, high, n := extremes(int(s.Values), valid, values.Value, bytes.Compare)
		s.Min.Text, s.Max.Text, found = string(low[:min(len(low), maxBound)]), widenBytes(high), n
	case *array.Decimal128:
		low, high, n := extremes(values.Len(), valid, values.Value, decimal128.Num.Cmp)
		scale, _ := s.Scale()
		s.Min = record.DecimalValue(s.Min.Wrapper, record.Rescale(low.BigInt(), c.Type.Scale, scale, false))
		s.Max, found = record.DecimalValue(s.Max.Wrapper, record.Rescale(high.BigInt(), c.Type.Scale, scale, true)), n
	default:
		s.Min.Integer, s.Max.Integer, found = extremes(values.Len(), valid, integersOf(values, c.Type), cmp.Compare)
	}
	if c.unitIsUnsure() {
		s.Min.Integer, s.Max.Integer = min(s.Min.Integer, asMicros(s.Min.Integer)), max(s.Max.Integer, asMicros(s.Max.Integer))
	}
	if s.Nulls = s.Values - int64(found); found == 0 {
		s.Min, s.Max = record.Value{}, record.Value{}
	}
	return s
}

func asMicros(millis int64) int64 {
	const limit = math.MaxInt64 / 1000
	return 1000 * max(-limit, min(millis, limit))
}

func isNarrow(t schema.Type) bool { return t.Arrow().(arrow.FixedWidthDataType).BitWidth() == 32 }

func integersOf(values arrow.Array, t schema.Type) func(int) int64 {
	if values.Len() == 0 {
		return nil
	}
	if isNarrow(t) {
		narrow := arrow.GetValues[int32](values.Data(), 1)
		return func(i int) int64 { return int64(narrow[i]) }
	}
	wide := arrow.GetValues[int64](values.Data(), 1)
	return func(i int) int64 { return wide[i] }
}

func extremes[T any](count int, valid func(int) bool, at func(int) T, compare func(a, b T) int) (low, high T, found int) {
	for i := range count {
		if !valid(i) {
			continue
		}
		value := at(i)
		if found++; found == 1 || compare(value, low) < 0 {
			low = value
		}
		if found == 1 || compare(value, high) > 0 {
			high = value
		}
	}
	return low, high, found
}

// compareFloats puts NaN last, as Spark does.
func compareFloats(a, b float64) int {
	if math.IsNaN(a) || math.IsNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// maxBound is about the length at which a bound is cut.
const maxBound = 512

// widenText cuts a long bound short. It also cuts at U+E000 to U+FFFF, which Hudi
// puts after other planes when it merges bounds, and Spark before when it filters.
func widenText(bound string, length int, isMax bool) string {
	end := "\uD7FF"
	if isMax {
		end = string(utf8.MaxRune)
	}
	for i, r := range bound {
		switch long := i >= length; {
		case long && !isMax:
			return strings.Clone(bound[:i])
		case long && r != utf8.MaxRune, 0xE000 <= r && r <= 0xFFFF:
			return bound[:i] + end
		}
	}
	return strings.Clone(bound)
}

func widenBytes(upper []byte) string {
	for i := maxBound; i < len(upper); i++ {
		if upper[i] < math.MaxUint8 {
			return string(upper[:i]) + "\xff"
		}
	}
	return string(upper)
}
