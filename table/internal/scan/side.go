package scan

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// side is some slices of a table at one moment.
type side struct {
	at *snapshot.Snapshot
	// table has the columns in which they are read, which may be later ones.
	table  *sliceio.Table
	slices []filegroup.Slice
}

// readRows is sliceio.Read, and tells a file that was cleaned meanwhile from one that was lost.
func readRows[T any](
	ctx context.Context, from side, query sliceio.Query, threads int, finish func(slice int, batch arrow.RecordBatch) (T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for value, err := range sliceio.Read(ctx, from.table, from.slices, query, threads, finish) {
			if err != nil {
				err = from.at.Explain(ctx, err)
			}
			if !yield(value, err) {
				return
			}
		}
	}
}
