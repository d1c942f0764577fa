package commit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/lock"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Hold is the table's lock, with the table as it stood when the lock was taken
// or last reloaded.
type Hold struct {
	*snapshot.Snapshot
	env  *Env
	lock lock.Lock
	// newest is the latest time on the timeline, those made in this hold included.
	newest string
}

// Begin calls start with the lock held, after rolling back dead writes.
func (e *Env) Begin(ctx context.Context, start func(*Hold) error) error {
	// A table that must not be written is not touched, even by a lock.
	table := e.Last()
	if table == nil || e.CheckWritable(ctx, table) != nil {
		var err error
		if table, err = e.Snapshot(ctx); err != nil {
			return err
		}
		if err := e.CheckWritable(ctx, table); err != nil {
			return err
		}
	}
	return e.Locked(ctx, func(h *Hold) error {
		if err := h.checkStillWritable(ctx, table); err != nil {
			return err
		}
		if err := h.recover(ctx); err != nil {
			return notCommitted(err)
		}
		if e.ApplyMetadata != nil {
			if err := e.ApplyMetadata(ctx, h); err != nil {
				return notCommitted(err)
			}
		}
		return start(h)
	})
}

// Locked calls work with the lock held, whether or not the table may be written,
// and recovers nothing. It is for changing a table's settings.
func (e *Env) Locked(ctx context.Context, work func(*Hold) error) error {
	held, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer held.Release(ctx)
	h := &Hold{env: e, lock: held}
	if err = h.Reload(ctx); err == nil {
		err = work(h)
	}
	// A holder whose lease has run out sees the table change under it, which may look like damage.
	if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, fs.ErrNotExist) {
		if lost := held.Confirm(ctx); errors.Is(lost, ErrLost) && !errors.Is(err, errs.ErrOutcomeUnknown) {
			return lost
		}
	}
	return err
}

const (
	lockPollLimit  = 32 * time.Millisecond
	leasePollLimit = 500 * time.Millisecond
	lockPatience   = 5 * time.Second
)

func (e *Env) lock(ctx context.Context) (lock.Lock, error) {
	site := lock.Site{Store: e.Store, Now: e.Clock.Now, Random: e.Random, Log: e.Log}
	began, warned, pollLimit := e.Clock.Now(), false, leasePollLimit
	if e.claimer() != nil {
		pollLimit = lockPollLimit
	}
	for attempt := 0; ; attempt++ {
		if held, err := site.Try(ctx); held != nil || err != nil {
			return held, err
		}
		waited := e.Clock.Now().Sub(began)
		if waited > lockPatience && !warned {
			e.Log.Warn("waiting for another writer's lock", "file", site.Location())
			warned = true
		}
		if waited > e.LockTimeout {
			return nil, errs.New(errs.ErrConflict, "another writer has held the lock %s for %s; "+
				"try again, or delete that file if the engine that made it is dead", site.Location(), e.LockTimeout)
		}
		if err := e.Backoff(ctx, attempt, pollLimit); err != nil {
			return nil, err
		}
	}
}

func (h *Hold) checkStillWritable(ctx context.Context, checked *snapshot.Snapshot) error {
	if maps.Equal(h.Config.Properties, checked.Config.Properties) {
		return nil
	}
	return h.env.CheckWritable(ctx, h.Snapshot)
}

// Reload reads the table again.
func (h *Hold) Reload(ctx context.Context) error {
	table, err := h.env.Stored(ctx)
	if err != nil {
		return err
	}
	h.Snapshot = table
	for _, instant := range h.Timeline.Instants() {
		h.newest = max(h.newest, instant.Time, instant.CompletionTime)
	}
	return nil
}

// NextTime returns a time later than every other on the timeline.
func (h *Hold) NextTime(ctx context.Context) (string, error) {
	time, err := h.env.timeAfter(ctx, h.newest, h.Config.Zone)
	h.newest = max(h.newest, time)
	return time, err
}

// PathOf returns the file of an instant's state.
func (h *Hold) PathOf(instant timeline.Instant) string {
	return timelinewrite.Path(h.Config.Version, instant)
}

// Publish durably creates a file on which others act at once, unless the lock has
// been lost. After an error of any kind but ErrOutcomeUnknown the file is not there.
func (h *Hold) Publish(ctx context.Context, path string, content []byte) error {
	return h.lock.Publish(ctx, path, content)
}

// Prepare is Publish for a file that commits nothing, so that its failure says nothing of an outcome.
func (h *Hold) Prepare(ctx context.Context, path string, content []byte) error {
	return notCommitted(h.Publish(ctx, path, content))
}

func notCommitted(err error) error {
	if errors.Is(err, errs.ErrOutcomeUnknown) {
		return errs.New(ErrLost, "nothing was committed: %v", err)
	}
	return err
}

// Confirm fails unless the lock has been held without a break.
func (h *Hold) Confirm(ctx context.Context) error { return h.lock.Confirm(ctx) }

// Complete publishes an instant's completed file, and returns that state.
func (h *Hold) Complete(ctx context.Context, instant timeline.Instant, content []byte) (timeline.Instant, error) {
	completed := timeline.Instant{Time: instant.Time, CompletionTime: instant.Time, Action: instant.Action, State: timeline.Completed}
	switch instant.Action {
	case timeline.Compaction:
		completed.Action = timeline.Commit
	case timeline.Clustering:
		completed.Action = timeline.ReplaceCommit
	}
	if h.Config.Version != 6 {
		var err error
		if completed.CompletionTime, err = h.NextTime(ctx); err != nil {
			return completed, err
		}
	}
	return completed, h.Publish(ctx, h.PathOf(completed), content)
}

// SetProperties changes the table's properties. An empty value removes one.
func (h *Hold) SetProperties(ctx context.Context, changes map[string]string) error {
	if err := h.Config.With(changes).Replace(ctx, h.Store, h.Confirm); err != nil {
		return err
	}
	return Unsettled(h.Reload(ctx))
}

// Unsettled marks an error that came after a change of properties had been stored.
func Unsettled(err error) error {
	if err == nil || errors.Is(err, errs.ErrUnsupported) || errors.Is(err, errs.ErrInvalid) {
		return err
	}
	return errs.New(errs.ErrOutcomeUnknown, "the table's properties are stored, but what follows from them failed; run the command again: %w", err)
}
