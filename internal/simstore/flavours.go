package simstore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"strings"
	"sync"

	"github.com/parkalake/parka/storage"
)

type disk struct{ files }

func (s disk) Sync(ctx context.Context, folders ...string) error {
	return s.process.call(ctx, Sync, strings.Join(folders, " "), func(w *World) error {
		w.sync(folders)
		return nil
	})
}

// Claim holds the file and not its name, as an OS lock does: once the file is
// deleted, another can be made and claimed in its place.
func (s disk) Claim(ctx context.Context, path string) (release func(), err error) {
	err = s.process.call(ctx, Claim, path, func(w *World) error {
		if w.files[path] == nil {
			w.put(path, nil, false)
		}
		if f := w.files[path]; w.claims[f] == nil {
			w.claims[f] = s.process
			release = sync.OnceFunc(func() { s.release(f) })
		}
		return nil
	})
	if err != nil && release != nil {
		release()
		return nil, err
	}
	return release, err
}

func (s disk) release(f *file) {
	w := s.process.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.claims[f] == s.process {
		delete(w.claims, f)
	}
}

type objects struct{ files }

func (objects) Sync(ctx context.Context, _ ...string) error { return ctx.Err() }

func (s objects) ListTree(ctx context.Context, folder, skip string) ([]storage.Entry, error) {
	var entries []storage.Entry
	err := s.process.call(ctx, List, folder, func(w *World) error {
		for _, path := range w.below(folder) {
			name, _ := cutFolder(path, folder)
			if _, skipped := cutFolder(name, skip); skip == "" || !skipped {
				entries = append(entries, w.files[path].entry(name))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (s objects) ReadVersion(ctx context.Context, path string) ([]byte, string, error) {
	var f *file
	err := s.process.call(ctx, ReadVersion, path, func(w *World) error {
		if f = w.files[path]; f == nil {
			return s.process.pathError(Open, path, fs.ErrNotExist)
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return bytes.Clone(f.content), digest(f.content), nil
}

func (s objects) Swap(ctx context.Context, path string, content []byte, version string) (string, error) {
	err := s.process.call(ctx, Swap, path, func(w *World) error {
		stored := ""
		if f := w.files[path]; f != nil {
			stored = digest(f.content)
		}
		if stored != version {
			return s.process.pathError(Swap, path, storage.ErrChanged)
		}
		w.put(path, bytes.Clone(content), false)
		return nil
	})
	if err != nil {
		return "", err
	}
	return digest(content), nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}
