package compact

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/parkalake/parka/filegroup"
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
	return stats, parallel.Each(ctx, threads, len(tasks), func(ctx context.Context, i int) (err error) {
		stats[i], err = compactSlice(ctx, tx, tasks[i].Slice, outputs[i], parallel.Share(threads, len(tasks)))
		return err
	})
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
