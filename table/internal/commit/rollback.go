package commit

import (
	"context"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// rollback has an instant of its own once it has been requested. From then on
// its target can never complete, so it can stop at any step and be taken up again.
type rollback struct {
	instant, failed timeline.Instant
}

// RollBack undoes an instant that writes data: a pending one whose owner is dead,
// or the commit that completed last. It returns the rollback's own time, and reloads.
func (h *Hold) RollBack(ctx context.Context, target timeline.Instant) (string, error) {
	undoing, err := h.pendingRollbacks(ctx)
	if err != nil {
		return "", err
	}
	r := undoing[target.Time]
	r.failed = target
	owner, err := h.own(ctx, target.Time)
	if err != nil {
		return "", err
	}
	if owner == nil {
		return "", errs.New(errs.ErrConflict, "the writer of instant %s is alive; stop it, or wait for it", target.Time)
	}
	err = h.undoAs(ctx, owner, &r)
	return r.instant.Time, err
}

// pendingRollbacks returns the unfinished rollbacks by the time of what they undo.
func (h *Hold) pendingRollbacks(ctx context.Context) (map[string]rollback, error) {
	undoing := map[string]rollback{}
	for _, instant := range h.Timeline.Pending() {
		if instant.Action != timeline.Rollback {
			continue
		}
		failed, err := h.RollbackTarget(ctx, instant)
		if err != nil {
			return nil, err
		}
		undoing[failed.Time] = rollback{instant: instant, failed: failed}
	}
	return undoing, nil
}

// rollBack does nothing if the target's owner is alive.
func (h *Hold) rollBack(ctx context.Context, r rollback) (done bool, err error) {
	owner, err := h.own(ctx, r.failed.Time)
	if owner == nil {
		return false, err
	}
	// An error here is not that of the caller's own commit.
	err = notCommitted(h.undoAs(ctx, owner, &r))
	return err == nil && r.instant.Time != "", err
}

func (h *Hold) undoAs(ctx context.Context, owner *presence, r *rollback) error {
	if err := h.undo(ctx, r); err != nil {
		owner.abandon(ctx)
		return err
	}
	owner.finish(ctx)
	return h.Reload(ctx)
}

func (h *Hold) undo(ctx context.Context, r *rollback) error {
	// Its owner may have withdrawn it, without the lock, since the timeline was read.
	line, err := h.Timeline.Reload(ctx)
	if err != nil {
		return err
	}
	target, listed := line.Find(r.failed.Time)
	switch commits := line.Commits(); {
	case !listed && r.instant.Time == "":
		return nil
	case listed && target.State != r.failed.State && target.State == timeline.Completed && r.instant.Time == "":
		return Lost("instant %s has just completed", target.Time)
	case listed && target.State == timeline.Completed && r.instant.Time != "" && commits[len(commits)-1].Time != target.Time && !isRestoring(line):
		return h.withdraw(ctx, r.instant) // another engine has built on the commit since
	case listed:
		r.failed = target
	}
	began := h.env.Clock.Now()
	files, keepPlan, err := h.filesToRollBack(ctx, r.failed)
	if err != nil {
		return err
	}
	record := timelinewrite.Rollback{Failed: r.failed, Files: files, Location: h.Store.Location}
	if err := h.requestRollback(ctx, r, &record); err != nil {
		return err
	}
	if err := h.erase(ctx, *r, files, keepPlan); err != nil {
		return err
	}
	result, err := record.EncodeResult(h.env.Clock.Now().Sub(began))
	if err == nil {
		_, err = h.Complete(ctx, r.instant, result)
	}
	return err
}

func isRestoring(line *timeline.Timeline) bool {
	return slices.ContainsFunc(line.Pending(), func(i timeline.Instant) bool { return i.Action == timeline.Restore })
}

// requestRollback brings a rollback from its state, or from nothing, to inflight.
func (h *Hold) requestRollback(ctx context.Context, r *rollback, record *timelinewrite.Rollback) error {
	if r.instant.Time == "" {
		plan, err := record.EncodePlan()
		if err != nil {
			return err
		}
		if r.instant, err = h.Plan(ctx, timeline.Rollback, plan); err != nil {
			return err
		}
	}
	if record.Time = r.instant.Time; r.instant.State == timeline.Inflight {
		return nil
	}
	return h.put(ctx, timeline.Instant{Time: record.Time, Action: timeline.Rollback, State: timeline.Inflight}, nil)
}

// erase takes an instant back from completed, and then out of the metadata table,
// whose readers would accept it once it was no longer pending here.
func (h *Hold) erase(ctx context.Context, r rollback, files []filegroup.File, keepPlan bool) error {
	folder := layout.TimelineOf(h.Config.Version)
	if r.failed.State == timeline.Completed {
		if err := h.Store.Delete(ctx, r.failed.Path()); err != nil {
			return err
		}
		if err := h.Store.Sync(ctx, folder); err != nil {
			return err
		}
		if err := h.Reload(ctx); err != nil {
			return err
		}
	}
	if err := retention.Delete(ctx, h.Store, files); err != nil {
		return err
	}
	if err := h.undoMetadata(ctx, r.failed, r.instant.Time); err != nil {
		return err
	}
	return h.deletePending(ctx, r.failed.Time, keepPlan)
}

// deletePending goes by a listing, since an instant's states may be of several
// actions. It syncs after each kind: an inflight file without its plan is unreadable.
func (h *Hold) deletePending(ctx context.Context, time string, keepPlan bool) error {
	folder := layout.TimelineOf(h.Config.Version)
	entries, err := h.Store.List(ctx, folder)
	if err != nil {
		return err
	}
	states := []string{".inflight", ".requested"}
	if keepPlan {
		states = states[:1]
	}
	for _, state := range states {
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name, time+".") || !strings.HasSuffix(entry.Name, state) || strings.Contains(entry.Name, string(timeline.Savepoint)) {
				continue
			}
			if err := h.Store.Delete(ctx, folder+"/"+entry.Name); err != nil {
				return err
			}
		}
		if err := h.Store.Sync(ctx, folder); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hold) withdraw(ctx context.Context, pending timeline.Instant) error {
	return timelinewrite.Withdraw(ctx, h.Store, h.Config.Version, pending)
}
