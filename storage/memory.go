package storage

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

type memory struct {
	mu     sync.Mutex
	files  map[string]memoryFile
	claims map[string]bool
}

type memoryFile struct {
	content  []byte
	modified time.Time
}

// NewMemory returns empty storage that lasts as long as the process, for tests.
// It is a [Claimer].
func NewMemory() Storage {
	return &memory{files: map[string]memoryFile{}, claims: map[string]bool{}}
}

func (m *memory) Location(path string) string { return "memory:/" + path }

type memoryReader struct{ *bytes.Reader }

func (memoryReader) Close() error { return nil }

func (m *memory) Open(ctx context.Context, path string) (Reader, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, ok := m.files[path]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: m.Location(path), Err: fs.ErrNotExist}
	}
	return memoryReader{bytes.NewReader(file.content)}, nil
}

type memoryWriter struct {
	bytes.Buffer
	store    *memory
	path     string
	ifAbsent bool
}

func (m *memory) Create(ctx context.Context, path string, options CreateOptions) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &memoryWriter{store: m, path: path, ifAbsent: options.IfAbsent}, nil
}

func (w *memoryWriter) Commit() error {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	if _, exists := w.store.files[w.path]; exists && w.ifAbsent {
		return &fs.PathError{Op: "create", Path: w.store.Location(w.path), Err: fs.ErrExist}
	}
	w.store.files[w.path] = memoryFile{content: w.Bytes(), modified: time.Now()}
	return nil
}

func (w *memoryWriter) Abort() {}

func (m *memory) List(ctx context.Context, folder string) ([]Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if folder != "" {
		folder += "/"
	}
	entries := map[string]Entry{}
	for path, file := range m.files {
		if rest, inside := strings.CutPrefix(path, folder); inside {
			if name, _, deeper := strings.Cut(rest, "/"); deeper {
				entries[name] = Entry{Name: name, IsFolder: true}
			} else {
				entries[name] = Entry{Name: name, Size: int64(len(file.content)), Modified: file.modified}
			}
		}
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) }), ctx.Err()
}

func (m *memory) Delete(ctx context.Context, path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if path == "" {
		return &fs.PathError{Op: "delete", Path: m.Location(path), Err: fs.ErrInvalid}
	}
	folder := path + "/"
	maps.DeleteFunc(m.files, func(name string, _ memoryFile) bool { return name == path || strings.HasPrefix(name, folder) })
	return nil
}

func (m *memory) Sync(ctx context.Context, _ ...string) error { return ctx.Err() }

func (m *memory) Claim(ctx context.Context, path string) (func(), error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := ctx.Err(); err != nil || m.claims[path] {
		return nil, err
	}
	m.claims[path] = true
	if _, exists := m.files[path]; !exists {
		m.files[path] = memoryFile{modified: time.Now()}
	}
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.claims, path)
	}), nil
}
