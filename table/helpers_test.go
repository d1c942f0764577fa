package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantKind(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want one of kind %q", err, kind)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q does not mention %q", err, part)
		}
	}
}

func wantSame[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %d, want %d; from number %d on:\n got %v\nwant %v",
			what, len(got), len(want), same+1, got[same:min(len(got), same+3)], want[same:min(len(want), same+3)])
	}
}

// texts returns a stream's rows in their own order.
func texts(rows Batches) ([]string, error) {
	var all []string
	for batch, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, testrows.Rows(batch)...)
	}
	return all, nil
}

func sortedTexts(rows Batches) []string { return slices.Sorted(slices.Values(must(texts(rows)))) }

// fakeClock moves only when it is slept on.
type fakeClock struct {
	mu  sync.Mutex
	now time.Time
}

func newClock() *fakeClock { return &fakeClock{now: time.Now()} }

func (c *fakeClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Sleep takes a little real time over a long wait, or a write would use up
// the lock's timeout before upkeep in the background could release it.
func (c *fakeClock) Sleep(ctx context.Context, d time.Duration) error {
	if d >= 10*time.Millisecond {
		time.Sleep(min(d/100, 2*time.Millisecond))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	return ctx.Err()
}

type item struct {
	ID     string `parka:"id,key"`
	TS     int64  `parka:"ts,ordering"`
	Region string `parka:"region,partition"`
}

// items reads rows written as "id@ts/region".
func items(text string) []item {
	var rows []item
	for _, word := range strings.Fields(strings.NewReplacer("@", ",", "/", ",").Replace(text)) {
		var row item
		must(fmt.Sscan(strings.ReplaceAll(word, ",", " "), &row.ID, &row.TS, &row.Region))
		rows = append(rows, row)
	}
	return rows
}

func contents(t *testing.T, table *Typed[item]) string {
	t.Helper()
	var words []string
	for row, err := range table.Scan(t.Context(), Query{}) {
		if err != nil {
			t.Fatal(err)
		}
		words = append(words, fmt.Sprintf("%s@%d/%s", row.ID, row.TS, row.Region))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func wantContents(t *testing.T, table *Typed[item], want string) {
	t.Helper()
	if got := contents(t, table); got != want {
		t.Fatalf("the table holds %q, want %q", got, want)
	}
}

// site is one table in memory, which several writers can open.
type site struct {
	t          *testing.T
	store      storage.Storage
	clock      *fakeClock
	definition Definition
}

func newSite(t *testing.T, definition Definition) *site {
	return &site{t: t, store: storage.NewMemory(), clock: newClock(), definition: definition}
}

func (s *site) open() *Typed[item] { return s.openThrough(s.store) }

func (s *site) openThrough(store storage.Storage) *Typed[item] {
	options := Options{CreateIfAbsent: true, Definition: s.definition, Storage: store, clock: s.clock}
	return must(OpenTyped[item](s.t.Context(), "items", options))
}

// wantTidy checks that nothing is pending, and that no failed write has left a file.
func (s *site) wantTidy() {
	s.t.Helper()
	ctx := s.t.Context()
	line := must(s.open().Timeline(ctx))
	if pending := line.Pending(); len(pending) > 0 {
		s.t.Fatalf("pending instants: %v", pending)
	}
	for _, file := range must(filegroup.List(ctx, s.store)) {
		if _, listed := line.Find(file.Instant); !listed {
			s.t.Fatalf("%s belongs to no commit", file.Path())
		}
	}
	for _, folder := range []string{".hoodie/.temp", ".hoodie/.heartbeat", ".hoodie/.parka", ".hoodie"} {
		for _, entry := range must(s.store.List(ctx, folder)) {
			if entry.Name[0] == '2' || folder == ".hoodie" && entry.Name == "lock" {
				s.t.Fatalf("%s/%s is left behind", folder, entry.Name)
			}
		}
	}
}

// hooked passes each storage call through a function, which may fail it, or do
// something else first.
type hooked struct {
	storage.Storage
	around func(op, path string, call func() error) error
}

func (h hooked) Open(ctx context.Context, path string) (r storage.Reader, err error) {
	err = h.around("open", path, func() (err error) { r, err = h.Storage.Open(ctx, path); return err })
	return r, err
}

func (h hooked) List(ctx context.Context, folder string) (entries []storage.Entry, err error) {
	err = h.around("list", folder, func() (err error) { entries, err = h.Storage.List(ctx, folder); return err })
	return entries, err
}

func (h hooked) Delete(ctx context.Context, path string) error {
	return h.around("delete", path, func() error { return h.Storage.Delete(ctx, path) })
}

func (h hooked) Sync(ctx context.Context, folders ...string) error {
	return h.around("sync", strings.Join(folders, " "), func() error { return h.Storage.Sync(ctx, folders...) })
}

func (h hooked) Claim(ctx context.Context, path string) (release func(), err error) {
	err = h.around("claim", path, func() (err error) { release, err = h.Storage.(storage.Claimer).Claim(ctx, path); return err })
	if err != nil && release != nil {
		release()
		return nil, err
	}
	return release, err
}

func (h hooked) Create(ctx context.Context, path string, options storage.CreateOptions) (storage.Writer, error) {
	w, err := h.Storage.Create(ctx, path, options)
	return hookedWriter{w, func() error { return h.around("commit", path, w.Commit) }}, err
}

type hookedWriter struct {
	storage.Writer
	commit func() error
}

func (w hookedWriter) Commit() error { return w.commit() }

func isDataFile(path string) bool {
	_, ok := filegroup.ParseFile("", path[strings.LastIndexByte(path, '/')+1:])
	return ok && !strings.HasPrefix(path, ".hoodie")
}

// meanwhile returns a writer that runs other, once, just before its first data file appears.
func (s *site) meanwhile(other func()) *Typed[item] {
	var once sync.Once
	return s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		if op == "commit" && isDataFile(path) {
			once.Do(other)
		}
		return call()
	}})
}
