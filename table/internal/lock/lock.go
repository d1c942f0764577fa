// Package lock keeps a table's writers apart, Spark among them: by an OS lock
// beside Hudi's lock file on disk, and by Hudi's lease on an object store.
package lock

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// Lock is a table's lock, held. It is for one goroutine.
type Lock interface {
	// Publish durably and atomically creates a file on which others act at once, such
	// as a completed instant. After an error of any kind but ErrOutcomeUnknown the
	// file is not there and never will be. It runs to its end even if ctx is cancelled.
	Publish(ctx context.Context, path string, content []byte) error
	// Confirm fails unless the lock has been held without a break.
	Confirm(ctx context.Context) error
	Release(ctx context.Context)
}

// Site is what a lock depends on.
type Site struct {
	Store  storage.Storage
	Now    func() time.Time
	Random io.Reader
	Log    *slog.Logger
}

// Try takes the lock, or returns nil if somebody else has it.
func (s Site) Try(ctx context.Context) (Lock, error) {
	switch store := s.Store.(type) {
	case storage.Claimer:
		return s.tryFile(ctx, store)
	case storage.Swapper:
		return s.tryLease(ctx, store)
	default:
		return nil, errs.New(errs.ErrUnsupported, "cannot write to %s: storage without locks is not supported", s.Store.Location(""))
	}
}

// Location names the file that Spark shares.
func (s Site) Location() string {
	if _, onDisk := s.Store.(storage.Claimer); onDisk {
		return s.Store.Location(layout.Lock)
	}
	return s.Store.Location(layout.Lease)
}

func (s Site) put(ctx context.Context, path string, content []byte) error {
	return storage.WriteFile(ctx, s.Store, path, content, storage.CreateOptions{IfAbsent: true, Scratch: layout.LockScratch})
}

func (s Site) unknown(path string, cause error) error {
	return errs.New(errs.ErrOutcomeUnknown, "cannot tell whether %s was written; look at the table's timeline: %w", s.Store.Location(path), cause)
}
