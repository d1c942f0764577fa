package table

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

func inMemory[T any](t *testing.T, definition Definition) *Typed[T] {
	return must(OpenTyped[T](t.Context(), "t", Options{CreateIfAbsent: true, Definition: definition, Storage: storage.NewMemory()}))
}

func TestCounts(t *testing.T) {
	table, ctx := inMemory[item](t, Definition{}), t.Context()
	for _, step := range []struct {
		write func(context.Context, []item) (Commit, error)
		rows  string
		want  Commit
	}{
		{table.Upsert, "a@5/n b@5/n b@4/n c@5/n", Commit{Inserted: 3, Duplicates: 1}},
		{table.Upsert, "a@1/n b@6/s d@1/n", Commit{Inserted: 1, Updated: 2, Stale: 1}},
		{table.DeleteOrdered, "a@1/n c@9/n x@1/n", Commit{Deleted: 2, Stale: 1}},
		{table.DeleteKeys, "b@0/w", Commit{Deleted: 1}},
		{table.Upsert, "b@1/s", Commit{Inserted: 1}},
		{table.DeleteKeys, "x@0/n", Commit{}},
		{table.Upsert, "", Commit{}},
	} {
		got := must(step.write(ctx, items(step.rows)))
		if committed := got.Instant != ""; committed != (step.want != Commit{}) {
			t.Errorf("%q: the instant is %q", step.rows, got.Instant)
		}
		if got.Instant = ""; got != step.want {
			t.Errorf("%q: got %+v, want %+v", step.rows, got, step.want)
		}
	}
	wantContents(t, table, "a@5/n b@1/s d@1/n")
}

func TestARewriteKeepsOtherKeysOrderedDeletes(t *testing.T) {
	table, ctx := inMemory[item](t, Definition{}), t.Context()
	must(table.Upsert(ctx, items("a@5/n b@5/n")))
	must(table.DeleteOrdered(ctx, items("b@10/n")))
	must(table.DeleteKeys(ctx, items("a@0/n")))
	must(table.Upsert(ctx, items("a@3/n"))) // older than its base row, which only a rewrite gets rid of
	must(table.Upsert(ctx, items("b@7/n")))
	wantContents(t, table, "a@3/n")
}

func TestARowCanAskForItsOwnDeletion(t *testing.T) {
	type flagged struct {
		ID      string `parka:"id,key"`
		TS      int64  `parka:"ts,ordering"`
		Deleted bool   `parka:"_hoodie_is_deleted"`
	}
	table, ctx := inMemory[flagged](t, Definition{}), t.Context()
	must(table.Upsert(ctx, []flagged{{"a", 5, false}, {"b", 5, false}}))
	must(table.Upsert(ctx, []flagged{{"a", 4, true}, {"b", 6, true}, {"c", 6, true}}))
	wantSame(t, "rows", sortedTexts(table.Table.Scan(ctx, Query{Columns: []string{"id"}})), []string{`id="a"`})
}

func TestKeysThatHudiSpellsAlikeAreRefused(t *testing.T) {
	type pair struct {
		A *string `parka:"a,key"`
		B string  `parka:"b,key"`
	}
	for _, c := range [][2]pair{
		{{new("x,b:y"), "z"}, {new("x"), "y,b:z"}},
		{{nil, "z"}, {new("__null__"), "z"}},
		{{new("__empty__"), "z"}, {new(""), "z"}},
	} {
		table, ctx := inMemory[pair](t, Definition{}), t.Context()
		_, err := table.Upsert(ctx, c[:])
		wantKind(t, err, ErrBadInput, "row 2", "row 1", `column "a"`, "spells both")

		must(table.Upsert(ctx, []pair{c[0], c[0]}))
		for _, write := range []func(context.Context, []pair) (Commit, error){table.Upsert, table.Insert, table.DeleteKeys} {
			_, err = write(ctx, c[1:])
			wantKind(t, err, ErrBadInput, "row 1", "a row in the table")
		}
		if updated := must(table.Upsert(ctx, c[:1])).Updated; updated != 1 {
			t.Errorf("the key itself updates %d rows", updated)
		}
	}
}

