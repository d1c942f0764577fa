package commit

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// The lock has two parts. An OS lock keeps Parka's writers apart, and Hudi's lock
// file, made only by the holder of the first, keeps Spark out. So a lock file
// that bears our signature, found by the holder of the OS lock, is a dead writer's.
const lockClaim = layout.Claims + "/lock"

var signature = []byte("parka\n")

const (
	lockPollLimit = 32 * time.Millisecond
	lockPatience  = 5 * time.Second
)

func (e *Env) claim(ctx context.Context, path string) (release func(), err error) {
	claimer, ok := e.Store.(storage.Claimer)
	if !ok {
		return nil, errs.New(errs.ErrUnsupported, "cannot write to %s: storage without locks is not supported", e.Store.Location(""))
	}
	return claimer.Claim(ctx, path)
}

func (e *Env) lock(ctx context.Context) (unlock func(), err error) {
	began, warned := e.Clock.Now(), false
	for attempt := 0; ; attempt++ {
		if unlock, err := e.tryLock(ctx); unlock != nil || err != nil {
			return unlock, err
		}
		waited := e.Clock.Now().Sub(began)
		if waited > lockPatience && !warned {
			e.Log.Warn("waiting for another writer's lock", "file", e.Store.Location(layout.Lock))
			warned = true
		}
		if waited > e.LockTimeout {
			return nil, errs.New(errs.ErrConflict, "another writer has held the lock %s for %s; "+
				"try again, or delete that file if the engine that made it is dead", e.Store.Location(layout.Lock), e.LockTimeout)
		}
		if err := e.Backoff(ctx, attempt, lockPollLimit); err != nil {
			return nil, err
		}
	}
}

// tryLock returns nil if somebody else has the lock.
func (e *Env) tryLock(ctx context.Context) (unlock func(), err error) {
	release, err := e.claim(ctx, lockClaim)
	if release == nil {
		return nil, err
	}
	taken, err := e.takeLockFile(ctx)
	if !taken {
		release()
		return nil, err
	}
	return func() {
		defer release()
		if err := e.Store.Delete(context.WithoutCancel(ctx), layout.Lock); err != nil {
			e.Log.Warn("the lock file is left behind; Parka's next write removes it", "error", err)
		}
	}, nil
}

func (e *Env) takeLockFile(ctx context.Context) (bool, error) {
	// The signature is synced: a file that came back empty from a power cut would pass for Spark's.
	options := storage.CreateOptions{IfAbsent: true, Scratch: layout.LockScratch}
	err := storage.WriteFile(ctx, e.Store, layout.Lock, signature, options)
	if !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	content, err := storage.ReadFile(ctx, e.Store, layout.Lock)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || !bytes.Equal(content, signature) {
		return false, err
	}
	err = e.Store.Delete(ctx, layout.LockScratch)
	return err == nil, err
}
