package cluster

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func TestASortThatSpillsGivesTheSameOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	by := []schema.Field{
		{Name: "flag", Type: schema.Type{Kind: schema.Boolean}, Nullable: true},
		{Name: "text", Type: schema.Type{Kind: schema.String}, Nullable: true},
	}
	columns := &schema.Schema{Fields: append(slices.Clone(by), testrows.Schema(rng, testrows.Options{}).Fields[0])}
	batches := make([]arrow.RecordBatch, 2*mergedAtOnce+1)
	for i := range batches {
		batches[i] = testrows.Batch(rng, columns, 1+rng.IntN(60))
	}
	stream := func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
	sorted := func(budget spill.Budget) (rows []string, err error) {
		err = visitSorted(t.Context(), stream, by, budget, func(batch arrow.RecordBatch) error {
			rows = append(rows, testrows.Rows(batch)...)
			return nil
		})
		return rows, err
	}
	absent := filepath.Join(t.TempDir(), "absent")
	want, err := sorted(spill.Budget{Bytes: 1 << 30, Dir: absent})
	if err != nil || len(want) < len(batches) {
		t.Fatal(len(want), err)
	}
	for _, bytes := range []int64{1, 10_000} {
		if got, err := sorted(spill.Budget{Bytes: bytes, Dir: t.TempDir()}); err != nil || !slices.Equal(got, want) {
			t.Errorf("within %d bytes: %d rows for %d, and %v", bytes, len(got), len(want), err)
		}
		if _, err := sorted(spill.Budget{Bytes: bytes, Dir: absent}); err == nil {
			t.Errorf("within %d bytes nothing spilled", bytes)
		}
	}
}
