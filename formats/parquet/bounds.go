package parquet

import (
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

// Bounds returns two rows between which all values of a top-level scalar column
// lie in a row group, and the number of its nulls. minMax is nil and nulls is -1
// where the footer does not say or cannot be trusted.
//
// The bounds need not occur in the column. NaN counts as the greatest float, and is
// the upper bound of floats that another program wrote, since most leave it out of
// their statistics.
func (f *File) Bounds(group int, column string) (minMax arrow.Array, nulls int64) {
	n := f.columns[column]
	if n == nil || !n.isLeaf || n.repeated() {
		return nil, -1
	}
	stats := f.meta.Groups[group].Chunks[n.index].Pages.Statistics.V
	if nulls = stats.Nulls.V; n.def == 0 {
		nulls = 0
	} else if !stats.Nulls.Valid || nulls < 0 || nulls > f.RowGroupRows(group) {
		nulls = -1
	}
	c, err := new(planner).top(n, schema.Type{}, f.vectors[column])
	if err != nil || c.scalar.Kind == 0 {
		return nil, nulls
	}
	values, ok := f.storedBounds(c, stats)
	if !ok {
		return nil, nulls
	}
	data, err := c.assemble(c, []chunk.Rows{{Entries: 2, Values: values}})
	if err != nil {
		return nil, nulls
	}
	ours := strings.HasPrefix(f.meta.CreatedBy, application)
	switch c.scalar.Kind {
	case schema.Float:
		ok = widenFloats(arrow.GetData[float32](columns.BufferBytes(data, 1)), ours)
	case schema.Double:
		ok = widenFloats(arrow.GetData[float64](columns.BufferBytes(data, 1)), ours)
	}
	if !ok {
		return nil, nulls
	}
	return array.MakeFromData(data), nulls
}

// storedBounds picks the pair of statistics, if any, that is ordered as the column is.
func (f *File) storedBounds(c *column, stats meta.Statistics) (chunk.Values, bool) {
	n, orders := c.node, f.meta.ColumnOrders
	byBytes := n.column.Type == format.ByteArray || n.column.Type == format.FixedLenByteArray
	least, greatest := stats.Min, stats.Max
	if !least.Valid || !greatest.Valid || n.index >= len(orders) || orders[n.index].ByType == nil {
		if integer, ok := n.logical().(*format.IntType); byBytes || ok && !integer.IsSigned {
			return chunk.Values{}, false
		}
		least, greatest = stats.SignedMin, stats.SignedMax
	}
	width := n.column.Width
	switch {
	case !least.Valid, !greatest.Valid, n.column.Type == format.Int96,
		width > 0 && (len(least.V) != width || len(greatest.V) != width):
		return chunk.Values{}, false
	case byBytes && c.scalar.Kind == schema.Decimal:
		// A decimal that was cut short is another number, and Arrow before 4.0 misordered them.
		if width == 0 || strings.HasPrefix(f.meta.CreatedBy, "parquet-cpp version") {
			return chunk.Values{}, false
		}
	case byBytes && c.scalar.Kind != schema.Float && least.V > greatest.V:
		return chunk.Values{}, false
	}
	both := []byte(least.V + greatest.V)
	return chunk.Values{Count: 2, Data: both, Offsets: []int32{0, int32(len(least.V)), int32(len(both))}}, true
}

// widenFloats makes bounds take in what statistics may hide, and reports whether they are usable.
func widenFloats[T float32 | float64](bounds []T, withoutNaN bool) bool {
	if math.IsNaN(float64(bounds[0])) {
		return false
	}
	if !withoutNaN {
		bounds[1] = T(math.NaN())
		if bounds[0] == 0 {
			bounds[0] = T(math.Copysign(0, -1))
		}
	}
	return true
}
