// Package compact folds logs into new base files, by a plan that Spark can make
// or execute just as well.
package compact

import (
	"context"
	"slices"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Options say what to compact. The zero value finishes the pending plans and then
// compacts every slice that has logs.
type Options struct {
	// Pick, unless nil, narrows a new plan.
	Pick func(filegroup.Slice) bool
	// MaxBytes, unless 0, bounds the files that a new plan reads. It has one slice at least.
	MaxBytes int64
	// Finish, unless nil, picks the pending plans to execute.
	Finish func(timeline.Instant) bool
	// PendingOnly makes no plan, and PlanOnly executes none.
	PendingOnly, PlanOnly bool
	// Tasks, unless 0, sets the plan of PlanOnly aside for so many tasks.
	Tasks int
	// Eager finishes a plan that is run in steps as soon as none of its tasks is
	// alive. Otherwise they get stepPatience, since the next may be waiting for a machine.
	Eager bool
}

const stepPatience = 10 * time.Minute

func (o Options) finishes(pending timeline.Instant) bool {
	return pending.Action == timeline.Compaction && !o.PlanOnly && (o.Finish == nil || o.Finish(pending))
}

// Result is what was compacted or planned.
type Result struct {
	// Instant is the last one, or empty if there was nothing to do.
	Instant    string
	FileGroups int
}

// Preview counts the file groups that Run would compact, and changes nothing.
func Preview(ctx context.Context, table *snapshot.Snapshot, options Options) (Result, error) {
	current, err := table.Slices(ctx)
	var result Result
	for _, slice := range current {
		if slice.Planned != nil && options.finishes(*slice.Planned) {
			result.FileGroups++
		}
	}
	if !options.PendingOnly {
		result.FileGroups += len(choose(current, options))
	}
	return result, err
}

// Run finishes the plans that wait or were abandoned, oldest first, and then one
// of its own. After commit.ErrLost it can be run again.
func Run(ctx context.Context, env *commit.Env, options Options) (result Result, err error) {
	for {
		var next step
		err := env.Begin(ctx, func(hold *commit.Hold) error { return next.start(ctx, env, hold, options) })
		if err == nil && next.tx != nil {
			err = execute(ctx, next.tx, next.plan, env.Threads)
		} else if err == nil && next.resumed {
			err = finishSteps(ctx, env, next.instant)
		}
		if err != nil {
			return result, err
		}
		if next.plan != nil {
			result = Result{Instant: next.instant, FileGroups: result.FileGroups + len(next.plan.Operations)}
		}
		if !next.resumed {
			return result, nil
		}
	}
}

// step is one plan. It has no tx if it is only to be published, or was begun in steps.
type step struct {
	instant string
	plan    *timeline.CompactionPlan
	tx      *commit.Tx
	resumed bool
}

func (s *step) start(ctx context.Context, env *commit.Env, hold *commit.Hold, options Options) error {
	if err := s.resume(ctx, env, hold, options); s.resumed || err != nil || options.PendingOnly {
		return err
	}
	current, err := hold.Slices(ctx)
	chosen := choose(current, options)
	if err != nil || len(chosen) == 0 {
		return err
	}
	if err := checkNoWritePending(ctx, hold.Snapshot); err != nil {
		return err
	}
	plan := planOf(chosen)
	content, err := timelinewrite.EncodeCompactionPlan(plan)
	if err != nil {
		return err
	}
	instant, err := hold.Plan(ctx, timeline.Compaction, content)
	if err == nil && options.Tasks > 0 {
		if err := divide(ctx, hold, instant, options.Tasks); err != nil {
			env.Log.Warn("the compaction is planned, but is set aside only once a task starts", "instant", instant.Time, "error", err)
		}
	}
	if s.instant, s.plan = instant.Time, plan; err != nil || options.PlanOnly {
		return err
	}
	if s.tx, err = hold.Resume(ctx, instant); s.tx == nil && err == nil {
		return commit.Lost("another process has taken compaction %s over", instant.Time)
	}
	return err
}

func (s *step) resume(ctx context.Context, env *commit.Env, hold *commit.Hold, options Options) error {
	inSteps, err := hold.InSteps(ctx)
	if err != nil {
		return err
	}
	for _, pending := range hold.Timeline.Pending() {
		if !options.finishes(pending) {
			continue
		}
		plan, err := hold.Timeline.CompactionPlan(ctx, pending.Time)
		if err != nil {
			return err
		}
		if slices.Contains(inSteps, pending.Time) {
			s.resumed, err = isAbandoned(ctx, hold, pending, options.Eager)
		} else {
			s.tx, err = hold.Resume(ctx, pending)
			s.resumed = s.tx != nil
		}
		if s.resumed || err != nil {
			s.instant, s.plan = pending.Time, plan
			return err
		}
		env.Log.Info("another process is running a compaction; its file groups are left to it", "instant", pending.Time)
	}
	return nil
}

func isAbandoned(ctx context.Context, hold *commit.Hold, pending timeline.Instant, eager bool) (bool, error) {
	patience := stepPatience
	if eager {
		patience = 0
	}
	alive, err := hold.TasksAlive(ctx, pending.Time, patience)
	return !alive && err == nil, err
}

// checkNoWritePending guards version 6, where a write's logs are named for the
// slice that it began on. A plan made meanwhile would leave them behind.
func checkNoWritePending(ctx context.Context, table *snapshot.Snapshot) error {
	if table.Config.Version != 6 {
		return nil
	}
	for _, pending := range table.Timeline.Pending() {
		planned, err := table.Timeline.PlannedFileIDs(ctx, pending)
		if err != nil {
			return err
		}
		if pending.Action.WritesData() && pending.Action != timeline.Compaction && len(planned) == 0 {
			return commit.Lost("write %s is pending, and in table version 6 no compaction may be planned beside one", pending.Time)
		}
	}
	return nil
}

// CheckNoLogCompaction names a pending log compaction, whose file groups no compaction may take.
func CheckNoLogCompaction(table *snapshot.Snapshot) error {
	pending := table.Timeline.Pending()
	at := slices.IndexFunc(pending, func(i timeline.Instant) bool { return i.Action == timeline.LogCompaction })
	if at < 0 {
		return nil
	}
	return errs.New(errs.ErrUnsupported, "executing log compaction %s is not supported, and its file groups wait for it; finish it with the engine that planned it",
		pending[at].Time)
}
