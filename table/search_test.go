package table

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parkalake/parka/vector"
)

type document struct {
	ID        int64     `parka:"id,key"`
	Shelf     int32     `parka:"shelf,partition"`
	Title     string    `parka:"title"`
	Embedding []float32 `parka:"embedding,vector=19"`
}

func plainDistance(metric vector.Metric, query []float64, row []float32) float64 {
	var dot, gap, queryNorm, rowNorm float64
	for i, q := range query {
		r := float64(row[i])
		dot, gap, queryNorm, rowNorm = dot+q*r, gap+(q-r)*(q-r), queryNorm+q*q, rowNorm+r*r
	}
	return map[vector.Metric]float64{vector.Cosine: 1 - dot/math.Sqrt(queryNorm*rowNorm), vector.L2: math.Sqrt(gap), vector.Dot: -dot}[metric]
}

func TestSearchAgreesWithAPlainLoop(t *testing.T) {
	for _, format := range []BaseFormat{Parquet, Lance} {
		rng, ctx := rand.New(rand.NewPCG(1, 2)), t.Context()
		embedding := func() (elements []float32) {
			for range 19 {
				elements = append(elements, float32(rng.NormFloat64()))
			}
			return elements
		}
		table, model := inMemory[document](t, Definition{BaseFormat: format}), map[int64]document{}
		for round := range 4 {
			rows := make([]document, 300)
			for i := range rows {
				rows[i] = document{ID: rng.Int64N(500), Shelf: rng.Int32N(3), Title: string(rune('a' + round)), Embedding: embedding()}
				if i%10 == 0 {
					rows[i].Embedding = nil
				}
				model[rows[i].ID] = rows[i]
			}
			must(table.Upsert(ctx, rows))
			must(table.DeleteKeys(ctx, rows[:40]))
			for _, row := range rows[:40] {
				delete(model, row.ID)
			}
			for _, search := range []Search{{}, {Metric: vector.L2, Top: 1}, {Metric: vector.Dot, Top: 1000}, {Top: 7, Query: Query{Where: "title = 'a'"}}} {
				search.Column, search.Vector = "embedding", Float64s(embedding())
				wantNearest(t, must(table.Search(ctx, search)), model, search)
			}
		}
	}
}

func wantNearest(t *testing.T, hits []Hit[document], model map[int64]document, search Search) {
	t.Helper()
	distance := func(d document) float64 { return plainDistance(search.Metric, search.Vector, d.Embedding) }
	want := slices.DeleteFunc(slices.Collect(maps.Values(model)), func(d document) bool {
		return d.Embedding == nil || search.Query.Where != "" && d.Title != "a"
	})
	slices.SortFunc(want, func(a, b document) int { return cmp.Compare(distance(a), distance(b)) })
	if want = want[:min(len(want), cmp.Or(search.Top, 10))]; len(hits) != len(want) {
		t.Fatalf("got %d hits, want %d", len(hits), len(want))
	}
	for i, hit := range hits {
		w := want[i]
		if hit.Row.ID != w.ID || hit.Row.Title != w.Title || !slices.Equal(hit.Row.Embedding, w.Embedding) || math.Abs(hit.Distance-distance(w)) > 1e-12 {
			t.Fatalf("hit %d is %+v, want %+v at %v", i, hit, w, distance(w))
		}
	}
}

func TestAWrongSearchIsRefused(t *testing.T) {
	table := inMemory[document](t, Definition{})
	for problem, search := range map[string]Search{
		"VECTOR(19)":           {Column: "embedding", Vector: []float64{1}},
		"only a VECTOR column": {Column: "title"},
		"embeding":             {Column: "embeding"},
		"not a finite number":  {Column: "embedding", Vector: slices.Repeat([]float64{math.NaN()}, 19)},
	} {
		_, err := table.Search(t.Context(), search)
		wantKind(t, err, ErrInvalid, problem)
	}
	if hits := must(table.Search(t.Context(), Search{Column: "embedding", Vector: make([]float64, 19)})); len(hits) > 0 {
		t.Errorf("an empty table has hits: %v", hits)
	}
}
