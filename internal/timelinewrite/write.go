// Package timelinewrite is the writing half of package timeline: it encodes
// Hudi's records and moves instants from state to state.
package timelinewrite

import (
	"context"
	"errors"
	"io/fs"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// Put atomically creates the file of an instant's state. The caller holds the
// table's lock, and syncs the timeline before it relies on the file.
func Put(ctx context.Context, store storage.Storage, instant timeline.Instant, content []byte) error {
	return storage.WriteFile(ctx, store, instant.Path(), content, storage.CreateOptions{IfAbsent: true, Scratch: layout.LockScratch})
}

// Publish durably creates a file whose existence others act on at once: a
// completed instant or a plan. After an error of any kind but ErrOutcomeUnknown
// the file is not there. It runs to its end even if ctx is cancelled.
func Publish(ctx context.Context, store storage.Storage, instant timeline.Instant, content []byte) error {
	ctx = context.WithoutCancel(ctx)
	unknown := func(cause error) error {
		return errs.New(errs.ErrOutcomeUnknown, "cannot tell whether instant %s is %s; look at the table's timeline: %w",
			instant.Time, instant.State, cause)
	}
	if err := Put(ctx, store, instant, content); err != nil {
		_, readErr := storage.ReadFile(ctx, store, instant.Path())
		if errors.Is(readErr, fs.ErrNotExist) {
			return err
		}
		if readErr != nil {
			return unknown(err)
		}
	}
	// A failed sync is not tried again: the second may succeed with the data lost.
	if err := store.Sync(ctx, layout.Timeline); err != nil {
		return unknown(err)
	}
	return nil
}

// Withdraw takes a pending instant off the timeline.
func Withdraw(ctx context.Context, store storage.Storage, instant timeline.Instant) error {
	for _, instant.State = range []timeline.State{timeline.Inflight, timeline.Requested} {
		if err := store.Delete(ctx, instant.Path()); err != nil {
			return err
		}
	}
	return nil
}
