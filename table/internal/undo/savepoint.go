package undo

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// Savepoint keeps the files of a commit, or of the newest for "", from being
// cleaned, and returns its time. A savepoint that is there already is no error.
func Savepoint(ctx context.Context, env *commit.Env, at string) (saved string, err error) {
	err = begin(ctx, env, func(hold *commit.Hold) error {
		if commits := hold.Timeline.Commits(); len(commits) == 0 {
			return errs.New(errs.ErrInvalid, "table %s has no commit to save; write to it first", hold.Config.Name)
		} else if at == "" {
			saved = commits[len(commits)-1].Time
		}
		target, err := commitAt(ctx, hold.Snapshot, cmp.Or(at, saved), env.Clock.Now())
		if err != nil {
			return err
		}
		saved = target.Time
		return save(ctx, env, hold, target)
	})
	if err != nil {
		return "", err
	}
	return saved, nil
}

// save publishes the completed file first, so that a crash never leaves a pending savepoint.
func save(ctx context.Context, env *commit.Env, hold *commit.Hold, target timeline.Instant) error {
	inflight := timeline.Instant{Time: target.Time, Action: timeline.Savepoint, State: timeline.Inflight}
	old, exists := savepointAt(hold.Timeline, target.Time)
	if exists && old.State == timeline.Completed {
		return hold.Store.Sync(ctx, path.Dir(old.Path()))
	}
	later, err := laterThan(ctx, hold.Timeline, target)
	if err != nil {
		return err
	}
	files, err := filesWithout(ctx, hold.Snapshot, later)
	if err != nil {
		return err
	}
	content, err := timelinewrite.EncodeSavepoint(files, env.Clock.Now())
	if err != nil {
		return err
	}
	if _, err := hold.Complete(ctx, inflight, content); err != nil || exists {
		return err
	}
	if err := hold.Prepare(ctx, hold.PathOf(inflight), nil); err != nil {
		env.Log.Warn("the savepoint stands, without its inflight file", "instant", target.Time, "error", err)
	}
	return nil
}

func savepointAt(line *timeline.Timeline, time string) (timeline.Instant, bool) {
	savepoints := retention.Savepoints(line)
	if i := slices.IndexFunc(savepoints, func(s timeline.Instant) bool { return s.Time == time }); i >= 0 {
		return savepoints[i], true
	}
	return timeline.Instant{}, false
}

// DeleteSavepoint deletes the savepoint of a commit, or the newest for "", and returns its time.
func DeleteSavepoint(ctx context.Context, env *commit.Env, at string) (deleted string, err error) {
	err = begin(ctx, env, func(hold *commit.Hold) error {
		savepoint, err := findSavepoint(ctx, env, hold, at)
		if err != nil {
			return err
		}
		if err = unsave(ctx, hold, savepoint); err == nil {
			deleted = savepoint.Time
		}
		return err
	})
	return deleted, err
}

// unsave deletes the completed file last, so that a crash never leaves a pending savepoint.
func unsave(ctx context.Context, hold *commit.Hold, savepoint timeline.Instant) error {
	remove := func(ctx context.Context, file string) error {
		if err := hold.Store.Delete(ctx, file); err != nil {
			return err
		}
		return hold.Store.Sync(ctx, path.Dir(file))
	}
	err := hold.Confirm(ctx)
	if err == nil && savepoint.State == timeline.Completed {
		err = remove(ctx, hold.PathOf(timeline.Instant{Time: savepoint.Time, Action: timeline.Savepoint, State: timeline.Inflight}))
	}
	if err != nil {
		return err
	}
	if err := remove(context.WithoutCancel(ctx), savepoint.Path()); err != nil {
		return errs.New(errs.ErrOutcomeUnknown, "cannot tell whether the savepoint at %s is deleted; look at the table's timeline: %v", savepoint.Time, err)
	}
	return nil
}

func findSavepoint(ctx context.Context, env *commit.Env, hold *commit.Hold, at string) (timeline.Instant, error) {
	savepoints := retention.Savepoints(hold.Timeline)
	if len(savepoints) == 0 {
		return timeline.Instant{}, errs.New(errs.ErrInvalid, "table %s has no savepoint", hold.Config.Name)
	}
	if savepoint, ok := savepointAt(hold.Timeline, cmp.Or(at, savepoints[len(savepoints)-1].Time)); ok {
		return savepoint, nil
	}
	target, err := commitAt(ctx, hold.Snapshot, at, env.Clock.Now())
	savepoint, ok := savepointAt(hold.Timeline, target.Time)
	if errors.Is(err, errs.ErrExpired) || err == nil && !ok {
		err = errs.New(errs.ErrInvalid, "there is no savepoint at %s; see: %s", at, hold.Config.Command("timeline"))
	}
	return savepoint, err
}

func begin(ctx context.Context, env *commit.Env, work func(*commit.Hold) error) error {
	return commit.Retry(ctx, env, func() error { return env.Begin(ctx, work) })
}
