// Package commit is the transaction that every change to a table goes through.
//
// The table's lock is held to begin and to commit, never while data is written.
// In between, a writer shows that it is alive in two ways: to Parka by an OS lock
// that ends with its process, and to Spark by Hudi's heartbeat file. Whoever
// takes the table's lock next rolls back the writes of the dead.
package commit

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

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
func (e *Env) timeAfter(ctx context.Context, floor string) (string, error) {
	for {
		now := e.Clock.Now().UTC()
		if text := timeline.FormatTime(now); text > floor {
			return text, nil
		}
		newest, err := timeline.ParseTime(floor, time.UTC)
		if err != nil || newest.Sub(now) > maxSkew {
			return "", fmt.Errorf("clock skew: the table has instant %s, but it is only %s UTC here; "+
				"set the clocks of all its writers right, or wait", floor, timeline.FormatTime(now))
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
