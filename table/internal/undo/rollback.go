package undo

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Rollback undoes a pending instant whose owner is dead, or the commit that completed last.
func Rollback(ctx context.Context, env *commit.Env, at string, dryRun bool) (Result, error) {
	table, err := env.Stored(ctx)
	if err != nil {
		return Result{}, err
	}
	result, target, err := planRollback(ctx, table, at)
	if err != nil || dryRun {
		return result, err
	}
	err = begin(ctx, env, func(hold *commit.Hold) (err error) {
		if _, listed := hold.Timeline.Find(target.Time); !listed && !hold.Timeline.Committed(target.Time) || !listed && target.State != timeline.Completed {
			result.Instant, err = rollbackOf(ctx, hold.Snapshot, target.Time) // recovery has just done it
			return err
		}
		fresh, now, err := planRollback(ctx, hold.Snapshot, target.Time)
		if err != nil {
			return err
		}
		if now.State == timeline.Completed && target.State != timeline.Completed {
			return errs.New(errs.ErrConflict, "instant %s has just completed; run the rollback again to undo that commit", target.Time)
		}
		result = fresh
		result.Instant, err = hold.RollBack(ctx, now)
		if err != nil && result.Instant != "" && now.State == timeline.Completed {
			return errs.New(errs.ErrOutcomeUnknown, "rollback %s may stand, but is unfinished; the next write finishes it (%v)", result.Instant, err)
		}
		return err
	})
	return result, err
}

func rollbackOf(ctx context.Context, table *snapshot.Snapshot, time string) (string, error) {
	for _, instant := range slices.Backward(table.Timeline.Instants()) {
		if instant.Action != timeline.Rollback {
			continue
		}
		if undone, err := table.RollbackTarget(ctx, instant); err != nil || undone.Time == time {
			return instant.Time, err
		}
	}
	return "", nil
}

func planRollback(ctx context.Context, table *snapshot.Snapshot, at string) (Result, timeline.Instant, error) {
	time, err := timeOf(table, at)
	if err != nil {
		return Result{}, timeline.Instant{}, err
	}
	target, listed := table.Timeline.Find(time)
	switch {
	case !listed:
		err = errs.New(errs.ErrInvalid, "the active timeline has no instant %s; see: %s", at, table.Config.Command("timeline"))
	case !target.Action.WritesData():
		err = errs.New(errs.ErrInvalid, "instant %s is a %s, which cannot be rolled back; give a write, a compaction or a clustering", time, target.Action)
	case target.State == timeline.Completed:
		err = checkNewest(ctx, table, target)
	case target.Action == timeline.Compaction && table.Config.Version == 6:
		err = checkNoLogsFollow(ctx, table, target)
	}
	if err != nil {
		return Result{}, target, err
	}
	result, err := describe(ctx, table, target.Time, []timeline.Instant{target})
	return result, target, err
}

func checkNewest(ctx context.Context, table *snapshot.Snapshot, target timeline.Instant) error {
	commits := table.Timeline.Commits()
	if newest := commits[len(commits)-1]; newest.Time != target.Time {
		return errs.New(errs.ErrInvalid, "commit %s is not the newest; roll back %s first, or undo all after a commit with: %s COMMIT",
			target.Time, newest.Time, table.Config.Command("restore"))
	}
	for _, pending := range table.Timeline.Pending() {
		if pending.Action.WritesData() && pending.Time > target.Time {
			return errs.New(errs.ErrConflict, "the pending %s %s builds on commit %s; undo that first with: %s %s",
				pending.Action, pending.Time, target.Time, table.Config.Command("rollback"), pending.Time)
		}
	}
	if len(commits) > 1 {
		return nil
	}
	// Without an active commit, nothing would say that the archived ones stand.
	archived, err := table.Timeline.History(ctx)
	if slices.ContainsFunc(archived, func(i timeline.Instant) bool { return i.Action.WritesData() }) {
		return errs.New(errs.ErrExpired, "all before commit %s has been archived, so it cannot be rolled back; write the earlier rows again", target.Time)
	}
	return err
}

// checkNoLogsFollow refuses to drop a version 6 plan for which later writes have named their logs.
func checkNoLogsFollow(ctx context.Context, table *snapshot.Snapshot, plan timeline.Instant) error {
	files, err := table.Files(ctx)
	if slices.ContainsFunc(files, func(f filegroup.File) bool { return f.IsLog() && f.Instant == plan.Time }) {
		return errs.New(errs.ErrInvalid, "later writes have built on compaction %s; finish it with: %s --pending-only", plan.Time, table.Config.Command("compact"))
	}
	return err
}
