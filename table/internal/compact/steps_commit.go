package compact

import (
	"context"
	"slices"

	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// Unfinished is the error of a commit that came before its tasks had ended.
type Unfinished struct {
	// Tasks are those of Of that have FileGroups left. Of is 0 if none has started.
	Tasks          []int
	Of, FileGroups int
}

// Error serves a whole compaction, which has run all the tasks itself.
func (*Unfinished) Error() string {
	return "files of a compaction were deleted before its commit; run it again"
}

// CommitSteps commits a plan whose tasks have all ended. It succeeds if the plan has
// been committed. After commit.ErrLost it can be run again.
func CommitSteps(ctx context.Context, env *commit.Env, time string) (Result, error) {
	g := gathering{result: Result{Instant: time}, end: func() {}}
	defer func() { g.end() }()
	err := env.Begin(ctx, func(hold *commit.Hold) error { return g.start(ctx, hold) })
	if err == nil && g.tx != nil {
		err = g.tx.Commit(ctx, commit.Result{Operation: "COMPACT", Stats: g.stats})
	}
	if err != nil {
		return Result{}, err
	}
	if g.tx != nil {
		env.DropNotes(ctx, time)
	}
	return g.result, nil
}

// gathering has no tx if the plan was committed before.
type gathering struct {
	result Result
	tx     *commit.Tx
	end    func()
	stats  []timeline.WriteStat
}

func (g *gathering) start(ctx context.Context, hold *commit.Hold) error {
	pending, done, err := find(ctx, hold.Snapshot, g.result.Instant)
	if err != nil {
		return err
	}
	if done != nil {
		for _, stats := range done.WriteStats {
			g.result.FileGroups += len(stats)
		}
		_, err := hold.InSteps(ctx)
		return err
	}
	plan, err := hold.Timeline.CompactionPlan(ctx, pending.Time)
	if err != nil {
		return err
	}
	// The notes are read before the files are listed, so that each has its file.
	n, err := readNotes(ctx, hold.Store, pending.Time)
	if err != nil {
		return err
	}
	if g.result.FileGroups = len(plan.Operations); n.tasks == 0 || pending.State == timeline.Requested {
		return &Unfinished{FileGroups: len(plan.Operations)}
	}
	operations, err := n.operations(ctx, &commit.Tx{Snapshot: hold.Snapshot, Instant: pending}, plan)
	if err != nil {
		return err
	}
	if err := checkDone(operations, split(plan, n.tasks), n.tasks); err != nil {
		return err
	}
	tx, end, err := hold.Gather(ctx, pending)
	if err != nil {
		return err
	}
	g.tx, g.end = tx, end
	for _, o := range operations {
		stat := tx.Include(o.output)
		stat.Writes, stat.Inserts, stat.Updates, stat.Deletes = o.stat.Writes, o.stat.Inserts, o.stat.Updates, o.stat.Deletes
		g.stats = append(g.stats, stat)
	}
	return nil
}

func checkDone(operations []operation, taskOf []int, of int) error {
	var tasks []int
	for _, o := range operations {
		if !o.done {
			tasks = append(tasks, taskOf[o.place])
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	slices.Sort(tasks)
	return &Unfinished{FileGroups: len(tasks), Tasks: slices.Compact(tasks), Of: of}
}

// finishSteps does what the tasks of an abandoned plan have left undone, and commits it.
func finishSteps(ctx context.Context, env *commit.Env, time string) error {
	_, err := RunTask(ctx, env, time, Share{})
	if err == nil {
		_, err = CommitSteps(ctx, env, time)
	}
	return err
}