func TestBadRowsAreNamedAndLeaveNoTable(t *testing.T) {
	good := textBatch([]string{"id", "ts", "region"}, [][]string{{"a", "1", "n"}, {"b", "1", "n"}})
	for _, c := range []struct {
		names, row    []string
		column, cause string
	}{
		{[]string{"id", "ts", "region"}, []string{null, "1", "n"}, "id", "null"},
		{[]string{"id", "ts", "region"}, []string{"", "1", "n"}, "id", "empty"},
		{[]string{"id", "ts", "region"}, []string{"c", null, "n"}, "ts", "ordering value"},
		{[]string{"id", "ts", "region"}, []string{"c", "soon", "n"}, "ts", "soon"},
		{[]string{"id", "ts", "region"}, []string{"c", "1", strings.Repeat("/", 90)}, "region", "folder name"},
		{[]string{"ts", "region"}, []string{"1", "n"}, "id", "missing"},
		{[]string{"id", "ts"}, []string{"c", "1"}, "region", "missing"},
		{[]string{"id", "ts", "region", "fare"}, []string{"c", "1", "n", "2"}, "fare", "no such column"},
	} {
		store := storage.NewMemory()
		table := must(OpenTyped[item](t.Context(), "t", Options{CreateOnWrite: true, Storage: store}))
		_, err := table.Table.Upsert(t.Context(), BatchesOf(good, textBatch(c.names, [][]string{c.row})))
		bad, ok := errors.AsType[*InputError](err)
		if !ok || bad.Row != 3 || bad.Column != c.column || !strings.Contains(bad.Cause, c.cause) || bad.Remedy == "" {
			t.Errorf("%q: got %#v", c.row, err)
		}
		wantSame(t, "files", must(store.List(t.Context(), "")), nil)
	}
}

func TestADefinitionMustAgreeWithTheTable(t *testing.T) {
	s := newSite(t, Definition{})
	s.open()
	open := func(d Definition) error {
		_, err := Open(t.Context(), "items", Options{Definition: d, Storage: s.store})
		return err
	}
	must(0, open(Definition{Key: []string{"id"}, Type: MergeOnRead, Settings: map[string]string{"hoodie.datasource.write.precombine.field": "ts"}}))
	wantKind(t, open(Definition{Key: []string{"ts"}}), ErrInvalid, `the key "id"`)
	wantKind(t, open(Definition{Type: CopyOnWrite}), ErrInvalid, "MERGE_ON_READ")
	wantKind(t, open(Definition{Index: PartitionIndex}), ErrInvalid, "global")
	wantKind(t, open(Definition{Schema: &schema.Schema{Fields: []schema.Field{{Name: "ts", Type: of(schema.Date)}}}}), ErrInvalid, "long, not date")
	wantKind(t, open(Definition{Settings: map[string]string{"hoodie.cleaner.policy": "x"}}), ErrInvalid, "hoodie.cleaner.policy")
	wantKind(t, open(Definition{Settings: map[string]string{"hoodie.metadata.enable": "true"}}), ErrInvalid, "hoodie.metadata.enable")

	_, err := Create(t.Context(), "items", Options{Storage: s.store, Definition: Definition{Key: []string{"id"}, Schema: must(s.open().Describe(t.Context())).Schema}})
	wantKind(t, err, ErrExists)
	_, err = Open(t.Context(), t.TempDir(), Options{})
	wantKind(t, err, ErrNotFound)
}

func TestTypedGet(t *testing.T) {
	type reading struct {
		At     time.Time `parka:"at,key"`
		Sensor int32     `parka:"sensor,key"`
		Site   string    `parka:"site,partition"`
	}
	table, ctx := inMemory[reading](t, Definition{Index: PartitionIndex}), t.Context()
	at := time.Date(2026, 1, 31, 12, 0, 0, 123456789, time.FixedZone("", 3600))
	must(table.Upsert(ctx, []reading{{at, 1, "n"}, {at, 2, "n"}, {at, 2, "s"}}))
	if got := must(table.Get(ctx, at, 1)); !got.At.Equal(at.Truncate(time.Microsecond)) || got.Sensor != 1 {
		t.Errorf("got %+v", got)
	}
	_, err := table.Get(ctx, at, 3)
	wantKind(t, err, ErrNotFound)
	_, err = table.Get(ctx, at, 2)
	wantKind(t, err, ErrInvalid, "several rows")
	_, err = table.Get(ctx, at)
	wantKind(t, err, ErrInvalid, "one for each column")
}

