package spill

import (
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/parkalake/parka/internal/columns"
)

// Divide selects rows for each of count buckets by the hash of their keys, which may
// be nil for no rows. What fell into one bucket at one depth is spread at the next.
func Divide(keys *array.String, count, depth int) []columns.Selection {
	buckets := make([]columns.Selection, count)
	if keys == nil {
		return buckets
	}
	for i := range buckets {
		buckets[i].Spans = make([]columns.Span, 0, keys.Len()/count*9/8+1)
	}
	for row := range keys.Len() {
		hash := xxh3.HashStringSeed(keys.Value(row), uint64(depth)+1)
		buckets[hash>>32*uint64(count)>>32].Add(0, row)
	}
	return buckets
}
