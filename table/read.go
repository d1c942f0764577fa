package table

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/scan"
	"github.com/parkalake/parka/table/internal/snapshot"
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

	// AsOf reads the table as it stood at an instant or a time, with the columns
	// that it had. A time is in RFC 3339, or is 17 digits that name no instant.
	// If the files of that time have been cleaned, the error is [ErrExpired].
	AsOf string
	// Since keeps the rows written by commits that completed after an instant, a
	// time or [Earliest], as they stand at Until. Until is inclusive, and by
	// default the present. A late update that lost on ordering is left out.
	Since, Until string

	// Reuse makes [Table.Scan] faster by reusing a batch's memory after its iteration,
	// unless the batch itself has been retained. Retaining a column or a slice of it
	// is then not enough, and a string taken from it must be copied to be kept.
	Reuse bool
}

// Earliest is "earliest", the [Query].Since that takes in a table's first commit.
const Earliest = scan.Earliest

// ChangeColumn, "_change", is the column that [Table.Changes] adds. It holds
// ChangeUpsert or ChangeDelete, which are "upsert" and "delete".
const (
	ChangeColumn = scan.ChangeColumn
	ChangeUpsert = scan.Upserted
	ChangeDelete = scan.Deleted
)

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

// Changes streams what the commits from query.Since to query.Until did, with a
// [ChangeColumn] after the others. Deleted rows come first, as they stood at
// Since; then new and changed rows, as they stand at Until. Applied in order to
// the table as it stood at Since, they give the table at Until.
func (t *Table) Changes(ctx context.Context, query Query) Batches {
	return t.read(ctx, func(current *snapshot.Snapshot) (Batches, error) {
		return scan.Changes(ctx, current, scan.Query(query), t.env.Threads)
	})
}

// RangeEnd returns where the range from query.Since to query.Until ends at
// present: its last commit, or its start if it has none. To follow a table, read
// with the result as Until, and begin the next range with it as Since.
func (t *Table) RangeEnd(ctx context.Context, query Query) (string, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return "", err
	}
	return scan.RangeEnd(ctx, current, scan.Query(query))
}

// Count returns the number of rows that Scan would give.
func (t *Table) Count(ctx context.Context, query Query) (count int64, err error) {
	err = t.replanning(ctx, func(current *snapshot.Snapshot) error {
		plan, err := scan.New(ctx, current, scan.Query(query), t.env.Threads)
		if err == nil {
			count, err = plan.Count(ctx)
		}
		return err
	})
	return count, err
}

func (t *Table) stream(ctx context.Context, query Query, run func(*scan.Plan) Batches) Batches {
	return t.read(ctx, func(current *snapshot.Snapshot) (Batches, error) {
		plan, err := scan.New(ctx, current, scan.Query(query), t.env.Threads)
		if err != nil {
			return nil, err
		}
		return run(plan), nil
	})
}

// read streams what plan makes of a snapshot, and takes a later one only until the first rows are out.
func (t *Table) read(ctx context.Context, plan func(*snapshot.Snapshot) (Batches, error)) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		err := t.replanning(ctx, func(current *snapshot.Snapshot) error {
			rows, err := plan(current)
			if err != nil {
				return err
			}
			begun := false
			for batch, err := range rows {
				if err != nil && !begun {
					return err
				}
				if begun = true; !yield(batch, err) {
					break
				}
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// maxPlans bounds how often a read starts again because upkeep removed what it planned on.
const maxPlans = 4

func (t *Table) replanning(ctx context.Context, attempt func(*snapshot.Snapshot) error) (err error) {
	for range maxPlans {
		var current *snapshot.Snapshot
		if current, err = t.snapshot(ctx); err == nil {
			err = attempt(current)
		}
		if !errors.Is(err, errs.ErrOvertaken) {
			break
		}
	}
	return err
}
