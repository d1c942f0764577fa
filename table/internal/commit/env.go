// Package commit is the transaction that every change to a table goes through.
//
// The table's lock is held to begin and to commit, never while data is written.
// In between, a writer shows that it is alive by Hudi's heartbeat file, and on disk
// also by an OS lock that ends with its process. Whoever takes the table's lock
// next rolls back the writes of the dead.
package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Env is everything outside the program on which a change depends.
type Env struct {
	snapshot.Loader
	Clock Clock
	// Random is safe for concurrent use.
	Random      io.Reader
	Log         *slog.Logger
	Threads     int
	LockTimeout time.Duration

	// Metadata keeps the metadata table current, in tables that have one.
	Metadata Metadata
	// ApplyMetadata builds or drops the indexes that the table's settings ask for. It may be nil.
	ApplyMetadata func(ctx context.Context, hold *Hold) error
	// AdoptionFlags completes the command that a write to an unadopted table names.
	AdoptionFlags func(ctx context.Context, env *Env, table *snapshot.Snapshot) string
	// FinishRestore completes a restore whose process has died.
	FinishRestore func(ctx context.Context, hold *Hold, pending timeline.Instant) error
}

// Clock tells the time and waits.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// SystemClock is the machine's clock.
type SystemClock struct{}

// Now returns the current time.
func (SystemClock) Now() time.Time { return time.Now() }

// Sleep waits for d, or until ctx ends.
func (SystemClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// maxSkew is how far another writer's clock may run ahead of ours.
const maxSkew = 10 * time.Second

// timeAfter returns the present as an instant's time, waiting until that is later
// than floor. Spark never looks at the timeline when it makes a time, so one in
// the future would put its next commit out of order.
func (e *Env) timeAfter(ctx context.Context, floor string, zone *time.Location) (string, error) {
	for {
		now := e.Clock.Now().In(zone)
		if text := timeline.FormatTime(now); text > floor {
			return text, nil
		}
		newest, err := timeline.ParseTime(floor[:min(len(floor), len("yyyyMMddHHmmssSSS"))], zone)
		if err != nil || newest.Sub(now) > maxSkew {
			return "", fmt.Errorf("clock skew: the table has instant %s, but it is only %s here (zone %s); "+
				"set the clocks and time zones of all its writers right, or wait", floor, timeline.FormatTime(now), zone)
		}
		if err := e.Clock.Sleep(ctx, newest.Sub(now)+time.Millisecond); err != nil {
			return "", err
		}
	}
}

// Backoff waits for a random time that grows with the attempt, up to about limit.
func (e *Env) Backoff(ctx context.Context, attempt int, limit time.Duration) error {
	var share [1]byte
	if _, err := io.ReadFull(e.Random, share[:]); err != nil {
		return err
	}
	ceiling := min(limit, limit/64<<min(attempt, 6))
	return e.Clock.Sleep(ctx, ceiling*time.Duration(1+int(share[0]))/256)
}

// ErrLost marks a conflict after which the same change can be made again.
var ErrLost = errs.ErrOvertaken

// Lost returns an error that matches ErrLost.
func Lost(format string, args ...any) error { return errs.New(ErrLost, format, args...) }

const (
	maxAttempts  = 100
	backoffLimit = 2 * time.Second
)

// Retry calls attempt until it no longer loses to other writers.
func Retry(ctx context.Context, env *Env, attempt func() error) error {
	for number := 1; ; number++ {
		err := attempt()
		if errors.Is(err, errs.ErrOutcomeUnknown) || !errors.Is(err, ErrLost) {
			return err
		}
		if number == maxAttempts {
			return errs.New(errs.ErrConflict, "gave up after losing %d times to other writers; the last time, %v", number, err)
		}
		env.Log.Debug("lost a conflict and will try again", "attempt", number, "cause", err)
		if err := env.Backoff(ctx, number-1, backoffLimit); err != nil {
			return err
		}
	}
}
