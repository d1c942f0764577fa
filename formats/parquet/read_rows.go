package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

// nearRows is the gap between wanted rows from which skipping it pays.
const nearRows = 2048

// start checks the wanted rows against those of the group, and moves to the first.
func (r *groupReader) start(rows int64) (chunk.Options, error) {
	options := chunk.Options{Memory: r.Allocate, Sparse: r.Rows != nil}
	for i, row := range r.Rows {
		if row < 0 || row >= rows || i > 0 && row <= r.Rows[i-1] {
			return options, errs.New(errs.ErrInvalid, "row %d is out of order, or not among the %d of row group %d", row, rows, r.group)
		}
	}
	if len(r.Rows) > 0 {
		options.First = r.Rows[0]
	} else if options.Sparse {
		options.First = rows
	}
	r.left = rows - options.First
	return options, nil
}

// nextWanted reads a stretch of rows that lie near each other, and moves to the next.
func (r *groupReader) nextWanted() (arrow.RecordBatch, error) {
	if r.Rows == nil {
		return r.next(r.left)
	}
	first, near := r.Rows[0], 1
	for near < len(r.Rows) && r.Rows[near]-r.Rows[near-1] < nearRows && r.Rows[near]-first < r.rowsPerBatch {
		near++
	}
	stretch, err := r.next(r.Rows[near-1] - first + 1)
	if err != nil {
		return nil, err
	}
	end := first + stretch.NumRows()
	var wanted columns.Selection
	for ; len(r.Rows) > 0 && r.Rows[0] < end; r.Rows = r.Rows[1:] {
		wanted.Add(0, int(r.Rows[0]-first))
	}
	gap := r.left // no checksum covers a page's header, so their counts must be seen to add up
	if len(r.Rows) > 0 {
		gap = r.Rows[0] - end
	}
	for i, reader := range r.chunks {
		if err := reader.Skip(gap); err != nil {
			return nil, r.inLeaf(i, err)
		}
	}
	r.left -= gap
	return columns.GatherBatch([]arrow.RecordBatch{stretch}, wanted)
}
