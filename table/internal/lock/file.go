package lock

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// Signature is the content of the lock and heartbeat files that Parka makes. Hudi's have none, or another.
var Signature = []byte("parka\n")

// fileLock has two parts. An OS lock keeps Parka's writers apart, and Hudi's lock
// file, made only by the holder of the first, keeps Spark out. So a lock file
// that bears our signature, found by the holder of the OS lock, is a dead writer's.
type fileLock struct {
	Site
	release func()
}

func (s Site) tryFile(ctx context.Context, claimer storage.Claimer) (Lock, error) {
	release, err := claimer.Claim(ctx, layout.Claims+"/lock")
	if release == nil {
		return nil, err
	}
	if taken, err := s.takeLockFile(ctx); !taken {
		release()
		return nil, err
	}
	return fileLock{s, release}, nil
}

func (s Site) takeLockFile(ctx context.Context) (bool, error) {
	// The signature is synced: a file that came back empty from a power cut would pass for Spark's.
	err := s.put(ctx, layout.Lock, Signature)
	if !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	content, err := storage.ReadFile(ctx, s.Store, layout.Lock)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || !bytes.Equal(content, Signature) {
		return false, err
	}
	err = s.Store.Delete(ctx, layout.LockScratch)
	return err == nil, err
}

func (l fileLock) Publish(ctx context.Context, file string, content []byte) error {
	ctx = context.WithoutCancel(ctx)
	if err := l.put(ctx, file, content); err != nil {
		stored, readErr := storage.ReadFile(ctx, l.Store, file)
		if errors.Is(readErr, fs.ErrNotExist) || readErr == nil && !bytes.Equal(stored, content) {
			return err
		}
		if readErr != nil {
			return l.unknown(file, err)
		}
	}
	// A failed sync is not tried again: the second may succeed with the data lost.
	if err := l.Store.Sync(ctx, path.Dir(file)); err != nil {
		return l.unknown(file, err)
	}
	return nil
}

// Confirm has nothing to check: an OS lock ends only with its process.
func (fileLock) Confirm(ctx context.Context) error { return ctx.Err() }

func (l fileLock) Release(ctx context.Context) {
	defer l.release()
	if err := l.Store.Delete(context.WithoutCancel(ctx), layout.Lock); err != nil {
		l.Log.Warn("the lock file is left behind; Parka's next write removes it", "error", err)
	}
}
