package commit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// recover clears away what dead writers left. A pending compaction is not
// theirs to lose: its plan stands, and the next compaction finishes it.
func (h *Hold) recover(ctx context.Context) error {
	pending := h.Timeline.Pending()
	started, err := h.startedRollbacks(ctx, pending)
	if err != nil {
		return err
	}
	changed := false
	for _, failed := range pending {
		_, isStarted := started[failed.Time]
		if isWrite(failed) && !isStarted && !slices.Contains(h.rollingBack, failed.Time) {
			started[failed.Time] = rollback{failed: failed}
		}
	}
	for _, time := range slices.Sorted(maps.Keys(started)) {
		done, err := h.rollBack(ctx, started[time])
		if err != nil {
			return err
		}
		changed = changed || done
	}
	if changed {
		if err := h.load(ctx); err != nil {
			return err
		}
	}
	return h.sweepClaims(ctx)
}

func isWrite(instant timeline.Instant) bool {
	return instant.Action == timeline.Commit || instant.Action == timeline.DeltaCommit
}

// rollback has an instant of its own once it has been requested.
type rollback struct {
	instant, failed timeline.Instant
}

// startedRollbacks returns the unfinished rollbacks that are ours to finish, by
// the time of the write that they undo. It notes the others in h.rollingBack.
func (h *Hold) startedRollbacks(ctx context.Context, pending []timeline.Instant) (map[string]rollback, error) {
	started := map[string]rollback{}
	for _, instant := range pending {
		if instant.Action != timeline.Rollback {
			continue
		}
		path := timeline.Instant{Time: instant.Time, Action: timeline.Rollback}.Path()
		plan, err := storage.ReadFile(ctx, h.Store, path)
		if err != nil {
			return nil, err
		}
		failed, err := timelinewrite.RollbackTarget(plan)
		if err != nil {
			return nil, errs.New(errs.ErrCorrupt, "timeline file %s: %w", h.Store.Location(path), err)
		}
		alive, err := h.env.foreignHeartbeat(ctx, instant.Time)
		if err != nil {
			return nil, err
		}
		if target, ok := h.Timeline.Find(failed.Time); alive || !isWrite(failed) || ok && (!isWrite(target) || target.State == timeline.Completed) {
			h.rollingBack = append(h.rollingBack, failed.Time)
		} else {
			started[failed.Time] = rollback{instant: instant, failed: failed}
		}
	}
	return started, nil
}

// rollBack undoes a write unless its owner is alive. It can stop at any step and
// be taken up again.
func (h *Hold) rollBack(ctx context.Context, r rollback) (done bool, err error) {
	owner, err := h.env.own(ctx, r.failed.Time)
	if owner == nil {
		return false, err
	}
	if err := h.undo(ctx, r); err != nil {
		owner.abandon()
		return false, err
	}
	owner.finish(ctx)
	return true, nil
}

func (h *Hold) undo(ctx context.Context, r rollback) error {
	// Its owner may have withdrawn it, without the lock, since the timeline was read.
	if line, err := h.Timeline.Reload(ctx); err != nil {
		return err
	} else if _, listed := line.Find(r.failed.Time); !listed && r.instant.Time == "" {
		return nil
	}
	began := h.env.Clock.Now()
	files, err := h.env.filesOf(ctx, r.failed.Time)
	if err != nil {
		return err
	}
	record := timelinewrite.Rollback{Time: r.instant.Time, Failed: r.failed, Files: files, Location: h.Store.Location}
	if err := h.requestRollback(ctx, &record, r.instant.State); err != nil {
		return err
	}
	if err := h.env.deleteFiles(ctx, files); err != nil {
		return err
	}
	if err := timelinewrite.Withdraw(ctx, h.Store, r.failed); err != nil {
		return err
	}
	result, err := record.EncodeResult(h.env.Clock.Now().Sub(began))
	if err != nil {
		return err
	}
	completed := timeline.Instant{Time: record.Time, Action: timeline.Rollback, State: timeline.Completed}
	if completed.CompletionTime, err = h.nextTime(ctx); err != nil {
		return err
	}
	h.env.Log.Warn("rolled back a write whose process had died", "instant", r.failed.Time, "files", len(files))
	return timelinewrite.Put(ctx, h.Store, completed, result)
}

// requestRollback brings a rollback from the given state, or from nothing, to inflight.
func (h *Hold) requestRollback(ctx context.Context, record *timelinewrite.Rollback, state timeline.State) (err error) {
	if record.Time == "" {
		if record.Time, err = h.nextTime(ctx); err != nil {
			return err
		}
		plan, err := record.EncodePlan()
		if err != nil {
			return err
		}
		if err := timelinewrite.Put(ctx, h.Store, timeline.Instant{Time: record.Time, Action: timeline.Rollback}, plan); err != nil {
			return err
		}
	}
	if state == timeline.Inflight {
		return nil
	}
	return timelinewrite.Put(ctx, h.Store, timeline.Instant{Time: record.Time, Action: timeline.Rollback, State: timeline.Inflight}, nil)
}

// sweepClaims removes the working files of writers that died after their commit.
func (h *Hold) sweepClaims(ctx context.Context) error {
	entries, err := h.Store.List(ctx, layout.Claims)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		time, isClaim := strings.CutSuffix(entry.Name, claimSuffix)
		if instant, listed := h.Timeline.Find(time); !isClaim || listed && instant.State != timeline.Completed {
			continue
		}
		owner, err := h.env.own(ctx, time)
		if err != nil {
			return err
		}
		if owner != nil {
			owner.finish(ctx)
		}
	}
	return nil
}

// filesOf goes by a listing, not by markers, so it needs nothing from the dead writer.
func (e *Env) filesOf(ctx context.Context, instant string) ([]filegroup.File, error) {
	files, err := filegroup.List(ctx, e.Store)
	return slices.DeleteFunc(files, func(f filegroup.File) bool { return f.Instant != instant }), err
}

// deleteFiles is durable before it returns: a file that came back after its
// instant had gone would one day count as committed.
func (e *Env) deleteFiles(ctx context.Context, files []filegroup.File) error {
	if len(files) == 0 {
		return nil
	}
	partitions := make([]string, len(files))
	for i, file := range files {
		if err := e.Store.Delete(ctx, file.Path()); err != nil {
			return err
		}
		partitions[i] = file.Partition
	}
	return e.Store.Sync(ctx, partitions...)
}
