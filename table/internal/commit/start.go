package commit

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// StartWrite puts a new write on the timeline, inflight.
func (h *Hold) StartWrite(ctx context.Context) (*Tx, error) {
	if h.Config.Type == config.CopyOnWrite {
		return h.startNew(ctx, timeline.Commit, nil)
	}
	return h.startNew(ctx, timeline.DeltaCommit, nil)
}

// StartReplace is StartWrite for a write that removes file groups, under Hudi's
// name for the operation, such as INSERT_OVERWRITE.
func (h *Hold) StartReplace(ctx context.Context, operation string) (*Tx, error) {
	inflight, err := timelinewrite.EncodeCommit(h.Config.Version, timelinewrite.Commit{CommitMetadata: timeline.CommitMetadata{Operation: operation}})
	if err != nil {
		return nil, err
	}
	return h.startNew(ctx, timeline.ReplaceCommit, inflight)
}

func (h *Hold) startNew(ctx context.Context, action timeline.Action, inflight []byte) (*Tx, error) {
	instant := timeline.Instant{Action: action}
	var owner *presence
	for owner == nil { // a write that has just withdrawn may still own this millisecond
		var err error
		if instant.Time, err = h.NextTime(ctx); err != nil {
			return nil, err
		}
		if owner, err = h.own(ctx, instant.Time); err != nil {
			return nil, err
		}
	}
	tx := h.newTx(instant, owner)
	// The heartbeat comes first, so that Spark never sees the instant without one.
	err := owner.startHeartbeat(ctx)
	if err == nil && action != timeline.ReplaceCommit {
		err = h.put(ctx, instant, nil) // Announce syncs it
	} else if err == nil {
		err = h.Prepare(ctx, h.PathOf(instant), nil)
	}
	return h.takeOff(ctx, tx, inflight, err)
}

// Plan publishes the plan of a compaction, clustering, clean or restore before the
// lock is let go, so that no write can come between the plan and its view of the table.
func (h *Hold) Plan(ctx context.Context, action timeline.Action, plan []byte) (instant timeline.Instant, err error) {
	if instant.Action = action; action == timeline.Clustering && h.Config.Version == 6 {
		instant.Action = timeline.ReplaceCommit
	}
	if instant.Time, err = h.NextTime(ctx); err != nil {
		return timeline.Instant{}, err
	}
	return instant, h.Publish(ctx, h.PathOf(instant), plan)
}

// Resume takes a planned instant on. It returns nil if another process is at work on it.
func (h *Hold) Resume(ctx context.Context, pending timeline.Instant) (*Tx, error) {
	undoing, err := h.pendingRollbacks(ctx)
	if _, doomed := undoing[pending.Time]; doomed || err != nil {
		return nil, err
	}
	owner, err := h.own(ctx, pending.Time)
	if owner == nil {
		return nil, err
	}
	tx := h.newTx(pending, owner)
	tx.planned = true
	err = owner.startHeartbeat(ctx)
	if err == nil && pending.State == timeline.Inflight {
		if err = h.clearAttempt(ctx, pending); err == nil {
			return tx, nil
		}
	}
	var inflight []byte
	if err == nil && pending.Action == timeline.Clean { // Hudi reads a clean's plan from this file too
		inflight, err = storage.ReadFile(ctx, h.Store, h.PathOf(pending))
	}
	return h.takeOff(ctx, tx, inflight, err)
}

// clearAttempt deletes what an earlier run of a plan wrote. Without an OS lock to
// prove that run dead, Parka's own files stay: they are whole, and the same again.
func (h *Hold) clearAttempt(ctx context.Context, pending timeline.Instant) error {
	if !pending.Action.WritesData() {
		return nil
	}
	leftovers, err := h.env.outputsOf(ctx, pending.Time)
	if err != nil {
		return err
	}
	if h.env.claimer() == nil {
		leftovers = slices.DeleteFunc(leftovers, func(f filegroup.File) bool { return f.Token == writeToken })
	}
	if err := h.Confirm(ctx); err != nil {
		return err
	}
	if err := h.undoMetadata(ctx, pending, ""); err != nil {
		return err
	}
	if err := retention.Delete(ctx, h.Store, leftovers); err != nil {
		return err
	}
	return h.Store.Delete(ctx, markersOf(pending.Time))
}

func (h *Hold) newTx(instant timeline.Instant, owner *presence) *Tx {
	return &Tx{
		Snapshot: h.Snapshot, env: h.env, owner: owner,
		Instant:  timeline.Instant{Time: instant.Time, Action: instant.Action, State: timeline.Inflight},
		unsynced: []string{layout.TimelineOf(h.Config.Version)},
	}
}

// takeOff makes a requested instant inflight, unless there has been an error. It
// confirms the lock afterwards, since a takeover may have rolled the instant back.
func (h *Hold) takeOff(ctx context.Context, tx *Tx, inflight []byte, err error) (*Tx, error) {
	if err == nil {
		err = h.put(ctx, tx.Instant, inflight)
	}
	if err == nil {
		err = h.Confirm(ctx)
	}
	if err != nil {
		tx.staged = h.env.claimer() == nil
		tx.Abort(ctx)
		return nil, err
	}
	return tx, nil
}

// put creates the file of a state that need not be durable yet. Under a lease it is
// fenced too: a stalled holder's could arrive after the instant had been rolled back.
func (h *Hold) put(ctx context.Context, instant timeline.Instant, content []byte) error {
	if h.env.claimer() == nil {
		return h.Prepare(ctx, h.PathOf(instant), content)
	}
	return storage.WriteFile(ctx, h.Store, h.PathOf(instant), content, storage.CreateOptions{IfAbsent: true, Scratch: layout.LockScratch})
}
