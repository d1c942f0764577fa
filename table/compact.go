package table

import (
	"context"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/compact"
)

// CompactOptions narrow a compaction. The zero value compacts everything.
type CompactOptions struct {
	// PlanOnly publishes a plan and stops, for a later Compact or Spark to execute.
	PlanOnly bool
	// PendingOnly finishes the plans that there are, and makes none.
	PendingOnly bool
	// DryRun counts the file groups and changes nothing.
	DryRun bool
}

// Compaction is what a compaction did.
type Compaction struct {
	// Instant is that of the last plan, or empty if there was nothing to do.
	Instant string
	// FileGroups counts the groups in all the plans.
	FileGroups int
}

// Compact finishes the compaction plans that wait or were abandoned, and then
// folds the logs of every file group into a new base file. Writes go on meanwhile.
//
// It forgets ordered deletes, as Hudi does: afterwards a row with a smaller
// ordering value than its key's delete is inserted like any other.
func (t *Table) Compact(ctx context.Context, options CompactOptions) (Compaction, error) {
	leave, err := t.enter()
	if err != nil {
		return Compaction{}, err
	}
	defer leave()
	var result compact.Result
	switch {
	case options.PlanOnly && options.PendingOnly:
		err = errs.New(ErrInvalid, "a compaction cannot both only plan and only finish plans; choose one")
	case options.DryRun:
		result, err = compact.Preview(ctx, t.env, !options.PlanOnly, !options.PendingOnly)
	case options.PlanOnly:
		result, err = compact.Schedule(ctx, t.env)
	default:
		result, err = compact.Run(ctx, t.env, !options.PendingOnly)
	}
	return Compaction(result), err
}
