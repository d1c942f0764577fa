package table

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/storage"
)

func TestSparksTablesReadAlikeWhenTheySpill(t *testing.T) {
	sparkTables(t, func(t *testing.T, name string, s sparkTable) {
		ample := must(Open(t.Context(), name, Options{Storage: s.store}))
		tight := must(Open(t.Context(), name, Options{Storage: s.store, Memory: 1, TempDir: t.TempDir()}))
		wantSame(t, "rows", sortedTexts(tight.Scan(t.Context(), Query{Meta: true, Reuse: true})), sortedTexts(ample.Scan(t.Context(), Query{Meta: true})))
		commits := must(ample.snapshot(t.Context())).Timeline.Instants()
		query := Query{Since: commits[len(commits)/2].Time}
		want, wantErr := texts(ample.Changes(t.Context(), query))
		got, err := texts(tight.Changes(t.Context(), query))
		wantSame(t, "error", []string{fmt.Sprint(err)}, []string{fmt.Sprint(wantErr)})
		wantSame(t, "changes", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	})
}

type parcel struct {
	ID     string  `parka:"id,key"`
	At     int64   `parka:"at,ordering"`
	Depot  string  `parka:"depot,partition"`
	Weight *int64  `parka:"weight"`
	Stops  []int32 `parka:"stops"`
}

// parcels writes a history in which rows are replaced, move, lose and are deleted.
func parcels(t *testing.T, count, commits int) (store storage.Storage, first string) {
	store, rng := storage.NewMemory(), rand.New(rand.NewPCG(3, 4))
	table := must(OpenTyped[parcel](t.Context(), "parcels", Options{Storage: store, CreateIfAbsent: true, NoMaintain: true}))
	defer table.Close()
	for commit := range commits {
		rows := make([]parcel, count)
		for i := range rows {
			rows[i] = parcel{ID: fmt.Sprint("p", rng.IntN(count*2)), At: rng.Int64N(9), Depot: fmt.Sprint("d", rng.IntN(2)), Stops: make([]int32, i%3)}
			if i%5 > 0 {
				rows[i].Weight = new(rng.Int64N(50))
			}
		}
		if done := must(table.Upsert(t.Context(), rows)); commit == 0 {
			first = done.Instant
		}
	}
	must(table.DeleteWhere(t.Context(), "weight < 9"))
	return store, first
}

func TestUpkeepGivesTheSameRowsWhenItSpills(t *testing.T) {
	ctx := t.Context()
	store, first := parcels(t, 1500, 3)
	open := func(memory int64, dir string) *Table {
		return must(Open(ctx, "parcels", Options{Storage: store, Memory: memory, TempDir: dir, NoMaintain: true}))
	}
	ample, tight, diskless := open(0, ""), open(4000, t.TempDir()), open(4000, filepath.Join(t.TempDir(), "absent"))
	rows, changes := sortedTexts(ample.Scan(ctx, Query{})), sortedTexts(ample.Changes(ctx, Query{Since: first}))
	check := func(after string) {
		wantSame(t, "rows after "+after, sortedTexts(tight.Scan(ctx, Query{})), rows)
		wantSame(t, "changes after "+after, sortedTexts(tight.Changes(ctx, Query{Since: first})), changes)
		if report := must(tight.Verify(ctx)); len(report.Problems) > 0 || report.Rows != int64(len(rows)) {
			t.Errorf("after %s: %+v", after, report)
		}
	}
	check("the writes")
	must(tight.Compact(ctx, CompactOptions{}))
	check("compaction")
	if _, err := texts(diskless.Changes(ctx, Query{Since: first})); err == nil {
		t.Error("the changes did not spill")
	}
	must(tight.Cluster(ctx, ClusterOptions{SortBy: []string{"weight", "id"}}))
	check("clustering")
}

func TestARetainedBatchOutlivesReuse(t *testing.T) {
	store, _ := parcels(t, 6000, 2)
	table := must(Open(t.Context(), "parcels", Options{Storage: store}))
	var kept []arrow.RecordBatch
	for batch, err := range table.Scan(t.Context(), Query{Reuse: true}) {
		must(batch, err).Retain()
		kept = append(kept, batch)
	}
	sortedTexts(table.Scan(t.Context(), Query{Reuse: true, Meta: true}))
	wantSame(t, "rows", sortedTexts(BatchesOf(kept...)), sortedTexts(table.Scan(t.Context(), Query{})))
}
