// Package compact folds logs into new base files, by a plan that Spark can make
// or execute just as well.
package compact

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// Result is what was compacted or planned.
type Result struct {
	// Instant is the last one, or empty if there was nothing to do.
	Instant    string
	FileGroups int
}

// Schedule publishes a plan for every slice that has logs and is in no other plan.
func Schedule(ctx context.Context, env *commit.Env) (result Result, err error) {
	err = env.Begin(ctx, func(hold *commit.Hold) error {
		instant, plan, err := publishPlan(ctx, hold)
		if plan != nil {
			result = Result{Instant: instant.Time, FileGroups: len(plan.Operations)}
		}
		return err
	})
	return result, err
}

// publishPlan returns a nil plan if there is nothing to compact.
func publishPlan(ctx context.Context, hold *commit.Hold) (timeline.Instant, *timeline.CompactionPlan, error) {
	plan, err := newPlan(ctx, hold.Snapshot)
	if plan == nil {
		return timeline.Instant{}, nil, err
	}
	content, err := timelinewrite.EncodeCompactionPlan(plan)
	if err != nil {
		return timeline.Instant{}, nil, err
	}
	instant, err := hold.Plan(ctx, timeline.Compaction, content)
	return instant, plan, err
}

// Preview counts the file groups that are in pending plans, or need a new one, or
// both. It changes nothing.
func Preview(ctx context.Context, env *commit.Env, inPending, inNew bool) (Result, error) {
	table, err := env.Snapshot(ctx)
	if err != nil {
		return Result{}, err
	}
	current, err := table.Slices(ctx)
	var result Result
	for _, slice := range current {
		pending := slice.Planned != nil && slice.Planned.Action == timeline.Compaction
		if inNew && needsPlan(slice) || inPending && pending {
			result.FileGroups++
		}
	}
	return result, err
}

// Run finishes the plans that wait or were abandoned, oldest first. With planMore
// it then compacts every slice that still has logs.
func Run(ctx context.Context, env *commit.Env, planMore bool) (Result, error) {
	var result Result
	for planned := false; !planned; {
		var (
			tx   *commit.Tx
			plan *timeline.CompactionPlan
		)
		err := env.Begin(ctx, func(hold *commit.Hold) (err error) {
			if tx, plan, err = startPending(ctx, env, hold); tx == nil && err == nil && planMore {
				planned = true
				tx, plan, err = startNew(ctx, hold)
			}
			return err
		})
		if err == nil && tx != nil {
			err = execute(ctx, tx, plan, env.Threads)
		}
		if err != nil || tx == nil {
			return result, err
		}
		result = Result{Instant: tx.Instant.Time, FileGroups: result.FileGroups + len(plan.Operations)}
	}
	return result, nil
}

func startPending(ctx context.Context, env *commit.Env, hold *commit.Hold) (*commit.Tx, *timeline.CompactionPlan, error) {
	for _, pending := range hold.Timeline.Pending() {
		if pending.Action != timeline.Compaction {
			continue
		}
		plan, err := hold.Timeline.CompactionPlan(ctx, pending.Time)
		if err != nil {
			return nil, nil, err
		}
		if tx, err := hold.Resume(ctx, pending); tx != nil || err != nil {
			return tx, plan, err
		}
		env.Log.Info("another process is running a compaction; its file groups are left to it", "instant", pending.Time)
	}
	return nil, nil, nil
}

func startNew(ctx context.Context, hold *commit.Hold) (*commit.Tx, *timeline.CompactionPlan, error) {
	instant, plan, err := publishPlan(ctx, hold)
	if plan == nil || err != nil {
		return nil, nil, err
	}
	tx, err := hold.Resume(ctx, instant)
	return tx, plan, err
}

func execute(ctx context.Context, tx *commit.Tx, plan *timeline.CompactionPlan, threads int) error {
	defer tx.Abort(ctx)
	tasks, err := tasksOf(ctx, tx, plan)
	if err != nil {
		return err
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(b.megabytes, a.megabytes) })
	outputs := make([]commit.Output, len(tasks))
	for i, task := range tasks {
		outputs[i] = tx.BaseFile(task.Slice)
	}
	if err := tx.Announce(ctx, outputs); err != nil {
		return err
	}
	stats := make([]timeline.WriteStat, len(tasks))
	err = parallel.Each(ctx, threads, len(tasks), func(ctx context.Context, i int) (err error) {
		stats[i], err = compactSlice(ctx, tx, tasks[i].Slice, outputs[i], parallel.Share(threads, len(tasks)))
		return err
	})
	if err != nil {
		return err
	}
	return tx.Commit(ctx, commit.Result{Operation: "COMPACT", Stats: stats})
}

func compactSlice(ctx context.Context, tx *commit.Tx, slice filegroup.Slice, output commit.Output, threads int) (timeline.WriteStat, error) {
	var written sliceio.Written
	stat, err := tx.Write(ctx, output, func(out io.Writer) (err error) {
		written, err = tx.WriteBase(ctx, out, output.File, slice, sliceio.Changes{}, threads)
		return err
	})
	stat.Writes, stat.Inserts, stat.Updates, stat.Deletes = written.Rows, written.Added, written.Replaced, written.Removed
	return stat, err
}
