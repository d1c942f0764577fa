// Package timelinewrite is the writing half of package timeline: it encodes
// Hudi's records and names their files.
package timelinewrite

import (
	"context"
	"path"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// Path returns the file of an instant's state in a table of the given version.
func Path(version int, instant timeline.Instant) string {
	if version == 6 && instant.State == timeline.Completed {
		instant.CompletionTime = instant.Time
	}
	return layout.TimelineOf(version) + "/" + path.Base(instant.Path())
}

// Withdraw takes a pending instant off the timeline. Its inflight file is gone for
// good before its requested one goes, which may hold a plan.
func Withdraw(ctx context.Context, store storage.Storage, version int, instant timeline.Instant) error {
	instant.State = timeline.Inflight
	if err := store.Delete(ctx, Path(version, instant)); err != nil {
		return err
	}
	if err := store.Sync(ctx, layout.TimelineOf(version)); err != nil {
		return err
	}
	instant.State = timeline.Requested
	return store.Delete(ctx, Path(version, instant))
}
