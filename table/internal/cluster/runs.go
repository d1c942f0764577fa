package cluster

import (
	"container/heap"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/schema"
)

// mergedAtOnce is how many runs one pass merges. It holds a block of each.
const mergedAtOnce = 24

// run is sorted rows on the disk.
type run []spill.Block

// runs holds what a sort has no room for.
type runs struct {
	by   []schema.Field
	file *spill.File
	// blockRows is the rows of a block.
	blockRows int
	sorted    []run
}

type visitor = func(arrow.RecordBatch) error

// add stores the rows that fill visits, which are in order.
func (r *runs) add(fill func(visitor) error) error {
	var stored run
	err := fill(func(rows arrow.RecordBatch) error {
		block, err := r.file.Append(rows)
		stored = append(stored, block)
		return err
	})
	r.sorted = append(r.sorted, stored)
	return err
}

// mergeAll visits all the rows in order. Equal ones keep the order of their runs.
func (r *runs) mergeAll(ctx context.Context, visit visitor) error {
	for len(r.sorted) > mergedAtOnce {
		shorter := r.sorted
		r.sorted = nil
		for some := range slices.Chunk(shorter, mergedAtOnce) {
			if err := r.add(func(visit visitor) error { return r.merge(ctx, some, visit) }); err != nil {
				return err
			}
		}
	}
	return r.merge(ctx, r.sorted, visit)
}

func (r *runs) merge(ctx context.Context, some []run, visit visitor) error {
	var m merger
	for i, blocks := range some {
		c := &cursor{run: i, left: blocks}
		if err := m.load(c, r.by); err != nil {
			return err
		}
		heap.Push(&m.cursors, c)
	}
	for len(m.cursors) > 0 {
		rows, err := m.next(r.blockRows, r.by)
		if err == nil {
			err = visit(rows)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cursor is the next row of a run.
type cursor struct {
	run  int
	left run
	rows arrow.RecordBatch
	keys []sortColumn
	row  int
	// source is the place of rows among those of the batch that is being made.
	source int
}

type merger struct {
	cursors cursorHeap
	sources []arrow.RecordBatch
}

func (m *merger) load(c *cursor, by []schema.Field) (err error) {
	if c.rows, err = c.left[0].Read(); err != nil {
		return err
	}
	c.left, c.row, c.source, m.sources = c.left[1:], 0, len(m.sources), append(m.sources, c.rows)
	c.keys, err = sortColumns(c.rows, by)
	return err
}

func (m *merger) next(rows int, by []schema.Field) (arrow.RecordBatch, error) {
	m.sources = nil
	for i, c := range m.cursors {
		c.source, m.sources = i, append(m.sources, c.rows)
	}
	var picked columns.Selection
	for picked.Rows < rows && len(m.cursors) > 0 {
		c := m.cursors[0]
		picked.Add(c.source, c.row)
		if c.row++; c.row == int(c.rows.NumRows()) {
			if len(c.left) == 0 {
				heap.Pop(&m.cursors)
				continue
			}
			if err := m.load(c, by); err != nil {
				return nil, err
			}
		}
		heap.Fix(&m.cursors, 0)
	}
	return columns.GatherBatch(m.sources, picked)
}

type cursorHeap []*cursor

func (h cursorHeap) Len() int      { return len(h) }
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursorHeap) Less(i, j int) bool {
	order := compareRows(h[i].keys, h[i].row, h[j].keys, h[j].row)
	return order < 0 || order == 0 && h[i].run < h[j].run
}

func (h *cursorHeap) Pop() (last any) {
	last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return last
}
