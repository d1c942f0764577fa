package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// find returns a compaction in whatever state it is, archived too.
func find(ctx context.Context, table *snapshot.Snapshot, time string) (_ timeline.Instant, _ *timeline.CommitMetadata, err error) {
	line := table.Timeline
	instant, listed := line.Find(time)
	if !listed && line.Committed(time) {
		if line, err = line.WithHistory(ctx); err != nil {
			return instant, nil, err
		}
		instant, listed = line.Find(time)
	}
	switch {
	case !listed:
		return instant, nil, errs.New(errs.ErrNotFound, "table %s has no compaction %s: it was rolled back, or never planned; see: %s",
			table.Config.Name, time, table.Config.Command("timeline"))
	case instant.State != timeline.Completed && instant.Action == timeline.Compaction:
		return instant, nil, nil
	case instant.State == timeline.Completed && instant.Action.WritesData():
		if done, err := line.CommitMetadata(ctx, instant); err != nil || done.Compacted || done.Operation == "COMPACT" {
			return instant, done, err
		}
	}
	return instant, nil, errs.New(errs.ErrInvalid, "instant %s is a %s, not a compaction; give the one that this prints: %s --plan",
		time, instant.Action, table.Config.Command("compact"))
}

// divide readies a pending plan for so many tasks, unless another has.
func divide(ctx context.Context, hold *commit.Hold, pending timeline.Instant, tasks int) error {
	n, err := readNotes(ctx, hold.Store, pending.Time)
	if err != nil || n.tasks > 0 && pending.State == timeline.Inflight {
		return err
	}
	if err := hold.Divide(ctx, pending, n.tasks == 0); err != nil {
		return err
	}
	return n.noteSplit(ctx, tasks)
}

// Share is task number Task, from 0, of so many. The zero value is the whole plan.
type Share struct{ Task, Of int }

// RunTask makes the files of its share of a plan, but for those that are made. It
// succeeds at once if the plan has been committed. After commit.ErrLost it can be run again.
func RunTask(ctx context.Context, env *commit.Env, time string, share Share) (Result, error) {
	table, pending, n, err := prepareTask(ctx, env, time, share)
	if err != nil || pending.State == timeline.Completed {
		return Result{Instant: time}, err
	}
	plan, err := table.Timeline.CompactionPlan(ctx, time)
	if err != nil {
		return Result{}, err
	}
	task, err := env.Join(ctx, table, pending, fmt.Sprint(share.Task, "-of-", share.Of))
	if err != nil {
		return Result{}, err
	}
	groups, err := runShare(ctx, task.Tx, plan, n, share, env.Threads)
	inflight, leaveErr := task.Leave(ctx)
	if !inflight && leaveErr == nil { // whatever went wrong, the next attempt says what became of the plan
		return Result{}, commit.Lost("compaction %s ended while its task ran", time)
	}
	return Result{Instant: time, FileGroups: groups}, cmp.Or(task.Explain(ctx, err), leaveErr)
}

// prepareTask takes the lock only if the plan has yet to be divided.
func prepareTask(ctx context.Context, env *commit.Env, time string, share Share) (table *snapshot.Snapshot, pending timeline.Instant, n *notes, err error) {
	for divided := false; ; divided = true {
		if table, err = env.Stored(ctx); err != nil {
			return nil, pending, nil, err
		}
		if pending, _, err = find(ctx, table, time); err != nil || pending.State == timeline.Completed {
			return nil, pending, nil, err
		}
		if err := env.CheckWritable(ctx, table); err != nil {
			return nil, pending, nil, err
		}
		if n, err = readNotes(ctx, table.Store, time); err != nil || n.tasks > 0 && pending.State == timeline.Inflight {
			return table, pending, n, err
		}
		if divided {
			return nil, pending, nil, commit.Lost("another process has taken compaction %s over", time)
		}
		err = env.Begin(ctx, func(hold *commit.Hold) error {
			now, _, err := find(ctx, hold.Snapshot, time)
			if err != nil || now.State == timeline.Completed {
				return err
			}
			return divide(ctx, hold, now, max(share.Of, 1))
		})
		if err != nil {
			return nil, pending, nil, err
		}
	}
}

func runShare(ctx context.Context, tx *commit.Tx, plan *timeline.CompactionPlan, n *notes, share Share, threads int) (groups int, err error) {
	if share.Of > 0 && share.Of != n.tasks {
		if err := n.noteSplit(ctx, share.Of); err != nil {
			return 0, err
		}
	}
	operations, err := n.operations(ctx, tx, plan)
	if err != nil {
		return 0, err
	}
	taskOf := split(plan, max(share.Of, 1))
	operations = slices.DeleteFunc(operations, func(o operation) bool { return taskOf[o.place] != share.Task })
	groups, folders := len(operations), []string{commit.StepsOf(n.instant)}
	for _, o := range operations {
		folders = append(folders, o.Partition)
	}
	if err := runOperations(ctx, tx, slices.DeleteFunc(operations, func(o operation) bool { return o.done }), n, threads); err != nil {
		return 0, err
	}
	return groups, tx.Store.Sync(ctx, folders...)
}

func runOperations(ctx context.Context, tx *commit.Tx, operations []operation, n *notes, threads int) error {
	slices.SortStableFunc(operations, func(a, b operation) int { return cmp.Compare(b.bytes(), a.bytes()) })
	tasks, outputs := make([]task, len(operations)), make([]commit.Output, len(operations))
	for i, o := range operations {
		tasks[i], outputs[i] = o.task, o.output
	}
	if err := tx.Announce(ctx, outputs); err != nil {
		return err
	}
	return compactAll(ctx, tx, tasks, outputs, threads, func(ctx context.Context, i int, stat timeline.WriteStat) error {
		return n.noteDone(ctx, operations[i].place, stat)
	})
}

func (t task) bytes() int64 {
	size, _ := Weigh(t.Slice)
	return size
}

func meterOf(tx *commit.Tx, tasks []task) *progress.Meter {
	var total int64
	for _, task := range tasks {
		total += task.bytes()
	}
	return tx.Meter("compacting", progress.Bytes, total)
}
