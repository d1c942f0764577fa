package write

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/spill"
)

// rowList is rows on their way to a file, a batch at a time.
type rowList struct {
	runs  []run
	count int
}

// run is a selection of rows in memory, or else part of a block.
type run struct {
	sources   []arrow.RecordBatch
	selection columns.Selection

	block      spill.Block
	skip, rows int
	// ordinal is about where in the input the rows stood.
	ordinal int64
}

func (r run) load(arena *columns.Arena) (arrow.RecordBatch, error) {
	if r.sources != nil {
		return arena.GatherBatch(r.sources, r.selection)
	}
	batch, err := r.block.Lend(arena)
	if err != nil {
		return nil, err
	}
	return batch.NewSlice(int64(r.skip), int64(r.skip+r.rows)), nil
}

func (r run) cut(rows int) (head, tail run) {
	head, tail = r, r
	head.rows, tail.skip, tail.rows = rows, r.skip+rows, r.rows-rows
	if r.sources != nil {
		head.selection, tail.selection = r.selection.Cut(rows)
	}
	return head, tail
}

func (l *rowList) add(runs ...run) {
	for _, r := range runs {
		l.runs, l.count = append(l.runs, r), l.count+r.rows
	}
}

// expectAfter keeps the disk some runs ahead of the one that is loaded.
func (l *rowList) expectAfter(at int) {
	const ahead = 16
	if at%ahead == 0 {
		for _, r := range l.runs[at:min(at+2*ahead, len(l.runs))] {
			r.block.Expect()
		}
	}
}

// inInputOrder undoes most of what sorting by key hash did, so that keys and
// times that rose in the input rise in the files, which can then be pruned.
func (l *rowList) inInputOrder() {
	slices.SortStableFunc(l.runs, func(a, b run) int { return cmp.Compare(a.ordinal, b.ordinal) })
}

// split cuts the list into pieces of the given number of rows, and a last one of the rest.
func (l *rowList) split(rows int) (pieces []rowList) {
	var open rowList
	for _, r := range l.runs {
		for open.count+r.rows > rows {
			var head run
			if open.count < rows {
				head, r = r.cut(rows - open.count)
				open.add(head)
			}
			pieces, open = append(pieces, open), rowList{}
		}
		open.add(r)
	}
	return append(pieces, open)
}

// loadAll returns the rows of some lists, in order.
func loadAll(lists ...rowList) (batches []arrow.RecordBatch, err error) {
	for _, list := range lists {
		for _, r := range list.runs {
			batch, err := r.load(nil)
			if err != nil {
				return nil, err
			}
			batches = append(batches, batch)
		}
	}
	return batches, nil
}
