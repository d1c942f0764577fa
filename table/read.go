package table

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/table/internal/scan"
)

// Query says which rows and columns to read. The zero value reads them all.
type Query struct {
	// Columns are names, or paths into a struct or VARIANT such as "details.tip".
	Columns []string
	// Where is a filter in a subset of SQL, such as "city = ? and fare > 10".
	// Each ? stands for the next of Args.
	Where string
	Args  []any
	// Keys, unless nil, keeps only the rows with these record keys. A key of one
	// column is its value as text; one of several is "column:value,column:value".
	Keys []string
	// Limit, unless 0, is the most rows to read.
	Limit int64
	// Meta puts Hudi's five meta columns first.
	Meta bool
	// ReadOptimized reads base files only, as engines that cannot merge logs do.
	// It misses the updates and deletes since the last compaction.
	ReadOptimized bool
}

// Scan streams the rows of one consistent snapshot, in no particular order. If
// there are none it yields one empty batch, so that the columns are known.
// Leaving the loop closes the table's files.
func (t *Table) Scan(ctx context.Context, query Query) Batches {
	return t.stream(ctx, query, func(plan *scan.Plan) Batches { return plan.Batches(ctx) })
}

// Get is Scan for the rows with the given record keys; see [Query].Keys.
func (t *Table) Get(ctx context.Context, keys ...string) Batches {
	return t.Scan(ctx, Query{Keys: append([]string{}, keys...)})
}

// Count returns the number of rows that Scan would give.
func (t *Table) Count(ctx context.Context, query Query) (int64, error) {
	plan, err := t.plan(ctx, query)
	if err != nil {
		return 0, err
	}
	return plan.Count(ctx)
}

func (t *Table) plan(ctx context.Context, query Query) (*scan.Plan, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return scan.New(ctx, current, scan.Query(query), t.env.Threads)
}

func (t *Table) stream(ctx context.Context, query Query, run func(*scan.Plan) Batches) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		plan, err := t.plan(ctx, query)
		if err != nil {
			yield(nil, err)
			return
		}
		run(plan)(yield)
	}
}
