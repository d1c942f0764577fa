package testrows

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/schema"
)

func TestBatchesAreValidAndRepeatable(t *testing.T) {
	kinds := map[schema.Kind]bool{}
	for seed := range uint64(200) {
		s := Schema(rand.New(rand.NewPCG(seed, 0)), Options{Without: []schema.Kind{schema.Map}})
		if err := s.Validate(); err != nil || strings.Contains(s.String(), "map<") {
			t.Fatalf("seed %d: %s: %v", seed, s, err)
		}
		batch := Batch(rand.New(rand.NewPCG(seed, 1)), s, int(seed%20))
		for i, column := range batch.Columns() {
			kinds[s.Fields[i].Type.Kind] = true
			if err := array.ValidateFull(column); err != nil || !s.Fields[i].Nullable && column.NullN() > 0 {
				t.Fatalf("seed %d: column %d has %d nulls: %v", seed, i, column.NullN(), err)
			}
		}
		if again := Batch(rand.New(rand.NewPCG(seed, 1)), s, int(seed%20)); !slices.Equal(Rows(batch), Rows(again)) {
			t.Fatalf("seed %d gave two different batches", seed)
		}
	}
	if want := int(schema.Variant) - 1; len(kinds) != want {
		t.Errorf("saw %d kinds, want %d", len(kinds), want)
	}
}

func TestRowsOfASlice(t *testing.T) {
	s := schema.Schema{Fields: []schema.Field{
		{Name: "m", Type: schema.MapOf(schema.ArrayOf(schema.DecimalOf(5, 2))), Nullable: true},
		{Name: "s", Type: schema.StructOf(schema.Field{Name: "x", Type: schema.Type{Kind: schema.Double}}), Nullable: true},
		{Name: "v", Type: schema.VectorOf(2, schema.Int8)},
	}}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader(`[
		{"m": [{"key": "skipped", "value": []}], "s": {"x": 1}, "v": [1, 2]},
		{"m": [{"key": "a", "value": ["1.25", null]}], "s": {"x": "NaN"}, "v": [3, 4]},
		{"m": null, "s": null, "v": [5, 6]}]`))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{`m={"a":[125e-2 null]} s={x=NaN} v=[3 4]`, `m=null s=null v=[5 6]`}
	if got := Rows(batch.NewSlice(1, 3)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
