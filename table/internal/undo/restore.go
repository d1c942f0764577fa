package undo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Restore takes the table back to how it stood when a commit completed. It holds the lock throughout.
func Restore(ctx context.Context, env *commit.Env, at string, dryRun bool) (result Result, err error) {
	table, err := env.Snapshot(ctx)
	if err != nil {
		return result, err
	}
	if dryRun {
		result, _, err = planRestore(ctx, table, at, env.Clock.Now())
		return result, err
	}
	if err := env.CheckWritable(ctx, table); err != nil {
		return result, err
	}
	if slices.ContainsFunc(table.Timeline.Pending(), isRestore) {
		if result, err = takeUp(ctx, env, at); result.Instant != "" || err != nil {
			return result, err
		}
	}
	err = begin(ctx, env, func(hold *commit.Hold) (err error) {
		var plan *timelinewrite.RestorePlan
		if result, plan, err = planRestore(ctx, hold.Snapshot, at, env.Clock.Now()); err != nil || len(plan.Undone) == 0 {
			return err
		}
		result.Instant, err = startRestore(ctx, env, hold, plan)
		return err
	})
	return result, err
}

func isRestore(i timeline.Instant) bool { return i.Action == timeline.Restore }

func planRestore(ctx context.Context, table *snapshot.Snapshot, at string, now time.Time) (Result, *timelinewrite.RestorePlan, error) {
	target, err := commitAt(ctx, table, at, now)
	if err != nil {
		return Result{}, nil, err
	}
	later, err := laterThan(ctx, table.Timeline, target)
	if err != nil {
		return Result{}, nil, err
	}
	result, err := describe(ctx, table, target.Time, later)
	return result, &timelinewrite.RestorePlan{Target: target.Time, Undone: later}, err
}

func startRestore(ctx context.Context, env *commit.Env, hold *commit.Hold, plan *timelinewrite.RestorePlan) (string, error) {
	if err := checkIdle(ctx, hold); err != nil {
		return "", err
	}
	content, err := plan.EncodePlan()
	if err != nil {
		return "", err
	}
	restore, err := hold.Plan(ctx, timeline.Restore, content)
	if err != nil {
		return "", err
	}
	if err := finish(context.WithoutCancel(ctx), env, hold, restore, plan); err != nil {
		return restore.Time, errs.New(errs.ErrOutcomeUnknown, "restore %s stands, but is unfinished; finish it with: %s %s (%v)",
			restore.Time, hold.Config.Command("restore"), plan.Target, err)
	}
	return restore.Time, nil
}

// checkIdle refuses to take commits back from under an instant that is at work.
func checkIdle(ctx context.Context, hold *commit.Hold) error {
	for _, pending := range hold.Timeline.Pending() {
		if pending.Action == timeline.Clean || pending.Action == timeline.Savepoint {
			continue
		}
		if !pending.Action.WritesData() {
			return errs.New(errs.ErrConflict, "the %s %s is unfinished; let its engine finish it first", pending.Action, pending.Time)
		}
		alive, err := hold.IsAlive(ctx, pending.Time)
		if err != nil {
			return err
		}
		if alive {
			return errs.New(errs.ErrConflict, "the writer of %s %s is alive; stop the table's writers first", pending.Action, pending.Time)
		}
	}
	return nil
}

// takeUp finishes a pending restore to the given commit, even another engine's: the caller has asked for it.
func takeUp(ctx context.Context, env *commit.Env, at string) (result Result, err error) {
	err = env.Locked(ctx, func(hold *commit.Hold) error {
		pending := slices.DeleteFunc(hold.Timeline.Pending(), func(i timeline.Instant) bool { return !isRestore(i) })
		if len(pending) == 0 {
			return nil
		}
		plan, err := timelinewrite.ReadRestorePlan(ctx, hold.Store, pending[0])
		if err != nil || plan.Target != at {
			return err
		}
		written, err := writtenBy(ctx, hold.Snapshot, plan.Undone)
		if err != nil {
			return err
		}
		result = Result{Instant: pending[0].Time, Target: at, Undone: timesOf(plan.Undone), Files: len(written)}
		return finish(ctx, env, hold, pending[0], plan)
	})
	return result, err
}

// FinishRestore completes a restore whose process has died. Another engine's is left alone, since it may be running.
func FinishRestore(ctx context.Context, env *commit.Env, hold *commit.Hold, restore timeline.Instant) error {
	plan, err := timelinewrite.ReadRestorePlan(ctx, hold.Store, restore)
	if err != nil {
		return err
	}
	if plan.Foreign {
		return errs.New(errs.ErrUnsupported, "writing while another engine's restore %s is unfinished is not supported; if that has died, finish it with: %s %s",
			restore.Time, hold.Config.Command("restore"), plan.Target)
	}
	if err := finish(ctx, env, hold, restore, plan); err != nil {
		// The kind of this error must not speak for the caller's own commit.
		return fmt.Errorf("cannot finish restore %s: %s", restore.Time, err.Error())
	}
	env.Log.Warn("finished a restore whose process had died", "instant", restore.Time, "target", plan.Target)
	return nil
}

// finish rolls back newest first, so that Spark, which does not read the plan, sees one past state after another.
func finish(ctx context.Context, env *commit.Env, hold *commit.Hold, restore timeline.Instant, plan *timelinewrite.RestorePlan) error {
	began := env.Clock.Now()
	if restore.State == timeline.Requested {
		restore.State = timeline.Inflight
		if err := hold.Prepare(ctx, hold.PathOf(restore), nil); err != nil {
			return err
		}
	}
	if err := hold.Reload(ctx); err != nil {
		return err
	}
	for _, undone := range plan.Undone {
		if err := rollBackWholly(ctx, hold, undone); err != nil {
			return err
		}
	}
	content, err := plan.EncodeResult(restore.Time, env.Clock.Now().Sub(began))
	if err == nil {
		_, err = hold.Complete(ctx, restore, content)
	}
	return err
}

// rollBackWholly leaves no plan behind. In version 6 one stays while any log is named
// for it, and by now such a log holds nothing but Hudi's rollback commands.
func rollBackWholly(ctx context.Context, hold *commit.Hold, undone timeline.Instant) error {
	if listed, ok := hold.Timeline.Find(undone.Time); ok {
		undone = listed
	}
	if _, err := hold.RollBack(ctx, undone); err != nil {
		return err
	}
	plan, stays := hold.Timeline.Find(undone.Time)
	if !stays {
		return nil
	}
	files, err := hold.Files(ctx)
	if err != nil {
		return err
	}
	for _, file := range slices.DeleteFunc(files, func(f filegroup.File) bool { return f.Instant != plan.Time }) {
		if err := hold.Store.Delete(ctx, file.Path()); err != nil {
			return err
		}
	}
	_, err = hold.RollBack(ctx, plan)
	return err
}
