package commit

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Task is a share in an inflight plan. Its Tx announces and writes files, but owns
// nothing and cannot commit.
type Task struct {
	*Tx
	presence *presence
}

func (e *Env) unclaimed(instant string) *presence {
	return &presence{env: e, instant: instant, release: func() {}, stop: func() {}}
}

// Join starts a task of a plan that has been divided. It takes no lock, so that a
// thousand tasks do not hold the writers up. Call Leave afterwards.
func (e *Env) Join(ctx context.Context, table *snapshot.Snapshot, pending timeline.Instant, name string) (*Task, error) {
	if err := e.checkNoOtherEngine(ctx, pending.Time); err != nil {
		return nil, err
	}
	sign := e.unclaimed(pending.Time)
	if claimer := e.claimer(); claimer != nil {
		release, err := claimer.Claim(ctx, StepsOf(pending.Time)+"/"+name+claimSuffix)
		if err != nil {
			return nil, lostIfGone(pending, err)
		}
		if release != nil { // otherwise a twin of this task speaks for both
			sign.release = release
		}
	}
	if err := sign.startHeartbeat(ctx); err != nil {
		sign.release()
		return nil, lostIfGone(pending, err)
	}
	return &Task{Tx: &Tx{Snapshot: table, Instant: pending, env: e, planned: true}, presence: sign}, nil
}

// lostIfGone explains a working folder that was deleted while a file was made in it.
func lostIfGone(pending timeline.Instant, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return Lost("compaction %s ended as its task began: %v", pending.Time, err)
	}
	return err
}

// Leave ends the task, and reports whether the plan is still inflight. If it has been
// committed or rolled back meanwhile, the task's leftovers go. The heartbeat is left
// to run out, since other tasks share it.
func (t *Task) Leave(ctx context.Context) (inflight bool, err error) {
	t.presence.stop()
	t.presence.beating.Wait()
	t.presence.release()
	line, err := t.Timeline.Reload(ctx)
	if err == nil && slices.ContainsFunc(line.Pending(), func(i timeline.Instant) bool { return i.Action == timeline.Rollback || i.Action == timeline.Restore }) {
		// It may be this plan's, and have listed the files before the task's last.
		err = t.env.Begin(ctx, func(hold *Hold) error { line = hold.Timeline; return nil })
	}
	if err != nil {
		return false, err
	}
	now, listed := line.Find(t.Instant.Time)
	if !listed || now.State == timeline.Completed {
		t.env.clearSteps(ctx, line, t.Instant.Time)
	}
	return listed && now.State == timeline.Inflight, nil
}

// TasksAlive reports whether anybody is at work on a plan that is run in steps, or
// has been within the given time.
func (h *Hold) TasksAlive(ctx context.Context, instant string, within time.Duration) (bool, error) {
	if alive, err := h.IsAlive(ctx, instant); alive || err != nil {
		return alive, err
	}
	notes, err := h.Store.List(ctx, StepsOf(instant))
	if err != nil {
		return false, err
	}
	for _, note := range notes {
		if within > 0 && h.env.Clock.Now().Sub(note.Modified) < within {
			return true, nil
		}
		if claimer := h.env.claimer(); claimer != nil && strings.HasSuffix(note.Name, claimSuffix) {
			release, err := claimer.Claim(ctx, StepsOf(instant)+"/"+note.Name)
			if release == nil {
				return err == nil, err
			}
			release()
		}
	}
	return false, nil
}
