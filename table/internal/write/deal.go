package write

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/spill"
)

// dealer sorts rows into shares on the disk, by the hash of their keys. It holds
// rows back until each share's make a block that is worth a read.
type dealer struct {
	file    *spill.File
	shares  [][]shareBlock
	threads int
	// limit bounds bytes, the size of the rows that wait.
	limit, bytes int64
	// waiting holds the hands of each of the forms.
	waiting [][]hand
	forms   map[string]int
}

// shareBlock is some rows of one share.
type shareBlock struct {
	spill.Block
	form *form
}

// hand is a batch on its way to the shares.
type hand struct {
	// form is nil for rows of the table.
	form *form
	// rows are sorted by share, and starts has where each share begins, and then their end.
	rows   arrow.RecordBatch
	starts []int32
	arena  *columns.Arena
}

const (
	// handsInBudget leaves room beside the rows that wait for those that are being sorted.
	handsInBudget = 4
	// dealingThreads bounds the batches that are being sorted.
	dealingThreads = 4
)

func newDealer(memory spill.Budget, shares, threads int) *dealer {
	return &dealer{
		file: memory.NewFile(), shares: make([][]shareBlock, shares), threads: min(parallel.Threads(threads), dealingThreads),
		limit: memory.Share(handsInBudget).Limit(), forms: map[string]int{},
	}
}

// sorted copies the chosen rows by share, and within one in the order given. They are
// moved while they are in the processor's cache, and the later moves are of long spans.
func (d *dealer) sorted(rows arrow.RecordBatch, keys *array.String, chosen []int32) (h hand, err error) {
	type dealt struct{ row, share int32 }
	all := make([]dealt, len(chosen))
	for i, row := range chosen {
		all[i] = dealt{row, int32(keyset.ShareOf(keys.Value(int(row)), len(d.shares)))}
	}
	grouped := keyset.Group(len(d.shares), all, func(r *dealt) int32 { return r.share })
	order := columns.Selection{Spans: make([]columns.Span, 0, len(chosen))}
	h.starts, h.arena = make([]int32, 1, len(d.shares)+1), new(columns.Arena)
	for share := range d.shares {
		for _, r := range grouped.Of(share) {
			order.Add(0, int(r.row))
		}
		h.starts = append(h.starts, int32(order.Rows))
	}
	h.rows, err = h.arena.CopyBatch([]arrow.RecordBatch{rows}, order)
	return h, err
}

func (d *dealer) add(ctx context.Context, next hand) error {
	name := ""
	if next.form != nil {
		name = fmt.Sprint(next.form.op, next.form.sparse, next.form.given.Fields())
	}
	at, known := d.forms[name]
	if !known {
		at, d.forms[name], d.waiting = len(d.waiting), len(d.waiting), append(d.waiting, nil)
	}
	d.waiting[at] = append(d.waiting[at], next)
	if d.bytes += columns.Bytes(next.rows) + 4*int64(len(next.starts)); d.bytes > d.limit {
		return d.flush(ctx)
	}
	return nil
}

func (d *dealer) flush(ctx context.Context) error {
	for _, alike := range d.waiting {
		if err := d.store(ctx, alike); err != nil {
			return err
		}
		for _, h := range alike {
			h.arena.Release()
		}
	}
	d.waiting, d.forms, d.bytes = nil, map[string]int{}, 0
	return nil
}

func (d *dealer) store(ctx context.Context, alike []hand) error {
	sources := make([]arrow.RecordBatch, len(alike))
	for i, h := range alike {
		sources[i] = h.rows
	}
	return parallel.Each(ctx, d.threads, len(d.shares), func(_ context.Context, share int) error {
		var rows columns.Selection
		for i, h := range alike {
			rows.AddRun(i, int(h.starts[share]), int(h.starts[share+1]-h.starts[share]))
		}
		for _, selection := range rows.Split(pieceRows) {
			block, err := spillSelection(d.file, sources, selection)
			if err != nil {
				return err
			}
			d.shares[share] = append(d.shares[share], shareBlock{block, alike[0].form})
		}
		return nil
	})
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
