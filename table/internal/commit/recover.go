package commit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// recover clears away what dead writers left. A pending compaction is not
// theirs to lose: its plan stands, and the next compaction finishes it.
func (h *Hold) recover(ctx context.Context) error {
	ours, err := h.env.signsOfLife(ctx)
	if err != nil {
		return err
	}
	if err := h.finishRestore(ctx); err != nil {
		return err
	}
	if err := h.finishRollbacks(ctx); err != nil {
		return err
	}
	for _, pending := range h.Timeline.Pending() {
		dead, err := h.isLostOnceDead(ctx, pending, slices.Contains(ours, pending.Time))
		if dead {
			err = h.rollBackIfDead(ctx, pending)
		}
		if err != nil {
			return err
		}
	}
	return h.sweep(ctx, ours)
}

// isLostOnceDead reports whether an instant is one to roll back when its owner is gone.
func (h *Hold) isLostOnceDead(ctx context.Context, pending timeline.Instant, ours bool) (bool, error) {
	switch pending.Action {
	case timeline.Commit, timeline.DeltaCommit:
	case timeline.ReplaceCommit, timeline.Clustering:
		planned, err := h.Timeline.PlannedFileIDs(ctx, pending)
		if err != nil {
			return false, err
		}
		if len(planned) > 0 {
			if pending.State == timeline.Requested {
				return false, nil
			}
			return h.yields(ctx, pending)
		}
	default:
		return false, nil
	}
	if ours || h.Config.Adopted != config.SharedLock {
		return true, nil
	}
	// Without any heartbeat it may be the live write of an engine that keeps none.
	beat, err := h.env.heartbeat(ctx, pending.Time)
	return beat != nil, err
}

func (h *Hold) rollBackIfDead(ctx context.Context, failed timeline.Instant) error {
	undoing, err := h.pendingRollbacks(ctx)
	if _, begun := undoing[failed.Time]; begun || err != nil {
		return err
	}
	if commits := h.Timeline.Commits(); len(commits) > 0 && failed.Time < commits[len(commits)-1].Time {
		if alive, err := h.IsAlive(ctx, failed.Time); alive || err != nil {
			return err
		}
		// It may be a commit that has lost its completed file, which a later one shows.
		if _, err := h.Slices(ctx); err != nil {
			return err
		}
	}
	done, err := h.rollBack(ctx, rollback{failed: failed})
	if errors.Is(err, errs.ErrUnsupported) {
		h.env.Log.Warn("a failed write stays on the timeline", "instant", failed.Time, "cause", err)
		return nil
	}
	if done {
		h.env.Log.Warn("rolled back a write whose process had died", "instant", failed.Time)
	}
	return err
}

func (h *Hold) finishRollbacks(ctx context.Context) error {
	undoing, err := h.pendingRollbacks(ctx)
	if err != nil {
		return err
	}
	for _, time := range slices.Backward(slices.Sorted(maps.Keys(undoing))) {
		r := undoing[time]
		beat, err := h.env.heartbeat(ctx, r.instant.Time)
		switch {
		case err != nil, h.env.isBeating(beat):
		case time == "": // Hudi died while it wrote the plan
			if err = h.withdraw(ctx, r.instant); err == nil {
				err = h.Reload(ctx)
			}
		default:
			_, err = h.rollBack(ctx, r)
		}
		if err != nil && !errors.Is(err, errs.ErrUnsupported) {
			return err
		}
	}
	return nil
}

func (h *Hold) finishRestore(ctx context.Context) error {
	for _, pending := range h.Timeline.Pending() {
		if pending.Action != timeline.Restore {
			continue
		}
		if h.env.FinishRestore == nil {
			return errs.New(errs.ErrUnsupported, "writing while restore %s is unfinished is not supported; finish it with Spark", pending.Time)
		}
		if err := h.env.FinishRestore(ctx, h, pending); err != nil {
			return err
		}
		if err := h.Reload(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sweep removes the working files of writers that died after their commit, and
// the data files of those that went on after they had been rolled back.
func (h *Hold) sweep(ctx context.Context, instants []string) error {
	for _, time := range instants {
		instant, listed := h.Timeline.Find(time)
		if listed && instant.State != timeline.Completed {
			continue
		}
		owner, err := h.own(ctx, time)
		if err != nil {
			return err
		}
		if owner == nil {
			continue
		}
		if !listed {
			if err := h.deleteOrphans(ctx, time); err != nil {
				owner.abandon(ctx)
				return err
			}
		}
		owner.finish(ctx)
	}
	return nil
}

// deleteOrphans deletes the files of an instant that never completed and is no longer pending.
func (h *Hold) deleteOrphans(ctx context.Context, time string) error {
	if h.Timeline.Committed(time) { // older than the timeline, so it may have been archived
		whole, err := h.Timeline.WithHistory(ctx)
		if err != nil || whole.Committed(time) {
			return err
		}
	}
	files, err := h.env.filesWhere(ctx, func(f filegroup.File) bool { return f.WrittenBy() == time })
	if err != nil || len(files) == 0 {
		return err
	}
	if err := h.Confirm(ctx); err != nil {
		return err
	}
	return retention.Delete(ctx, h.Store, files)
}

// filesWhere goes by a listing, not by markers, so it needs nothing from a dead writer.
func (e *Env) filesWhere(ctx context.Context, keep func(filegroup.File) bool) ([]filegroup.File, error) {
	files, err := filegroup.List(ctx, e.Store)
	return slices.DeleteFunc(files, func(f filegroup.File) bool { return !keep(f) }), err
}

// outputsOf returns the base files of a compaction or clustering. Version 6 logs
// that bear its time are those of later writes.
func (e *Env) outputsOf(ctx context.Context, instant string) ([]filegroup.File, error) {
	return e.filesWhere(ctx, func(f filegroup.File) bool { return f.Instant == instant && !f.IsLog() })
}
