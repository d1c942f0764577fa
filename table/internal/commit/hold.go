package commit

import (
	"context"
	"slices"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Hold is the table's lock, with the table as it stood when the lock was taken.
type Hold struct {
	*snapshot.Snapshot
	env *Env
	// newest is the latest time on the timeline, those made in this hold included.
	newest string
	// rollingBack holds the instants that another engine's rollback is at work on.
	rollingBack []string
}

// Begin calls start with the lock held, after rolling back dead writes.
func (e *Env) Begin(ctx context.Context, start func(*Hold) error) error {
	// A table that must not be written is not touched, even by a lock.
	properties, err := config.Load(ctx, e.Store)
	if err == nil {
		err = properties.CheckWritable()
	}
	if err != nil {
		return err
	}
	return e.hold(ctx, func(h *Hold) error {
		if err := h.recover(ctx); err != nil {
			return err
		}
		return start(h)
	})
}

func (e *Env) hold(ctx context.Context, work func(*Hold) error) error {
	unlock, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	h := &Hold{env: e}
	if err := h.load(ctx); err != nil {
		return err
	}
	return work(h)
}

func (h *Hold) load(ctx context.Context) (err error) {
	if h.Snapshot, err = h.env.Snapshot(ctx); err != nil {
		return err
	}
	for _, instant := range h.Timeline.Instants() {
		h.newest = max(h.newest, instant.Time, instant.CompletionTime)
		if instant.Action == timeline.Restore && instant.State != timeline.Completed {
			return errs.New(errs.ErrUnsupported, "writing while restore %s is unfinished is not supported; finish it with Spark", instant.Time)
		}
	}
	return h.Config.CheckWritable()
}

func (h *Hold) nextTime(ctx context.Context) (string, error) {
	time, err := h.env.timeAfter(ctx, h.newest)
	h.newest = max(h.newest, time)
	return time, err
}

// StartWrite puts a new write on the timeline, inflight.
func (h *Hold) StartWrite(ctx context.Context) (*Tx, error) {
	instant := timeline.Instant{Action: timeline.DeltaCommit}
	if h.Config.Type == config.CopyOnWrite {
		instant.Action = timeline.Commit
	}
	var owner *presence
	for owner == nil { // a write that has just withdrawn may still own this millisecond
		var err error
		if instant.Time, err = h.nextTime(ctx); err != nil {
			return nil, err
		}
		if owner, err = h.env.own(ctx, instant.Time); err != nil {
			return nil, err
		}
	}
	return h.start(ctx, owner, instant, timeline.Requested, timeline.Inflight)
}

// PlanCompaction publishes a plan before the lock is let go, so that no log can
// join a planned slice and miss the plan.
func (h *Hold) PlanCompaction(ctx context.Context, plan *timeline.CompactionPlan) (timeline.Instant, error) {
	content, err := timelinewrite.EncodeCompactionPlan(plan)
	if err != nil {
		return timeline.Instant{}, err
	}
	instant := timeline.Instant{Action: timeline.Compaction}
	if instant.Time, err = h.nextTime(ctx); err != nil {
		return timeline.Instant{}, err
	}
	return instant, timelinewrite.Publish(ctx, h.Store, instant, content)
}

// StartCompaction takes a pending compaction on, and deletes what an earlier
// attempt wrote. It returns nil if another process is at work on it.
func (h *Hold) StartCompaction(ctx context.Context, pending timeline.Instant) (*Tx, error) {
	if slices.Contains(h.rollingBack, pending.Time) {
		return nil, nil
	}
	owner, err := h.env.own(ctx, pending.Time)
	if owner == nil {
		return nil, err
	}
	if pending.State == timeline.Requested {
		return h.start(ctx, owner, pending, timeline.Inflight)
	}
	leftovers, err := h.env.filesOf(ctx, pending.Time)
	if err == nil {
		err = h.env.deleteFiles(ctx, leftovers)
	}
	if err == nil {
		err = h.Store.Delete(ctx, markersOf(pending.Time))
	}
	if err != nil {
		owner.abandon()
		return nil, err
	}
	return h.start(ctx, owner, pending)
}

// start writes the heartbeat first, so that Spark never sees the instant without one.
func (h *Hold) start(ctx context.Context, owner *presence, instant timeline.Instant, states ...timeline.State) (*Tx, error) {
	err := owner.startHeartbeat(ctx)
	for _, instant.State = range states {
		if err == nil {
			err = timelinewrite.Put(ctx, h.Store, instant, nil)
		}
	}
	instant.State = timeline.Inflight
	tx := &Tx{Snapshot: h.Snapshot, Instant: instant, env: h.env, owner: owner, unsynced: []string{layout.Timeline}}
	if err != nil {
		tx.Abort(ctx)
		return nil, err
	}
	return tx, nil
}
