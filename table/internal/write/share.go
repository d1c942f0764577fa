package write

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/parallel"
)

// sharesAtOnce lets one share have the cores while another is at a step that takes one, or waits for the disk.
const sharesAtOnce = 2

// eachShare yields, in order, what work makes of the changes, which are whole or
// in shares. The memory of a share's rows is taken back when its work returns.
func eachShare[T any](ctx context.Context, p *Prepared, threads int, work func(ctx context.Context, c *changes, threads int) (T, error)) iter.Seq2[T, error] {
	if p.whole != nil {
		return func(yield func(T, error) bool) { yield(work(ctx, p.whole, threads)) }
	}
	atOnce := min(sharesAtOnce, parallel.Threads(threads))
	threads = parallel.Share(threads, atOnce)
	return parallel.Ordered(ctx, atOnce, func(yield func(parallel.Task[T], error) bool) {
		for share, blocks := range p.shares {
			expect(blocks)
			task := func(ctx context.Context, emit func(T) error) error {
				arenas := make([]columns.Arena, len(blocks))
				c, err := p.load(ctx, share, arenas, threads)
				if err != nil {
					return err
				}
				made, err := work(ctx, c, threads)
				if err != nil {
					return err
				}
				for i := range arenas {
					arenas[i].Release()
				}
				return emit(made)
			}
			if len(blocks) > 0 && !yield(task, nil) {
				return
			}
		}
	})
}

func expect(blocks []shareBlock) {
	for _, block := range blocks {
		block.Expect()
	}
}

// load reads a share back, with an arena for each block.
func (p *Prepared) load(ctx context.Context, share int, arenas []columns.Arena, threads int) (*changes, error) {
	pieces := make([]piece, len(p.shares[share]))
	err := parallel.Each(ctx, threads, len(pieces), func(_ context.Context, i int) (err error) {
		pieces[i], err = p.shares[share][i].piece(p.pieces, &arenas[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	c, err := prepare(ctx, p.table, pieces, threads)
	if err != nil {
		return nil, err
	}
	c.op, c.share = p.op, share
	return c, nil
}

func (b shareBlock) piece(input []piece, arena *columns.Arena) (piece, error) {
	stored, err := b.Lend(arena)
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
