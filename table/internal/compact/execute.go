package compact

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

func execute(ctx context.Context, tx *commit.Tx, plan *timeline.CompactionPlan, threads int) error {
	defer tx.Abort(ctx)
	tasks, err := tasksOf(ctx, tx, plan)
	if err != nil {
		return err
	}
	stats, err := runTasks(ctx, tx, tasks, threads)
	if err != nil {
		return tx.Explain(ctx, err)
	}
	return tx.Commit(ctx, commit.Result{Operation: "COMPACT", Stats: stats})
}

// runTasks writes a base file for each task, the largest first.
func runTasks(ctx context.Context, tx *commit.Tx, tasks []task, threads int) ([]timeline.WriteStat, error) {
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(b.megabytes, a.megabytes) })
	outputs := make([]commit.Output, len(tasks))
	for i, task := range tasks {
		outputs[i] = tx.BaseFile(task.Slice)
	}
	if err := tx.Announce(ctx, outputs); err != nil {
		return nil, err
	}
	stats := make([]timeline.WriteStat, len(tasks))
	return stats, compactAll(ctx, tx, tasks, outputs, threads, func(_ context.Context, i int, stat timeline.WriteStat) error {
		stats[i] = stat
		return nil
	})
}

// compactAll writes each task's output, as many at once as the budget allows, and calls done with it.
func compactAll(
	ctx context.Context, tx *commit.Tx, tasks []task, outputs []commit.Output, threads int,
	done func(ctx context.Context, task int, stat timeline.WriteStat) error,
) error {
	meter := meterOf(tx, tasks)
	defer meter.End()
	atOnce, table := tx.SideBySide(threads, len(tasks))
	return parallel.Each(ctx, atOnce, len(tasks), func(ctx context.Context, i int) error {
		var written sliceio.Written
		stat, err := tx.Write(ctx, outputs[i], func(out io.Writer) (err error) {
			written, err = table.Compact(ctx, out, outputs[i].File, tasks[i].Slice, parallel.Share(threads, atOnce))
			return err
		})
		if err != nil {
			return err
		}
		meter.Add(tasks[i].bytes())
		stat.Writes, stat.Inserts, stat.Updates, stat.Deletes = written.Rows, written.Added, written.Replaced, written.Removed
		return done(ctx, i, stat)
	})
}
