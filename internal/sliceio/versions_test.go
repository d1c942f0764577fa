package sliceio_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func randomBlock(random *rand.Rand, instant int) []byte {
	now, earlier, key := fmt.Sprint(instant), fmt.Sprint(instant-1-random.IntN(2)), string(rune('a'+random.IntN(4)))
	rows := fmt.Sprintf("%s,%d,0,0 c,%d,0,0", key, 1+random.IntN(9), 1+random.IntN(9))
	switch choice := random.IntN(14); {
	case choice < 7:
		return sliceio.Data(now, rows)
	case choice < 10:
		return sliceio.Deleted(now, key, 1+random.Int64N(9))
	case choice < 12:
		return sliceio.Deleted(now, key)
	case choice < 13:
		return sliceio.Rollback(earlier)
	default:
		return sliceio.Compacted(now, earlier, rows)
	}
}

// TestTheIndexAgreesWithAMergedRead grows a slice of version 6 by logs of every kind,
// some of them appended to, while writes come and go on the timeline.
func TestTheIndexAgreesWithAMergedRead(t *testing.T) {
	cache := &keycache.Cache{Dir: t.TempDir(), Always: true}
	for seed := range uint64(40) {
		ctx, store, random := t.Context(), storage.NewMemory(), rand.New(rand.NewPCG(seed, 0))
		properties := &config.Table{Version: 6, BaseFormat: "parquet", Ordering: []string{"ts"}, Merging: config.Merging{SharesLogs: true}}
		table, failed := must(sliceio.NewTable(store, properties, sliceio.TestColumns)), ""
		slice := filegroup.Slice{Base: &filegroup.File{FileID: fmt.Sprint(seed), Token: "0-0-0", Instant: "10", Format: "parquet"}}
		table.Visible = func(instant string) bool { return instant != failed }
		table.Current = func(context.Context) ([]filegroup.Slice, error) { return nil, nil }
		var base bytes.Buffer
		insert := func(*columns.Arena) (arrow.RecordBatch, error) {
			return sliceio.RowsOf(table.RowColumns(), "a,5,0,0 b,5,0,0"), nil
		}
		must(table.WriteBase(ctx, &base, *slice.Base, filegroup.Slice{}, sliceio.Changes{Inserts: []sliceio.Rows{insert}, InsertCount: 2}, 1))
		must(0, storage.WriteFile(ctx, store, slice.Base.Path(), base.Bytes(), storage.CreateOptions{}))
		var content []byte
		for step := range 7 {
			if step == 0 || random.IntN(5) > 0 {
				slice.Logs, content = append(slice.Logs, filegroup.File{FileID: slice.Base.FileID, Instant: "10", LogVersion: step + 1}), nil
			}
			content = append(content, randomBlock(random, 20+step-2*(random.IntN(8)/7))...)
			log := &slice.Logs[len(slice.Logs)-1]
			log.Size, failed = int64(len(content)), fmt.Sprint(20+random.IntN(30))
			must(0, storage.WriteFile(ctx, store, log.Path(), content, storage.CreateOptions{}))
			if random.IntN(4) > 0 {
				checkIndex(t, fmt.Sprintf("seed %d, step %d", seed, step), *table, cache, []filegroup.Slice{slice})
			}
		}
	}
	if answered := cache.Answered.Load(); answered < 500 {
		t.Errorf("the cache answered for only %d files", answered)
	}
}

// A write that was rolled back counts as committed once it is older than the whole timeline.
func TestTheIndexKnowsALogFromAnotherOfItsNameAndSize(t *testing.T) {
	cache, store := &keycache.Cache{Dir: t.TempDir(), Always: true}, storage.NewMemory()
	properties := &config.Table{Version: 6, BaseFormat: "parquet", Ordering: []string{"ts"}, Merging: config.Merging{SharesLogs: true}}
	table := must(sliceio.NewTable(store, properties, sliceio.TestColumns))
	table.Current = func(context.Context) ([]filegroup.Slice, error) { return nil, nil }
	for i, content := range [][]byte{sliceio.Data("20", "a,1,0,0"), sliceio.Data("21", "b,1,0,0")} {
		log := filegroup.File{FileID: "f", Instant: "10", LogVersion: 1, Size: int64(len(content))}
		must(0, storage.WriteFile(t.Context(), store, log.Path(), content, storage.CreateOptions{}))
		checkIndex(t, fmt.Sprint("log ", i), *table, cache, []filegroup.Slice{{Logs: []filegroup.File{log}}})
	}
	if cache.Answered.Load() == 0 {
		t.Error("the cache never answered")
	}
}

func checkIndex(t *testing.T, when string, table sliceio.Table, cache *keycache.Cache, in []filegroup.Slice) {
	ctx, keys := t.Context(), keyset.Of("a", "b", "c", "d")
	read := func(in []filegroup.Slice, query sliceio.Query) (rows []string) {
		for batch, err := range sliceio.Read(ctx, &table, in, query, 1, sliceio.Unchanged) {
			rows = append(rows, testrows.Rows(must(batch, err))...)
		}
		return rows
	}
	scanned := must(index.Locate(ctx, &table, in, keys, 1))
	table.Cache = cache
	if cached := must(index.Locate(ctx, &table, in, keys, 1)); !slices.Equal(cached.All(), scanned.All()) {
		t.Fatalf("%s: the cache gives %+v, and a scan %+v", when, cached.All(), scanned.All())
	}
	shares := must(index.Split(ctx, &table, in, 3, 1))
	defer shares.Close()
	for id, key := range keys.Keys() {
		if split := must(shares.Locate(ctx, keyset.ShareOf(key, 3), keys, 1)); !slices.Equal(split.Of(id), scanned.Of(id)) {
			t.Fatalf("%s: the shares give %+v, and a scan %+v", when, split.Of(id), scanned.Of(id))
		}
		var located []string
		for _, h := range scanned.Of(id) {
			if number, _ := h.Current.Rank.Parts(); h.Current.Kind == merge.Row {
				located = append(located, fmt.Sprint("ts=", number))
			}
		}
		query := sliceio.Query{Columns: []string{"ts"}, Keys: keyset.Of(key)}
		merged := read(in, query)
		narrowed, query, err := index.Narrow(ctx, &table, in, query, 1)
		if got := read(must(narrowed, err), query); !slices.Equal(got, merged) || !slices.Equal(located, merged) {
			t.Fatalf("%s: key %s is located as %q and read as %q, want %q", when, key, located, got, merged)
		}
	}
}
