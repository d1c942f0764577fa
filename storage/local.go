package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/parkalake/parka/internal/errs"
)

// Permissions are left to the umask, so that a group can share a table.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

type local struct {
	root string
}

// NewLocal returns the storage in a local folder, which need not exist yet.
// It is a [Claimer].
func NewLocal(folder string) (Storage, error) {
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, errs.New(errs.ErrInvalid, "%s is a file; give a folder", folder)
	}
	return &local{root: root}, nil
}

func (l *local) Location(path string) string {
	return filepath.Join(l.root, filepath.FromSlash(path))
}

// resolve keeps every operation inside the root, whatever stored metadata names.
func (l *local) resolve(ctx context.Context, path string) (string, error) {
	if path != "" && !filepath.IsLocal(filepath.FromSlash(path)) {
		return "", fmt.Errorf("path %q lies outside %s: %w", path, l.root, fs.ErrInvalid)
	}
	return l.Location(path), ctx.Err()
}

type localReader struct {
	*os.File
	size int64
}

func (r localReader) Size() int64 { return r.size }

func (l *local) Open(ctx context.Context, path string) (Reader, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if errors.Is(err, syscall.ENOTDIR) {
		err = &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localReader{File: file, size: info.Size()}, nil
}

func (l *local) Create(ctx context.Context, path string, options CreateOptions) (Writer, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	scratch := filepath.Dir(name)
	if options.Scratch != "" {
		if scratch, err = l.resolve(ctx, options.Scratch); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(scratch, folderMode); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(scratch, "."+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return nil, err
	}
	return &localWriter{file: file, name: name, options: options}, nil
}

type localWriter struct {
	file    *os.File
	name    string
	options CreateOptions
	// size is what has been written, and started what the disk has been told of.
	size, started int64
	done          bool
}

const writebackStep = 4 << 20

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.size += int64(n); w.size-w.started >= writebackStep && !w.options.Transient {
		end := w.size / writebackStep * writebackStep // the page that is still being filled stays out
		startWriteback(w.file, w.started, end-w.started)
		w.started = end
	}
	return n, err
}

func (w *localWriter) Commit() error {
	defer w.Abort()
	if w.size > 0 && !w.options.Transient {
		if err := w.file.Sync(); err != nil {
			return err
		}
	}
	if err := errors.Join(w.file.Close(), os.MkdirAll(filepath.Dir(w.name), folderMode)); err != nil {
		return err
	}
	if w.options.IfAbsent {
		return os.Link(w.file.Name(), w.name)
	}
	// Hadoop refuses a file that disagrees with the checksum that it keeps beside it.
	if err := os.RemoveAll(checksumOf(w.name)); err != nil {
		return err
	}
	return os.Rename(w.file.Name(), w.name)
}

func (w *localWriter) Abort() {
	if !w.done {
		w.done = true
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}

func checksumOf(name string) string {
	return filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".crc")
}

func (l *local) List(ctx context.Context, folder string) ([]Entry, error) {
	name, err := l.resolve(ctx, folder)
	if err != nil {
		return nil, err
	}
	found, err := os.ReadDir(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		info, err := os.Stat(filepath.Join(name, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted since the folder was read
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{Name: entry.Name(), IsFolder: info.IsDir(), Size: info.Size(), Modified: info.ModTime()})
	}
	return entries, nil
}

func (l *local) Delete(ctx context.Context, path string) error {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return err
	}
	if path == "" {
		return fmt.Errorf("will not delete all of %s: %w", l.root, fs.ErrInvalid)
	}
	removeFolders(name)
	return errors.Join(os.RemoveAll(checksumOf(name)), os.RemoveAll(name))
}

// removeFolders removes those in a folder side by side, since each may wait for the
// disk to free its block. What it leaves, its caller meets again and reports.
func removeFolders(name string) {
	if info, err := os.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(name)
	var group errgroup.Group
	group.SetLimit(syncsAtOnce)
	for _, entry := range entries {
		if entry.IsDir() {
			group.Go(func() error { return os.RemoveAll(filepath.Join(name, entry.Name())) })
		}
	}
	_ = group.Wait()
}

// syncsAtOnce lets the file system fold many syncs into one journal commit.
const syncsAtOnce = 32

// Sync also syncs the folders above, since any of them may be new.
func (l *local) Sync(ctx context.Context, folders ...string) error {
	if runtime.GOOS == "windows" {
		return ctx.Err() // Windows cannot sync a folder; NTFS journals its entries.
	}
	above := filepath.Dir(l.root)
	names := map[string]bool{above: true}
	for _, folder := range folders {
		name, err := l.resolve(ctx, folder)
		if err != nil {
			return err
		}
		for ; !names[name]; name = filepath.Dir(name) {
			names[name] = true
		}
	}
	var group errgroup.Group
	group.SetLimit(syncsAtOnce)
	for name := range names {
		group.Go(func() error {
			folder, err := os.Open(name)
			if errors.Is(err, fs.ErrNotExist) || name == above && errors.Is(err, fs.ErrPermission) {
				return nil
			}
			if err != nil {
				return err
			}
			defer folder.Close()
			return folder.Sync()
		})
	}
	return group.Wait()
}

func (l *local) Claim(ctx context.Context, path string) (func(), error) {
	for {
		name, err := l.resolve(ctx, path)
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(filepath.Dir(name), folderMode); err != nil {
			return nil, err
		}
		lock := flock.New(name, flock.SetPermissions(fileMode))
		if held, err := lock.TryLock(); !held {
			return nil, err
		}
		release := func() { _ = lock.Unlock() }
		// The last holder may have deleted the file between our open and our lock.
		opened, openedErr := lock.Stat()
		named, namedErr := os.Stat(name)
		if err = errors.Join(openedErr, namedErr); err == nil && os.SameFile(opened, named) {
			return release, nil
		}
		release()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}