func TestAWriteReleasesTheCallersBatches(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	table := inMemory[item](t, Definition{})
	given := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.BinaryTypes.String},
		{Name: "ts", Type: arrow.PrimitiveTypes.Int16},
		{Name: "region", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}},
	}, nil)
	must(table.Table.Upsert(t.Context(), func(yield func(arrow.RecordBatch, error) bool) {
		batch, _, err := array.RecordFromJSON(allocator, given, strings.NewReader(`[{"id":"a","ts":1,"region":"n"}]`))
		yield(batch, err)
		batch.Release()
	}))
	allocator.AssertSize(t, 0)
	wantContents(t, table, "a@1/n")
}

// counting knows how many files are open, and how many have been.
type counting struct {
	storage.Storage
	open, opened *atomic.Int64
}

type countedReader struct {
	storage.Reader
	close func()
}

func (r countedReader) Close() error { r.close(); return r.Reader.Close() }

func (c counting) Open(ctx context.Context, path string) (storage.Reader, error) {
	r, err := c.Storage.Open(ctx, path)
	if err != nil || !isDataFile(path) {
		return r, err
	}
	c.open.Add(1)
	c.opened.Add(1)
	return countedReader{r, func() { c.open.Add(-1) }}, nil
}

func TestScansOpenFewFilesAndCloseThemOnce(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	for ts := range 2 {
		var rows []item
		for region := range 30 {
			rows = append(rows, item{fmt.Sprint("k", region), int64(ts), fmt.Sprint("r", region)})
		}
		must(s.open().Upsert(ctx, rows))
	}
	store := counting{s.store, new(atomic.Int64), new(atomic.Int64)}
	table := must(Open(ctx, "items", Options{Storage: store, Threads: 2}))
	for _, c := range []struct {
		query      Query
		rows, most int64
	}{{Query{Where: "region = 'r7'"}, 1, 2}, {Query{Limit: 1}, 1, 30}, {Query{}, 30, 60}} {
		store.opened.Store(0)
		if rows := int64(len(must(texts(table.Scan(ctx, c.query))))); rows != c.rows || store.opened.Load() > c.most || store.open.Load() != 0 {
			t.Errorf("%+v: %d rows from %d files, of which %d are open", c.query, rows, store.opened.Load(), store.open.Load())
		}
	}

	cancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	var last error
	for _, last = range table.Scan(cancelled, Query{}) {
		cancel()
	}
	wantKind(t, last, context.Canceled)
	if store.open.Load() != 0 {
		t.Errorf("%d files are open after a cancelled scan", store.open.Load())
	}
}

