package table

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/table/internal/scan"
	"github.com/parkalake/parka/vector"
)

// DistanceColumn is "_distance", the column that [Table.Search] adds after the others.
const DistanceColumn = scan.DistanceColumn

// Search asks [Table.Search] for the rows that are nearest to a vector.
type Search struct {
	// Column is a VECTOR column.
	Column string
	// Vector is as long as the column's. [Float64s] converts an embedding.
	Vector []float64
	// Metric is cosine by default.
	Metric vector.Metric
	// Top is how many rows to return. The default is 10.
	Top int
	// Query chooses the columns, and narrows the rows before they are ranked.
	// Its Limit is not used.
	Query Query
}

// Float64s converts a vector for [Search].
func Float64s[E vector.Element](elements []E) []float64 {
	converted := make([]float64, len(elements))
	for i, element := range elements {
		converted[i] = float64(element)
	}
	return converted
}

// Search yields the exact nearest rows of one snapshot in one batch,
// nearest first, with their [DistanceColumn]. A null vector is never a hit.
func (t *Table) Search(ctx context.Context, search Search) Batches {
	return t.stream(ctx, search.Query, func(plan *scan.Plan) Batches {
		return plan.Nearest(ctx, search.Column, search.Vector, search.Metric, search.Top)
	})
}

// Hit is a row that a search found.
type Hit[T any] struct {
	Row T
	// Distance is by the search's Metric. Smaller is nearer.
	Distance float64
}

// Search is [Table.Search] for structs.
func (t *Typed[T]) Search(ctx context.Context, search Search) ([]Hit[T], error) {
	search.Query.Columns = orElse(search.Query.Columns, t.codec.Schema.Names())
	var hits []Hit[T]
	for batch, err := range t.Table.Search(ctx, search) {
		if err != nil {
			return nil, err
		}
		rows, err := t.codec.Decode(batch)
		if err != nil {
			return nil, err
		}
		distances := batch.Column(int(batch.NumCols()) - 1).(*array.Float64)
		for i, row := range rows {
			hits = append(hits, Hit[T]{Row: row, Distance: distances.Value(i)})
		}
	}
	return hits, nil
}
