package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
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

// visitSorted visits rows in ascending order with nulls first, as Spark sorts.
// It holds about as many as the budget allows, and merges the rest from the disk.
func visitSorted(ctx context.Context, rows sliceio.Batches, by []schema.Field, memory spill.Budget, visit visitor) error {
	spilled := runs{by: by, file: memory.NewFile()}
	defer spilled.file.Close()
	var (
		held        []arrow.RecordBatch
		size, count int64
	)
	makeRoom := func() error {
		spilled.blockRows = min(sliceio.BatchRows(held), int(max(leastBlockRows, memory.Share(2*mergedAtOnce).Limit()*count/size)))
		err := spilled.add(func(visit visitor) error { return sortHeld(held, by, spilled.blockRows, visit) })
		held, size, count = nil, 0, 0
		return err
	}
	for batch, err := range rows {
		if err == nil && size > memory.Limit() {
			err = makeRoom()
		}
		if err != nil {
			return err
		}
		held, size, count = append(held, batch), size+columns.Bytes(batch)+batch.NumRows()*positionBytes, count+batch.NumRows()
	}
	if len(spilled.sorted) == 0 {
		return sortHeld(held, by, sliceio.BatchRows(held), visit)
	}
	if err := makeRoom(); err != nil {
		return err
	}
	return spilled.mergeAll(ctx, visit)
}

const (
	leastBlockRows = 16
	positionBytes  = 16 // with the room that a growing list has to spare
)

func sortHeld(sources []arrow.RecordBatch, by []schema.Field, batchRows int, visit visitor) error {
	order, err := orderOf(sources, by)
	if err != nil {
		return err
	}
	for piece := range slices.Chunk(order, batchRows) {
		selection := columns.Selection{Spans: make([]columns.Span, 0, len(piece))}
		for _, at := range piece {
			selection.Add(int(at.source), int(at.row))
		}
		var arena columns.Arena
		batch, err := arena.CopyBatch(sources, selection)
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
		arena.Release()
	}
	return nil
}

type position struct{ source, row int32 }

// sortColumn is one column of one batch.
type sortColumn struct {
	values arrow.Array
	rank   merge.Ranker
}

func sortColumns(batch arrow.RecordBatch, by []schema.Field) ([]sortColumn, error) {
	keys := make([]sortColumn, len(by))
	for i, field := range by {
		values := columns.Named(batch, field.Name)
		rank, ok := merge.Ranks([]schema.Field{field}, []arrow.Array{values})
		if !ok {
			return nil, errs.New(errs.ErrUnsupported, "sorting by %q, of type %s, is not supported", field.Name, field.Type)
		}
		keys[i] = sortColumn{values, rank}
	}
	return keys, nil
}

func orderOf(sources []arrow.RecordBatch, by []schema.Field) (order []position, err error) {
	keys := make([][]sortColumn, len(sources))
	for source, batch := range sources {
		if keys[source], err = sortColumns(batch, by); err != nil {
			return nil, err
		}
		for row := range batch.NumRows() {
			order = append(order, position{int32(source), int32(row)})
		}
	}
	slices.SortFunc(order, func(a, b position) int {
		return cmp.Or(compareRows(keys[a.source], int(a.row), keys[b.source], int(b.row)), cmp.Compare(a.source, b.source), cmp.Compare(a.row, b.row))
	})
	return order, nil
}

func compareRows(a []sortColumn, rowA int, b []sortColumn, rowB int) int {
	for i := range a {
		if order := compare(a[i], rowA, b[i], rowB); order != 0 {
			return order
		}
	}
	return 0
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
