package columns_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/testrows"
)

func TestGatherGivesTheSelectedRowsOfAnyType(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := testrows.Schema(rng, testrows.Options{})
		sources := []arrow.RecordBatch{testrows.Batch(rng, s, 200), columns.Borrow(testrows.Batch(rng, s, 9)), columns.Empty(s.Arrow())}
		rows := [][]string{testrows.Rows(sources[0]), testrows.Rows(sources[1])}
		var selection columns.Selection
		var want []string
		for range rng.IntN(8) {
			source := rng.IntN(2)
			start := rng.IntN(len(rows[source]))
			count := rng.IntN(len(rows[source])-start+1) >> rng.IntN(2) * rng.IntN(2)
			selection.AddRun(source, start, count)
			selection.Add(source, start)
			want = append(append(want, rows[source][start:start+count]...), rows[source][start])
		}
		var got []string
		for _, piece := range append(selection.Split(1+rng.IntN(300)), columns.Selection{}) {
			batch, err := columns.GatherBatch(sources, piece)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, testrows.Rows(batch)...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d, %s: gathered other rows than were selected", seed, s)
		}
	}
}

func TestBytesCountsOnlyASlicesOwnValues(t *testing.T) {
	batch := columns.Batch(columns.Strings([]string{"a long first value", "bc", "def"}))
	if got := columns.Bytes(batch.NewSlice(1, 3)); got != 2*4+5 {
		t.Errorf("got %d", got)
	}
}
