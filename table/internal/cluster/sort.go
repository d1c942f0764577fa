package cluster

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

func sortFields(table *sliceio.Table, names []string) ([]schema.Field, error) {
	fields := make([]schema.Field, len(names))
	for i, name := range names {
		field, ok := table.RowColumns().Field(name)
		if !ok {
			return nil, errs.New(errs.ErrInvalid, "cannot sort by %q: the table has no such column; %s", name, suggest.Name(name, "columns", table.Schema.Names()))
		}
		if !field.Type.Scalar() || field.Type.Kind == schema.Bytes || field.Type.Kind == schema.Fixed {
			return nil, errs.New(errs.ErrInvalid, "cannot sort by %q, which is of type %s; name a number, text, date or timestamp", name, field.Type)
		}
		fields[i] = field
	}
	return fields, nil
}

// sorted holds all the rows, and yields them in ascending order with nulls first, as Spark sorts.
func sorted(rows sliceio.Batches, by []schema.Field) sliceio.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var sources []arrow.RecordBatch
		for batch, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			sources = append(sources, batch)
		}
		order, err := orderOf(sources, by)
		if err != nil {
			yield(nil, err)
			return
		}
		for piece := range slices.Chunk(order, sliceio.BatchRows(sources)) {
			var selection columns.Selection
			for _, at := range piece {
				selection.Add(int(at.source), int(at.row))
			}
			if batch, err := columns.GatherBatch(sources, selection); !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

type position struct{ source, row int32 }

// sortColumn is one column of one batch.
type sortColumn struct {
	values arrow.Array
	rank   merge.Ranker
}

func orderOf(sources []arrow.RecordBatch, by []schema.Field) ([]position, error) {
	var order []position
	keys := make([][]sortColumn, len(sources))
	for source, batch := range sources {
		for _, field := range by {
			values := columns.Named(batch, field.Name)
			rank, ok := merge.Ranks([]schema.Field{field}, []arrow.Array{values})
			if !ok {
				return nil, errs.New(errs.ErrUnsupported, "sorting by %q, of type %s, is not supported", field.Name, field.Type)
			}
			keys[source] = append(keys[source], sortColumn{values, rank})
		}
		for row := range batch.NumRows() {
			order = append(order, position{int32(source), int32(row)})
		}
	}
	slices.SortFunc(order, func(a, b position) int {
		for i := range by {
			if c := compare(keys[a.source][i], int(a.row), keys[b.source][i], int(b.row)); c != 0 {
				return c
			}
		}
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.row, b.row))
	})
	return order, nil
}

func compare(a sortColumn, rowA int, b sortColumn, rowB int) int {
	switch nullA, nullB := a.values.IsNull(rowA), b.values.IsNull(rowB); {
	case nullA && nullB:
		return 0
	case nullA:
		return -1
	case nullB:
		return 1
	}
	switch x, y := a.rank(rowA), b.rank(rowB); {
	case x == y:
		return 0
	case merge.Version{Rank: x}.Beats(merge.Version{Rank: y}):
		return 1
	default:
		return -1
	}
}
