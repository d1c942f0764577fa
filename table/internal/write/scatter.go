package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
)

const (
	// sharesInBudget leaves room beside the shares at hand for their stored versions and routed copies.
	sharesInBudget = 3 * sharesAtOnce
	maxShares      = 4096
	// piecesAhead is how far the disk is to be ahead of the pieces that are sorted.
	piecesAhead = 8
)

// form is what the rows of a block have in common. The block has the given
// columns in the table's types, then a flag for each sparse one, then the rows' ordinals.
type form struct {
	op     Op
	given  *arrow.Schema
	sparse []int
}

// labelled is a piece that has passed its checks, and its rows as they go to the shares.
type labelled struct {
	chunk *chunk
	hand  hand
	// arena holds the chunk.
	arena *columns.Arena
}

// scatter sorts an input of the given weight into shares that fit in memory.
func (in *Input) scatter(ctx context.Context, p *Prepared, weight int64, threads int) error {
	in.shares.Close()
	d := newDealer(in.Memory, int(min(ceilDiv(weight, in.Memory.Share(sharesInBudget).Limit()), p.rows(), maxShares)), threads)
	in.shares, p.reach, p.shares = d.file, newReach(), d.shares
	if in.filling(p.table) > 0 {
		p.sieve = newSieve(p.rows(), in.Memory)
	}
	tasks := func(yield func(parallel.Task[labelled], error) bool) {
		for i, next := range p.pieces {
			p.pieces[min(i+piecesAhead, len(p.pieces)-1)].block.Expect()
			task := func(_ context.Context, emit func(labelled) error) error {
				l, err := label(p.table, next, d)
				if err != nil {
					return next.place(err)
				}
				return emit(l)
			}
			if !yield(task, nil) {
				return
			}
		}
	}
	for next, err := range parallel.Ordered(ctx, d.threads, tasks) {
		if err != nil {
			return err
		}
		p.include(p.table.Config, next.chunk)
		p.sieve.add(next.chunk)
		next.arena.Release()
		if err := d.add(ctx, next.hand); err != nil {
			return err
		}
	}
	return d.flush(ctx)
}

func label(t *sliceio.Table, spilled piece, d *dealer) (l labelled, err error) {
	l.arena = new(columns.Arena)
	p, err := spilled.loaded(l.arena)
	if err == nil {
		l.chunk, err = newChunk(t, p)
	}
	if err != nil {
		return l, err
	}
	f, rows := l.chunk.inForm()
	l.hand, err = d.sorted(rows, l.chunk.keys, l.chunk.byPartition())
	l.hand.form = f
	return l, err
}

func (c *chunk) inForm() (*form, arrow.RecordBatch) {
	f := &form{op: c.op}
	var fields []arrow.Field
	var values, flags []arrow.Array
	for i, field := range c.conformed.Schema().Fields() {
		given := c.rows.Schema().FieldIndices(field.Name)
		if len(given) == 0 {
			continue
		}
		if c.sparse != nil && c.sparse.Absent(given[0]) != nil {
			f.sparse, flags = append(f.sparse, len(fields)), append(flags, columns.Flags(c.sparse.Absent(given[0])[c.start:][:c.count]))
		}
		fields, values = append(fields, field), append(values, c.conformed.Column(i))
	}
	ordinals := make([]int64, c.count)
	for row := range ordinals {
		ordinals[row] = c.first + int64(row)
	}
	f.given = arrow.NewSchema(fields, nil)
	return f, columns.Batch(append(slices.Concat(values, flags), columns.Longs(ordinals))...)
}

func (c *chunk) byPartition() []int32 {
	rows := make([]int32, c.keys.Len())
	for i := range rows {
		rows[i] = int32(i)
	}
	if len(c.paths) < 2 {
		return rows
	}
	return keyset.Group(len(c.paths)+1, rows, func(row *int32) int32 { return c.partitionOf[*row] - anyPartition }).All()
}
