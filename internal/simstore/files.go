package simstore

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/storage"
)

// files is what a disk and an object store have in common.
type files struct{ process *Process }

func (s files) Location(path string) string { return s.process.location(path) }

// lasting returns the context that bounds the use of an open file.
func (s files) lasting(ctx context.Context) context.Context {
	if s.process.world.isDisk {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

func (s files) Open(ctx context.Context, path string) (storage.Reader, error) {
	r := &reader{ctx: s.lasting(ctx), process: s.process, path: path}
	err := s.process.call(ctx, Open, path, func(w *World) error {
		if r.file = w.files[path]; r.file == nil {
			return s.process.pathError(Open, path, fs.ErrNotExist)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	ctx     context.Context
	process *Process
	path    string
	file    *file
}

func (r *reader) Size() int64  { return int64(len(r.file.content)) }
func (r *reader) Close() error { return nil }

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	err := r.process.call(r.ctx, Read, r.path, func(w *World) error {
		switch stored := w.files[r.path]; {
		case w.isDisk || stored == r.file:
		case stored == nil:
			return r.process.pathError(Read, r.path, fs.ErrNotExist)
		case !bytes.Equal(stored.content, r.file.content) && len(r.file.content) > readWithOpen:
			return r.process.pathError(Read, r.path, storage.ErrChanged)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(r.file.content).ReadAt(p, offset)
}

// readWithOpen is the size of the files that S3's storage fetches whole when it
// opens them. Deleting one fails its reads all the same, so that small tables show
// what large ones meet.
const readWithOpen = 256 << 10

func (s files) Create(ctx context.Context, path string, options storage.CreateOptions) (storage.Writer, error) {
	draft := &writer{ctx: s.lasting(ctx), process: s.process, path: path, options: options, scratch: cmp.Or(options.Scratch, folderOf(path))}
	err := s.process.call(ctx, Create, path, func(w *World) error {
		if w.isDisk {
			w.drafts[draft] = true
		}
		return nil
	})
	if err != nil {
		draft.Abort()
		return nil, err
	}
	return draft, nil
}

type writer struct {
	ctx           context.Context
	process       *Process
	path, scratch string
	options       storage.CreateOptions
	content       []byte
}

func (d *writer) Write(p []byte) (int, error) {
	err := d.process.call(d.ctx, Write, d.path, func(*World) error {
		d.content = append(d.content, p...)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (d *writer) Commit() error {
	defer d.Abort()
	return d.process.call(d.ctx, Commit, d.path, func(w *World) error {
		if w.isDisk && !w.drafts[d] {
			return d.process.pathError(Commit, d.path, fs.ErrNotExist) // deleted with its scratch folder
		}
		delete(w.drafts, d)
		if d.options.IfAbsent && w.files[d.path] != nil {
			return d.process.pathError(Commit, d.path, fs.ErrExist)
		}
		w.put(d.path, d.content, d.options.Transient)
		return nil
	})
}

func (d *writer) Abort() {
	w := d.process.world
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.drafts, d)
}

func (s files) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	var entries []storage.Entry
	err := s.process.call(ctx, List, folder, func(w *World) error {
		for path, f := range w.files {
			rest, inside := cutFolder(path, folder)
			if !inside {
				continue
			}
			name, _, deeper := strings.Cut(rest, "/")
			if entry := (storage.Entry{Name: name, IsFolder: true}); !deeper {
				entries = append(entries, f.entry(name))
			} else if !slices.Contains(entries, entry) {
				entries = append(entries, entry)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

func (f *file) entry(name string) storage.Entry {
	return storage.Entry{Name: name, Size: int64(len(f.content)), Modified: f.modified}
}

func (s files) Delete(ctx context.Context, path string) error {
	var inside []string
	err := s.process.call(ctx, Delete, path, func(w *World) error {
		if path == "" {
			return s.process.pathError(Delete, path, fs.ErrInvalid)
		}
		w.change(path, nil, folderOf(path))
		inside = w.below(path)
		maps.DeleteFunc(w.drafts, func(draft *writer, _ bool) bool {
			_, within := cutFolder(draft.scratch, path)
			return within || draft.scratch == path
		})
		return nil
	})
	for i := 0; i < len(inside) && err == nil; i++ {
		err = s.process.call(ctx, Delete, inside[i], func(w *World) error {
			w.change(inside[i], nil, folderOf(path))
			return nil
		})
	}
	return err
}
