package table

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/compact"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// CompactOptions narrow a compaction. The zero value compacts everything.
type CompactOptions struct {
	// PlanOnly publishes a plan and stops, for a later Compact, [Table.CompactTask] or Spark to execute.
	PlanOnly bool
	// PendingOnly finishes the plans that there are, and makes none.
	PendingOnly bool
	// DryRun counts the file groups and changes nothing.
	DryRun bool
	// Only, unless nil, narrows the new plan. Pending plans are finished whole.
	Only *Scope
	// Tasks, with PlanOnly, sets the plan aside for so many calls of [Table.CompactTask].
	// Upkeep then leaves it to them, and none of them has to take the table's lock.
	Tasks int
}

// Scope is part of a table.
type Scope struct {
	// Partitions, unless empty, names partitions or the folders above them, as in
	// "city=Oslo" or just "Oslo".
	Partitions []string
	// MaxBytes, unless 0, bounds the files that are read. The file groups whose logs
	// weigh the most for their size come first, and one is taken even if none fits.
	MaxBytes int64
}

// inPartitions returns nil, which picks every slice, if no partition is named.
func inPartitions(names []string) func(filegroup.Slice) bool {
	if len(names) == 0 {
		return nil
	}
	return func(slice filegroup.Slice) bool {
		folders := strings.Split(slice.Partition, "/")
		return slices.ContainsFunc(names, func(name string) bool {
			wanted := strings.Split(strings.Trim(name, "/"), "/")
			return len(wanted) <= len(folders) && slices.EqualFunc(wanted, folders[:len(wanted)], func(want, folder string) bool {
				_, value, named := strings.Cut(folder, "=")
				return want == folder || named && want == value
			})
		})
	}
}

// Compaction is what a compaction did.
type Compaction struct {
	// Instant is that of the last plan, or empty if there was nothing to do.
	Instant string
	// FileGroups counts the groups in all the plans.
	FileGroups int
}

func (c *Compaction) add(more compact.Result) {
	c.Instant, c.FileGroups = cmp.Or(more.Instant, c.Instant), c.FileGroups+more.FileGroups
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
	wanted, err := options.internal()
	if err != nil {
		return Compaction{}, err
	}
	current, err := t.env.Snapshot(ctx)
	if err != nil {
		return Compaction{}, err
	}
	t.warnOfNoMatch(ctx, current, wanted.Pick)
	if options.DryRun {
		result, err := compact.Preview(ctx, current, wanted)
		return Compaction(result), err
	}
	var total Compaction
	err = commit.Retry(ctx, t.env, t.persistently(ctx, func() error {
		result, err := compact.Run(ctx, t.env, wanted)
		total.add(result)
		return err
	}))
	if total.FileGroups > 0 && !options.PlanOnly {
		t.afterCommit(ctx)
	}
	if refusal := compact.CheckNoLogCompaction(current); err == nil && total.FileGroups == 0 {
		err = refusal
	} else if refusal != nil {
		t.env.Log.Warn(refusal.Error())
	}
	return total, err
}

func (o CompactOptions) internal() (compact.Options, error) {
	wanted := compact.Options{PlanOnly: o.PlanOnly, PendingOnly: o.PendingOnly, Tasks: o.Tasks, Eager: true}
	if o.Only != nil {
		wanted.Pick, wanted.MaxBytes = inPartitions(o.Only.Partitions), o.Only.MaxBytes
	}
	switch {
	case o.PlanOnly && o.PendingOnly:
		return wanted, errs.New(ErrInvalid, "a compaction cannot both only plan and only finish plans; choose one")
	case o.PendingOnly && (wanted.Pick != nil || wanted.MaxBytes != 0):
		return wanted, errs.New(ErrInvalid, "a pending plan is finished whole; leave out the partitions and the limit on bytes")
	case o.Tasks < 0 || o.Tasks > 0 && !o.PlanOnly:
		return wanted, errs.New(ErrInvalid, "a number of tasks must be positive, and goes with a compaction that only plans")
	case wanted.MaxBytes < 0:
		return wanted, errs.New(ErrInvalid, "a compaction cannot be limited to %d bytes", wanted.MaxBytes)
	default:
		return wanted, nil
	}
}

// warnOfNoMatch tells a misspelled partition from one that needs no work. The
// work itself reports a table that cannot be listed.
func (t *Table) warnOfNoMatch(ctx context.Context, current *snapshot.Snapshot, pick func(filegroup.Slice) bool) {
	if pick == nil {
		return
	}
	if all, err := current.Slices(ctx); err == nil && len(all) > 0 && !slices.ContainsFunc(all, pick) {
		t.env.Log.Warn("the table has none of those partitions", "example", all[0].Partition)
	}
}
