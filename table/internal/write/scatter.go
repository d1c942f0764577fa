package write

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
)

const (
	// sharesInBudget leaves room beside one share for its stored versions and its routed copies.
	sharesInBudget = 3
	maxShares      = 4096
	// scatterThreads bounds the pieces that are in memory on their way to the shares.
	scatterThreads = 4
)

// shareBlock is some rows of one share.
type shareBlock struct {
	spill.Block
	form *form
}

// form is what the rows of a block have in common. The block has the given
// columns in the table's types, then a flag for each sparse one, then the rows' ordinals.
type form struct {
	op     Op
	given  *arrow.Schema
	sparse []int
}

// labelled is a chunk on its way to the shares.
type labelled struct {
	chunk *chunk
	form  *form
	// rows are sorted by share, and starts has where each share begins, and then their end.
	rows   arrow.RecordBatch
	starts []int32
}

// scatterer sorts a spilled input by the hash of its keys, so that each share fits in memory.
type scatterer struct {
	*Prepared
	file    *spill.File
	threads int
	// waiting holds, for each form, the rows that are not yet in blocks.
	waiting [][]labelled
	forms   map[string]int
	bytes   int64
}

func (in *Input) scatter(ctx context.Context, p *Prepared, threads int) error {
	in.shares.Close()
	in.shares = in.Memory.NewFile()
	limit := in.Memory.Share(sharesInBudget).Limit()
	p.reach, p.shares = newReach(), make([][]shareBlock, min(ceilDiv(in.weight, limit), p.rows(), maxShares))
	s := scatterer{Prepared: p, file: in.shares, threads: min(parallel.Threads(threads), scatterThreads), forms: map[string]int{}}
	for next, err := range parallel.Ordered(ctx, s.threads, s.tasks) {
		if err != nil {
			return err
		}
		if s.add(next); s.bytes > limit/2 {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	return s.flush(ctx)
}

func (s *scatterer) tasks(yield func(parallel.Task[labelled], error) bool) {
	for _, spilled := range s.pieces {
		task := func(_ context.Context, emit func(labelled) error) error {
			next, err := label(s.table, spilled, len(s.shares))
			if err != nil {
				return spilled.place(err)
			}
			return emit(next)
		}
		if !yield(task, nil) {
			return
		}
	}
}

func label(t *sliceio.Table, spilled piece, shares int) (labelled, error) {
	p, err := spilled.loaded()
	if err != nil {
		return labelled{}, err
	}
	c, err := newChunk(t, p)
	if err != nil {
		return labelled{}, err
	}
	l := labelled{chunk: c, form: &form{op: p.op}}
	var fields []arrow.Field
	var values, flags []arrow.Array
	for i, f := range c.conformed.Schema().Fields() {
		given := p.rows.Schema().FieldIndices(f.Name)
		if len(given) == 0 {
			continue
		}
		if p.sparse != nil && p.sparse.Absent(given[0]) != nil {
			l.form.sparse, flags = append(l.form.sparse, len(fields)), append(flags, columns.Flags(p.sparse.Absent(given[0])[p.start:][:p.count]))
		}
		fields, values = append(fields, f), append(values, c.conformed.Column(i))
	}
	ordinals := make([]int64, p.count)
	for row := range ordinals {
		ordinals[row] = p.first + int64(row)
	}
	var order columns.Selection
	order, l.starts = byShare(c, shares)
	l.form.given = arrow.NewSchema(fields, nil)
	l.rows, err = columns.GatherBatch([]arrow.RecordBatch{columns.Batch(append(slices.Concat(values, flags), columns.Longs(ordinals))...)}, order)
	return l, err
}

// byShare orders a chunk's rows by share, and within one by partition. They are moved
// while they are in the processor's cache, and the later moves are of long spans.
func byShare(c *chunk, shares int) (order columns.Selection, starts []int32) {
	type row struct{ number, share int32 }
	rows := make([]row, c.keys.Len())
	for i := range rows {
		rows[i] = row{int32(i), int32(keyset.ShareOf(c.keys.Value(i), shares))}
	}
	if c.partitionOf != nil {
		rows = keyset.Group(len(c.paths)+1, rows, func(r *row) int32 { return c.partitionOf[r.number] - anyPartition }).All()
	}
	grouped := keyset.Group(shares, rows, func(r *row) int32 { return r.share })
	order.Spans, starts = make([]columns.Span, 0, len(rows)), make([]int32, 1, shares+1)
	for share := range shares {
		for _, r := range grouped.Of(share) {
			order.Add(0, int(r.number))
		}
		starts = append(starts, int32(order.Rows))
	}
	return order, starts
}

func (s *scatterer) add(next labelled) {
	s.include(s.table.Config, next.chunk)
	next.chunk = nil
	name := fmt.Sprint(next.form.op, next.form.sparse, next.form.given.Fields())
	at, known := s.forms[name]
	if !known {
		at, s.forms[name], s.waiting = len(s.waiting), len(s.waiting), append(s.waiting, nil)
	}
	s.waiting[at], s.bytes = append(s.waiting[at], next), s.bytes+columns.Bytes(next.rows)
}

func (s *scatterer) flush(ctx context.Context) error {
	for _, alike := range s.waiting {
		sources, selections := make([]arrow.RecordBatch, len(alike)), make([]columns.Selection, len(s.shares))
		for i, l := range alike {
			sources[i] = l.rows
			for share, start := range l.starts[:len(s.shares)] {
				selections[share].AddRun(i, int(start), int(l.starts[share+1]-start))
			}
		}
		err := parallel.Each(ctx, s.threads, len(s.shares), func(_ context.Context, share int) error {
			for _, selection := range selections[share].Split(pieceRows) {
				block, err := spillSelection(s.file, sources, selection)
				if err != nil {
					return err
				}
				s.shares[share] = append(s.shares[share], shareBlock{block, alike[0].form})
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.waiting, s.forms, s.bytes = nil, map[string]int{}, 0
	return nil
}

func spillSelection(file *spill.File, sources []arrow.RecordBatch, selection columns.Selection) (spill.Block, error) {
	var arena columns.Arena
	defer arena.Release()
	rows, err := arena.GatherBatch(sources, selection)
	if err != nil {
		return spill.Block{}, err
	}
	return file.Append(rows)
}

// load reads a share back.
func (p *Prepared) load(ctx context.Context, share, threads int) (*changes, error) {
	pieces := make([]piece, len(p.shares[share]))
	err := parallel.Each(ctx, threads, len(pieces), func(_ context.Context, i int) (err error) {
		pieces[i], err = p.shares[share][i].piece(p.pieces)
		return err
	})
	if err != nil {
		return nil, err
	}
	c, err := prepare(ctx, p.table, pieces, threads)
	if err != nil {
		return nil, err
	}
	c.op = p.op
	return c, nil
}

func (b shareBlock) piece(input []piece) (piece, error) {
	stored, err := b.Read()
	if err != nil {
		return piece{}, err
	}
	values, given := stored.Columns(), b.form.given.NumFields()
	p := piece{
		op: b.form.op, sound: true, rows: array.NewRecordBatch(b.form.given, values[:given], stored.NumRows()), count: stored.NumRows(),
		ordinals: values[len(values)-1].(*array.Int64).Values(),
	}
	flags := make(absences, given)
	for i, column := range b.form.sparse {
		flags[column] = make([]bool, p.count)
		for row := range flags[column] {
			flags[column][row] = values[given+i].(*array.Boolean).Value(row)
		}
	}
	p.origin, p.sparse = scattered{pieces: input, ordinals: p.ordinals}, flags
	return p, nil
}