// One group of many row groups and batches takes paths that small tables never do.
func TestALargeGroup(t *testing.T) {
	type row struct {
		ID int64 `parka:"id,key"`
		TS int64 `parka:"ts,ordering"`
	}
	const total = 300_000
	for _, format := range []BaseFormat{Parquet, Lance} {
		table, ctx := inMemory[row](t, Definition{BaseFormat: format}), t.Context()
		var all, thirds []row
		for id := range int64(total) {
			if all = append(all, row{id, 1}); id%3 == 0 {
				thirds = append(thirds, row{id, 2 * (id % 2)}) // the even ones come too late
			}
		}
		must(table.Insert(ctx, all))
		must(table.Upsert(ctx, thirds))
		must(table.DeleteWhere(ctx, "id >= 200000 and id < 270000"))
		for range 2 {
			var got []int64
			for _, query := range []Query{{}, {Where: "ts = 2"}, {Where: "id < 10 and ts = 2"}, {Keys: []string{"0", "250000", "299999"}}} {
				got = append(got, must(table.Count(ctx, query)))
			}
			wantSame(t, string(format), got, []int64{230_000, 38_333, 2, 2})
			must(table.Compact(ctx, CompactOptions{}))
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	table := s.open()
	must(table.Upsert(ctx, items("a@1/n")))
	must(table.Upsert(ctx, items("a@2/n")))
	slice := must(table.Slices(ctx))[0]
	wantDamage := func(path string) {
		t.Helper()
		reopened, err := OpenTyped[item](ctx, "items", Options{Storage: s.store, clock: s.clock})
		if err == nil {
			_, err = texts(reopened.Table.Scan(ctx, Query{}))
			wantKind(t, err, ErrCorrupt, path)
			_, err = reopened.Upsert(ctx, items("a@3/n"))
		}
		wantKind(t, err, ErrCorrupt, path)
	}
	for _, path := range []string{slice.Base.Path(), slice.Logs[0].Path(), must(table.Timeline(ctx)).Commits()[1].Path(), ".hoodie/hoodie.properties"} {
		whole := must(storage.ReadFile(ctx, s.store, path))
		for _, damaged := range []string{string(whole[:len(whole)/3]), strings.Repeat("x", len(whole))} {
			s.put(path, damaged)
			wantDamage(path)
		}
		if isDataFile(path) {
			s.put(path, "")
			wantDamage(path)
			must(0, s.store.Delete(ctx, path))
			wantDamage(path)
		}
		s.put(path, string(whole))
	}
	// Once they are superseded, a cleaner may take them.
	must(table.Compact(ctx, CompactOptions{}))
	must(0, errors.Join(s.store.Delete(ctx, slice.Base.Path()), s.store.Delete(ctx, slice.Logs[0].Path())))
	wantContents(t, table, "a@2/n")

	must(0, s.store.Delete(ctx, ".hoodie/timeline"))
	_, err := table.Count(ctx, Query{})
	wantKind(t, err, ErrCorrupt, ".hoodie/timeline")
}

func TestAClosedTableRefusesCalls(t *testing.T) {
	table := inMemory[item](t, Definition{})
	must(0, table.Close())
	_, err := table.Upsert(t.Context(), items("a@1/n"))
	wantKind(t, err, ErrInvalid, "closed")
}

func TestGetTellsAValueFromARecordKey(t *testing.T) {
	type row struct {
		ID *string `parka:"id,key"`
		A  int     `parka:"a,partition"`
		B  int     `parka:"b,partition"`
	}
	table, ctx := inMemory[row](t, Definition{}), t.Context()
	must(table.Upsert(ctx, []row{{ID: new("id:7")}}))
	_, err := table.Get(ctx, "7")
	wantKind(t, err, ErrNotFound)
	if got := must(table.Get(ctx, new("id:7"))); *got.ID != "id:7" {
		t.Errorf("got %q", *got.ID)
	}
}

func TestWhatMakesADeleteOrdered(t *testing.T) {
	table, ctx := inMemory[item](t, Definition{Key: []string{"id", "region"}, Ordering: []string{"region", "ts"}}), t.Context()
	must(table.Upsert(ctx, items("a@5/n")))
	_, err := table.Table.DeleteKeys(ctx, BatchesOf(textBatch([]string{"id", "region", "TS"}, [][]string{{"a", "n", "1"}})))
	wantKind(t, err, ErrBadInput, `"TS"`)
	must(table.DeleteOrdered(ctx, items("a@1/n")))
	wantContents(t, table, "a@5/n")
	must(table.DeleteKeys(ctx, items("a@1/n")))
	wantContents(t, table, "")
}

// caseBlind lists a partition under the spelling that it had first, as macOS does.
type caseBlind struct{ hooked }

func (c caseBlind) Create(ctx context.Context, path string, options storage.CreateOptions) (storage.Writer, error) {
	return c.hooked.Create(ctx, strings.Replace(path, "region=N", "region=n", 1), options)
}

func TestPartitionsThatTheFileSystemConfusesAreRefused(t *testing.T) {
	s := newSite(t, Definition{})
	table := s.openThrough(caseBlind{hooked{s.store, func(_, _ string, call func() error) error { return call() }}})
	must(table.Upsert(t.Context(), items("a@1/n")))
	_, err := table.Upsert(t.Context(), items("b@1/N"))
	wantKind(t, err, ErrBadInput, "region=N", "case")
	wantContents(t, table, "a@1/n")
}
