package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
)

// filler makes whole rows of those that leave values to the version before them:
// the rows of a partial upsert, and any row of a table with a partial update mode.
// It replays each key's changes to learn which row follows which, and then
// gathers one column at a time.
type filler struct {
	*changes
	table *sliceio.Table
	// rows holds the table's columns of each chunk, nil for deletes, and then of the stored rows.
	rows   []arrow.RecordBatch
	stored []version
	steps  []step
	// anyLate means that some step takes even the values that its own row has from another.
	anyLate bool
}

// version is what stands for a key in one partition.
type version struct {
	merge.Version
	cell           merge.Cell
	key, partition int32
}

// step gives a row the winner's values, and the loser's where those are gaps.
// The row is one of the two.
type step struct {
	row, winner, loser merge.Cell
}

func (r *reach) hasGaps(t *sliceio.Table) bool {
	return !r.asFound && r.op != Delete && (t.Fills() || r.partial)
}

// filled returns the changes with whole rows.
func (c *changes) filled(ctx context.Context, t *sliceio.Table, from *lookup, threads int) (*changes, error) {
	if !c.hasGaps(t) {
		return c, nil
	}
	f := filler{changes: c, table: t}
	for _, chunk := range c.chunks {
		f.rows = append(f.rows, chunk.columns)
	}
	if err := f.takeStored(from.storedRows(ctx, c, threads)); err != nil {
		return nil, err
	}
	stored := keyset.Group(c.keys.Len(), f.stored, func(v *version) int32 { return v.key })
	var standing []version
	for id := range c.keys.Len() {
		standing = append(standing[:0], stored.Of(id)...)
		for _, r := range f.inOrder(c.byKey.Of(id)) {
			var err error
			if standing, err = f.replay(standing, r); err != nil {
				return nil, c.chunks[r.chunk].place(err)
			}
		}
	}
	pieces, err := f.gather(ctx, threads)
	if err != nil {
		return nil, err
	}
	filled, err := prepare(ctx, t, pieces, threads)
	if err != nil {
		return nil, err
	}
	filled.op, filled.share = c.op, c.share
	return filled, nil
}

func (f *filler) takeStored(rows sliceio.Batches) error {
	partitions := keyset.Of(f.partitions.Keys()...)
	for batch, err := range rows {
		if err != nil {
			return err
		}
		rank, _ := f.table.Ranks(f.table.OrderingOf(batch))
		keys, paths := batch.Column(0).(*array.String), batch.Column(1).(*array.String)
		for row := range keys.Len() {
			partition, _ := partitions.Add(paths.Value(row))
			f.stored = append(f.stored, version{
				Version: merge.Version{Rank: rank(row)}, cell: merge.Cell{Source: int32(len(f.rows)), Row: int32(row)},
				key: int32(f.keys.Find(keys.Value(row))), partition: int32(partition),
			})
		}
		f.rows = append(f.rows, columns.Batch(batch.Columns()[2:]...))
	}
	return nil
}

// inOrder sorts a key's rows by their ordering values if they all have them, so
// that, as in any upsert, their order in the input does not matter.
func (f *filler) inOrder(refs []ref) []ref {
	unsortable := func(r ref) bool {
		chunk := f.chunks[r.chunk]
		return chunk.kind(int(r.row)) != merge.Row || chunk.unordered != nil && chunk.unordered(int(r.row))
	}
	if len(refs) == 1 || f.table.Fills() || slices.ContainsFunc(refs, unsortable) {
		return refs
	}
	return slices.SortedStableFunc(slices.Values(refs), func(a, b ref) int {
		first, second := f.chunks[a.chunk].version(a.row), f.chunks[b.chunk].version(b.row)
		switch {
		case !first.Beats(second):
			return -1
		case !second.Beats(first):
			return 1
		default:
			return 0
		}
	})
}

