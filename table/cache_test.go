package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

func numberedItem(number int, ts int64) item {
	return item{ID: uuid.UUID(xxh3.HashString128(strconv.Itoa(number)).Bytes()).String(), TS: ts, Region: strconv.Itoa(number % 8)}
}

func numberedItems(from, to int, ts int64) (rows []item) {
	for number := from; number < to; number++ {
		rows = append(rows, numberedItem(number, ts))
	}
	return rows
}

func runsIn(dir string) []string {
	return must(filepath.Glob(filepath.Join(dir, "index", "*", "*.sst")))
}

func TestTheIndexIsKeptWhereItPays(t *testing.T) {
	ctx, dir, store := t.Context(), t.TempDir(), storage.NewMemory()
	var opened atomic.Int64
	counting := hooked{store, func(op, path string, call func() error) error {
		if op == "open" && isDataFile(path) {
			opened.Add(1)
		}
		return call()
	}}
	table := must(OpenTyped[item](ctx, "items", Options{CreateIfAbsent: true, NoMaintain: true, Storage: counting, CacheDir: dir}))
	const rows = 60_000
	must(table.Upsert(ctx, numberedItems(0, 10, 1)))
	must(table.Upsert(ctx, numberedItems(0, 10, 2)))
	must(table.Upsert(ctx, numberedItems(10, rows, 1)))
	must(table.Upsert(ctx, numberedItems(0, rows/3, 3)))
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Fatal("a small table, a load or a large write has made an index")
	}
	must(table.Upsert(ctx, numberedItems(0, 1, 4)))
	opened.Store(0)
	if done := must(table.Upsert(ctx, numberedItems(1, 9, 2))); done.Stale != 8 || opened.Load() != 1 {
		t.Errorf("an upsert gave %+v and opened %d files, want only the last log opened", done, opened.Load())
	}
	opened.Store(0)
	if want := numberedItem(rows-1, 1); must(table.Get(ctx, want.ID)) != want || opened.Load() != 1 {
		t.Errorf("Get opened %d files, want the row from one", opened.Load())
	}
	must(table.Purge(ctx, PurgeOptions{Where: "ts = 4", DryRun: true}))
	before := runsIn(dir)
	must(table.Purge(ctx, PurgeOptions{Where: "ts = 4"}))
	if after := runsIn(dir); len(before) == 0 || len(after) > 0 {
		t.Errorf("the runs are %v before a purge and %v after", before, after)
	}
}

func TestWhereTheIndexIsKept(t *testing.T) {
	home, named := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	for _, c := range []struct {
		options        Options
		variable, want string
	}{
		{want: filepath.Join(must(os.UserCacheDir()), "parka")},
		{variable: named, want: named},
		{variable: NoCache},
		{options: Options{CacheDir: named}, variable: home, want: named},
		{options: Options{CacheDir: NoCache}, variable: home},
		{options: Options{Storage: storage.NewMemory()}, variable: home},
	} {
		t.Setenv("PARKA_CACHE_DIR", c.variable)
		if cache := must(c.options.env(home)).Cache; (cache == nil) != (c.want == "") || cache != nil && cache.Dir != c.want {
			t.Errorf("%+v: got %+v", c, cache)
		}
	}
	must(0, os.Symlink(named, filepath.Join(home, "link")))
	if a, b := must(Options{}.env(home+"/link/new")).Cache, must(Options{}.env(named+"/new")).Cache; a.Folder() != b.Folder() {
		t.Error("a table has another index by the name of a link")
	}
}

// With the same clock and randomness, the second table's files have the names and sizes of the first's.
func TestATableMadeAnewIsNotTakenForTheOld(t *testing.T) {
	ctx, folder, now := t.Context(), t.TempDir(), time.Now()
	cache := &keycache.Cache{Dir: t.TempDir(), Always: true}
	var files [2][]string
	for i, key := range []string{"a", "b"} {
		must(0, os.RemoveAll(folder))
		options := Options{CreateIfAbsent: true, cache: cache, clock: &fakeClock{now: now}, random: rand.NewChaCha8([32]byte{})}
		table := must(OpenTyped[item](ctx, folder, options))
		must(table.Upsert(ctx, items(key+"@1/n")))
		for _, file := range must(must(table.snapshot(ctx)).Files(ctx)) {
			files[i] = append(files[i], fmt.Sprint(file.Path(), file.Size))
		}
		must(table.Upsert(ctx, items(key+"@2/n")))
		wantContents(t, table, key+"@2/n")
		must(0, table.Close())
	}
	wantSame(t, "the first files", files[1], files[0])
}

func TestAnIndexThatCannotBeWrittenFailsNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(file, nil, 0o600))
	options := Options{CreateIfAbsent: true, Storage: storage.NewMemory(), cache: &keycache.Cache{Dir: file, Always: true}}
	table := must(OpenTyped[item](t.Context(), "items", options))
	must(table.Upsert(t.Context(), items("a@1/n b@1/n")))
	must(table.Upsert(t.Context(), items("a@2/n")))
	must(table.Purge(t.Context(), PurgeOptions{Where: "id = 'b'"}))
	wantContents(t, table, "a@2/n")
}

func TestTheIndexFindsTheRowsOfSparksTables(t *testing.T) {
	cache := &keycache.Cache{Dir: t.TempDir(), Always: true}
	sparkTables(t, func(t *testing.T, name string, s sparkTable) {
		ctx := t.Context()
		plain, cached := must(Open(ctx, name, Options{Storage: s.store})), must(Open(ctx, name, Options{Storage: s.store, cache: cache}))
		var keys []string
		for batch, err := range plain.Scan(ctx, Query{Columns: []string{schema.RecordKey}}) {
			for row := 0; row < int(must(batch, err).NumRows()); row += 2 {
				keys = append(keys, batch.Column(0).ValueStr(row))
			}
		}
		want := sortedTexts(plain.Get(ctx, keys...))
		for range 2 {
			wantSame(t, "rows", sortedTexts(cached.Get(ctx, keys...)), want)
		}
	})
	if answered := cache.Answered.Load(); answered < 50 {
		t.Errorf("the index answered for only %d files", answered)
	}
}

// BenchmarkGet holds Get of one key among five million against reading all the keys.
func BenchmarkGet(b *testing.B) {
	const rows = 5_000_000
	ctx := b.Context()
	table := must(OpenTyped[item](ctx, b.TempDir(), Options{CreateIfAbsent: true, CacheDir: b.TempDir()}))
	defer table.Close()
	must(table.Insert(ctx, numberedItems(0, rows, 1)))
	get := func(number int) {
		if got := must(table.Get(ctx, numberedItem(number, 0).ID)); got != numberedItem(number, 1) {
			b.Fatalf("row %d is %v", number, got)
		}
	}
	for number := range 4 { // the index is built a share at a time
		get(number)
	}
	var scans []time.Duration
	for range 5 {
		scans = append(scans, timeKeyScan(ctx, table.Table))
	}
	for b.Loop() {
		get(rand.IntN(rows))
	}
	scan := slices.Min(scans)
	b.ReportMetric(float64(scan), "ns/keyscan")
	b.ReportMetric(float64(scan)*float64(b.N)/float64(b.Elapsed()), "gets/keyscan")
}

func timeKeyScan(ctx context.Context, table *Table) time.Duration {
	began := time.Now()
	for batch, err := range table.Scan(ctx, Query{Columns: []string{schema.RecordKey}}) {
		must(batch, err)
	}
	return time.Since(began)
}
