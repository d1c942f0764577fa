package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

type row struct {
	ID   int    `parka:"id,key"`
	City string `parka:"city,partition"`
}

type widerRow struct {
	ID   int      `parka:"id,key"`
	City string   `parka:"city,partition"`
	Tip  *float64 `parka:"tip"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type lake struct {
	*memory
	t       *testing.T
	options table.Options
}

func newLake(t *testing.T, kind table.Type, version string) *lake {
	l := &lake{memory: newMemory(), t: t}
	l.options = table.Options{
		CreateIfAbsent: true, Storage: storage.NewMemory(), NoMaintain: true,
		Definition:  table.Definition{Type: kind, Settings: map[string]string{"parka.catalog": "glue://lake", "hoodie.table.version": version}},
		AfterCommit: catalog.Hook(func(context.Context, string) (catalog.Catalog, error) { return l.memory, nil }),
	}
	return l
}

// with returns once the hook has run.
func with[T, R any](l *lake, work func(*table.Typed[T]) (R, error)) R {
	t := must(table.OpenTyped[T](l.t.Context(), "trips", l.options))
	defer t.Close()
	return must(work(t))
}

func upsert[T any](l *lake, rows ...T) string {
	return with(l, func(t *table.Typed[T]) (table.Commit, error) { return t.Upsert(l.t.Context(), rows) }).Instant
}

func (l *lake) overwrite(rows ...row) {
	with(l, func(t *table.Typed[row]) (table.Commit, error) {
		return t.Overwrite(l.t.Context(), rows, table.OverwriteOptions{All: true})
	})
}

func (l *lake) syncTo(to *memory, options catalog.Options) error {
	t := must(table.Open(l.t.Context(), "trips", l.options))
	defer t.Close()
	_, err := catalog.Sync(l.t.Context(), t, to, options)
	return err
}

// wantCurrent holds the catalog against a first sync, and its partitions against the table's.
func (l *lake) wantCurrent() {
	l.t.Helper()
	fresh := newMemory()
	if err := l.syncTo(fresh, catalog.Options{}); err != nil || !reflect.DeepEqual(l.entries, fresh.entries) || !reflect.DeepEqual(l.partitions, fresh.partitions) {
		l.t.Fatalf("%v: the catalog has\n%v\n%v\nwant\n%v\n%v", err, l.entries, l.partitions, fresh.entries, fresh.partitions)
	}
	var want []string
	for _, slice := range must(must(table.Open(l.t.Context(), "trips", l.options)).Slices(l.t.Context())) {
		want = append(want, strings.TrimPrefix(slice.Partition, "city="))
	}
	if got := slices.Sorted(maps.Keys(l.partitions["trips"])); !slices.Equal(got, slices.Compact(want)) {
		l.t.Fatalf("partitions %v, want %v", got, want)
	}
}

func (l *lake) randomCommit(rng *rand.Rand, last string) string {
	ctx, some := l.t.Context(), row{rng.IntN(12), fmt.Sprint("c", rng.IntN(8))}
	switch choice := rng.IntN(12); {
	case choice == 0:
		l.overwrite(some)
	case choice == 1:
		return upsert(l, widerRow{ID: some.ID, City: some.City})
	case choice == 2 && last != "":
		with(l, func(t *table.Typed[row]) (table.Undoing, error) { return t.Rollback(ctx, last, table.UndoOptions{}) })
	case choice == 3:
		with(l, func(t *table.Typed[row]) (table.Clustering, error) { return t.Cluster(ctx, table.ClusterOptions{}) })
	case choice == 4:
		with(l, func(t *table.Typed[row]) (table.Compaction, error) { return t.Compact(ctx, table.CompactOptions{}) })
	case choice == 5:
		with(l, func(t *table.Typed[row]) (table.Commit, error) { return t.DeleteWhere(ctx, "city = ?", some.City) })
	default:
		return upsert(l, some)
	}
	return ""
}

func TestTheHookCatchesUpWhicheverCallFailed(t *testing.T) {
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 9))
		l := newLake(t, []table.Type{table.MergeOnRead, table.CopyOnWrite}[seed%2], []string{"9", "6"}[seed/2])
		last, behind := upsert(l, row{0, "c0"}), false
		for range 40 {
			if l.meanwhile = nil; rng.IntN(3) == 0 {
				failing := l.changes + 1 + rng.IntN(4)
				l.meanwhile, behind = func() error { return map[bool]error{true: errDown}[l.changes >= failing] }, true
				l.randomCommit(rng, "")
				last = ""
				continue
			}
			if last = l.randomCommit(rng, last); behind {
				with(l, func(t *table.Typed[row]) (table.Maintenance, error) {
					return t.Maintain(l.t.Context(), table.MaintainOptions{})
				})
				last, behind = "", false
			}
			l.wantCurrent()
		}
	}
}

func TestWhatPointsElsewhereIsLeftAlone(t *testing.T) {
	l := newLake(t, table.MergeOnRead, "9")
	l.entries["trips"] = catalog.Entry{Name: "trips", Storage: catalog.Storage{Location: "s3://other/trips"}}
	upsert(l, row{1, "a"})
	if err := l.syncTo(l.memory, catalog.Options{}); !errors.Is(err, table.ErrExists) || l.changes > 0 {
		t.Fatalf("%d changes, %v", l.changes, err)
	}
	if err := l.syncTo(l.memory, catalog.Options{Name: "Rides"}); err != nil || len(l.partitions["rides_ro"]) != 1 {
		t.Fatal(err, l.partitions)
	}
	for _, city := range []string{"b", "old"} {
		l.partitions["rides"][city] = catalog.Partition{Values: []string{city}, Storage: catalog.Storage{Location: "s3://other/" + city}}
	}
	upsert(l, row{2, "b"}, row{3, "c"})
	err := l.syncTo(l.memory, catalog.Options{Name: "rides"})
	if got := l.partitions["rides"]; !errors.Is(err, table.ErrExists) || len(got) != 4 || got["b"].Location != "s3://other/b" {
		t.Error(err, got)
	}
}

func TestASlowSyncDoesNotUndoALaterOne(t *testing.T) {
	for name, later := range map[string]func(*lake){
		"a partition that returns": func(l *lake) { upsert(l, row{1, "a"}) },
		"a new column":             func(l *lake) { upsert(l, widerRow{ID: 2, City: "b"}) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, table.CopyOnWrite, "9")
			upsert(l, row{1, "a"}, row{2, "b"})
			l.meanwhile = func() error {
				l.meanwhile = nil
				later(l)
				if name == "a partition that returns" { // the other writer saw it there, and sent nothing
					l.partitions["trips"]["a"] = catalog.Partition{Values: []string{"a"}}
				}
				return nil
			}
			l.overwrite(row{2, "b"})
			l.wantCurrent()
		})
	}
}

// gated calls a function before the first data file is made.
type gated struct {
	storage.Storage
	first func()
}

func (g gated) Create(ctx context.Context, path string, options storage.CreateOptions) (storage.Writer, error) {
	if strings.HasSuffix(path, ".parquet") {
		g.first()
	}
	return g.Storage.Create(ctx, path, options)
}

func TestAWriteThatCompletesLateIsNotMissed(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		l := newLake(t, table.CopyOnWrite, version)
		l.options.Storage = must(storage.NewLocal(t.TempDir()))
		upsert(l, row{1, "a"})
		upsert(l, row{1, "a"})
		slow := *l
		slow.options.Storage = struct {
			gated
			storage.Claimer
		}{gated{l.options.Storage, sync.OnceFunc(func() { upsert(l, row{2, "quick"}) })}, l.options.Storage.(storage.Claimer)}
		upsert(&slow, row{3, "slow"})
		l.wantCurrent()
	}
}

func TestALongSchemaIsCutAndOthersParametersStay(t *testing.T) {
	columns := &schema.Schema{}
	for i := range 100 {
		columns.Fields = append(columns.Fields, schema.Field{Name: fmt.Sprint("At", i), Type: schema.Type{Kind: schema.Timestamp}})
	}
	wide := must(table.Create(t.Context(), "my-Table", table.Options{Storage: storage.NewMemory(), Definition: table.Definition{Schema: columns, Key: []string{"At0"}}}))
	defer wide.Close()
	to := newMemory()
	must(catalog.Sync(t.Context(), wide, to, catalog.Options{}))
	entry := to.entries["my_table"]
	if p := entry.Parameters; p["spark.sql.sources.schema.numParts"] != "2" || len(p["spark.sql.sources.schema.part.0"]) != 4000 || entry.Columns[5] != (catalog.Column{Name: "at0", Type: "bigint"}) {
		t.Fatal(entry)
	}
	entry.Parameters["owner.team"], entry.Parameters["spark.sql.sources.schema.part.2"] = "maps", "stale"
	must(catalog.Sync(t.Context(), wide, to, catalog.Options{Timestamps: true}))
	must(catalog.Sync(t.Context(), wide, to, catalog.Options{}))
	if entry = to.entries["my_table"]; entry.Parameters["owner.team"] != "maps" || entry.Parameters["spark.sql.sources.schema.part.2"] != "" || entry.Columns[5].Type != "timestamp" {
		t.Error(entry)
	}
}

func TestWritesDoNotWaitForTheHookButCloseDoes(t *testing.T) {
	var calls, rows int64
	began, release := make(chan struct{}, 9), make(chan struct{})
	l := newLake(t, table.MergeOnRead, "9")
	l.options.AfterCommit = func(ctx context.Context, trips *table.Table, _ map[string]string) (err error) {
		began <- struct{}{}
		<-release
		calls++
		rows, err = trips.Count(ctx, table.Query{})
		return err
	}
	with(l, func(trips *table.Typed[row]) (commit table.Commit, err error) {
		defer close(release)
		<-began // for the table's creation
		for id := 0; id < 3 && err == nil; id++ {
			commit, err = trips.Upsert(t.Context(), []row{{id, "a"}})
		}
		return commit, err
	})
	if calls != 2 || rows != 3 {
		t.Errorf("%d calls, of which the last saw %d rows", calls, rows)
	}
}