// replay applies one change to the standing versions of its key.
func (f *filler) replay(standing []version, r ref) ([]version, error) {
	chunk := f.chunks[r.chunk]
	next := version{Version: chunk.version(r.row), cell: merge.Cell{Source: r.chunk, Row: r.row}, partition: f.partitionOf(r)}
	met := 0
	for i := range standing {
		old := &standing[i]
		// A row that names no partition means the one in which its key has a row.
		if f.global || old.partition == next.partition || next.partition == anyPartition && old.Kind == merge.Row {
			met++
			if err := f.meet(old, next); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case met > 1 && chunk.op == Partial && !f.global:
		return nil, &errs.InputError{
			Row: int64(r.row) + 1, Column: f.table.Config.Partition[0],
			Cause: "the partition column is missing, and the key is in several partitions", Remedy: "add it, to say which row is meant",
		}
	case met > 0:
		return standing, nil
	default:
		return append(standing, next), f.checkPlaced(next)
	}
}

func (f *filler) meet(old *version, next version) error {
	chunk := f.chunks[next.cell.Source]
	if chunk.unordered != nil && chunk.unordered(int(next.cell.Row)) {
		next.Rank = old.Rank
	}
	wins := next.Beats(old.Version) && (old.Kind != merge.Erase || next.Kind != merge.Delete)
	switch {
	case chunk.columns == nil:
	case old.Kind != merge.Row:
		if err := f.checkPlaced(next); err != nil {
			return err
		}
	case !wins && next.Kind == merge.Row && f.table.Fills() && f.table.Config.LateRowsFill:
		f.steps, f.anyLate = append(f.steps, step{row: next.cell, winner: old.cell, loser: next.cell}), true
		old.cell = next.cell
	default:
		f.steps = append(f.steps, step{row: next.cell, winner: next.cell, loser: old.cell})
	}
	if wins {
		old.Version, old.cell = next.Version, next.cell
	}
	return nil
}

// checkPlaced refuses a row that lacks a partition column and has no row to take it from.
func (f *filler) checkPlaced(v version) error {
	for _, name := range f.table.Config.Partition {
		if absent := f.chunks[v.cell.Source].absent(name); absent != nil && absent(int(v.cell.Row)) {
			return &errs.InputError{
				Row: int64(v.cell.Row) + 1, Column: name,
				Cause: "the partition column is missing, and the table has no row with this key", Remedy: "add it, or leave the row out",
			}
		}
	}
	return nil
}

// gather returns the pieces of the input with their gaps filled.
func (f *filler) gather(ctx context.Context, threads int) ([]piece, error) {
	fields := f.table.Schema.Fields
	filled := make([][]arrow.Array, len(f.chunks))
	for i := range filled {
		filled[i] = make([]arrow.Array, len(fields))
	}
	err := parallel.Each(ctx, threads, len(fields), func(_ context.Context, column int) error { return f.gatherColumn(column, filled) })
	if err != nil {
		return nil, err
	}
	pieces, shape := make([]piece, len(f.chunks)), f.table.Schema.Arrow()
	for i, chunk := range f.chunks {
		if pieces[i] = chunk.piece; chunk.columns != nil {
			pieces[i].filled = true
			pieces[i].rows = array.NewRecordBatch(shape, filled[i], chunk.columns.NumRows())
		}
		if chunk.op == Partial {
			pieces[i].op = Upsert
		}
	}
	return pieces, nil
}

func (f *filler) gatherColumn(column int, filled [][]arrow.Array) (err error) {
	field := f.table.Schema.Fields[column]
	sources, gaps := make([]arrow.Array, len(f.rows)), make([]merge.Gaps, len(f.rows))
	none := columns.Empty(f.table.Schema.Select(field.Name).Arrow()).Column(0)
	for i, rows := range f.rows {
		if sources[i] = none; rows != nil {
			sources[i] = rows.Column(column)
			gaps[i] = f.table.Filling().Gaps(sources[i])
		}
		if i < len(f.chunks) {
			gaps[i] = either(gaps[i], f.chunks[i].absent(field.Name))
		}
	}
	cells := f.resolve(sources, gaps)
	for i := range f.chunks {
		if filled[i][column] = sources[i]; cells == nil || f.rows[i] == nil {
			continue
		}
		var rows columns.Selection
		for _, cell := range cells[i] {
			rows.Add(int(cell.Source), int(cell.Row))
		}
		if filled[i][column], err = columns.Gather(sources, rows); err != nil {
			return err
		}
	}
	return nil
}

// resolve returns where each row has its value of one column, or nil if all have their own.
func (f *filler) resolve(sources []arrow.Array, gaps []merge.Gaps) [][]merge.Cell {
	if !f.anyLate && !slices.ContainsFunc(gaps[:len(f.chunks)], func(g merge.Gaps) bool { return g != nil }) {
		return nil
	}
	cells := make([][]merge.Cell, len(sources))
	for i, source := range sources {
		cells[i] = make([]merge.Cell, source.Len())
		for row := range cells[i] {
			cells[i][row] = merge.Cell{Source: int32(i), Row: int32(row)}
		}
	}
	for _, s := range f.steps {
		cell := cells[s.winner.Source][s.winner.Row]
		if isGap := gaps[cell.Source]; isGap != nil && isGap(int(cell.Row)) {
			cell = cells[s.loser.Source][s.loser.Row]
		}
		cells[s.row.Source][s.row.Row] = cell
	}
	return cells
}

func either(a, b merge.Gaps) merge.Gaps {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	default:
		return func(row int) bool { return a(row) || b(row) }
	}
}
