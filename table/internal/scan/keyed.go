package scan

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/sliceio"
)

// planRows is readRows of a plan, less what the record index shows to have none of its keys.
func planRows[T any](ctx context.Context, p *Plan, query sliceio.Query, finish func(int, arrow.RecordBatch) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		from := p.side
		narrowed, query, err := index.Narrow(ctx, from.table, from.slices, query, p.threads)
		if err != nil {
			var none T
			yield(none, from.at.Explain(ctx, err))
			return
		}
		from.slices = narrowed
		readRows(ctx, from, query, p.threads, finish)(yield)
	}
}
