package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// rowWeight is what a row's key text, its place among the keys and its stored version take.
const rowWeight = 200

// filling counts the rows that may take values from the versions before them.
func (in *Input) filling(t *sliceio.Table) (rows int64) {
	for i := range in.pieces {
		if p := &in.pieces[i]; p.op == Partial || p.op == Upsert && t.Fills() {
			rows += p.count
		}
	}
	return rows
}

// weightIn is the input's weight in a table. If some rows are filled, each key
// brings in its stored row, and those rows then grow to that size.
func (in *Input) weightIn(t *sliceio.Table) int64 {
	filling := in.filling(t)
	if filling == 0 {
		return in.weight
	}
	rows, width := rowsIn(in.pieces), max(in.storedWidth, columns.UsualBytes(t.Schema.Arrow().Fields()...))
	return max(in.weight, rows*rowWeight+(rows+filling)*width)
}

// weighStored measures some of the table's rows, since types do not tell how long texts and lists are.
// It spares an input that would fit even if they were very long.
func (in *Input) weighStored(ctx context.Context, current *snapshot.Snapshot) error {
	const veryLong = 64 << 10
	if in.filling(current.Table) == 0 || rowsIn(in.pieces)*veryLong < in.Memory.Limit() {
		return nil
	}
	stored, err := current.Slices(ctx)
	if err != nil || len(stored) == 0 {
		return err
	}
	sample := slices.MaxFunc(stored, func(a, b filegroup.Slice) int { return cmp.Compare(sliceio.Bytes(a), sliceio.Bytes(b)) })
	if sample.Base != nil {
		sample.Logs = nil
	}
	query := sliceio.Query{Columns: current.Schema.Names()}
	for batch, err := range sliceio.Read(ctx, current.Table, []filegroup.Slice{sample}, query, 1, sliceio.Unchanged) {
		if err == nil {
			in.storedWidth = columns.Bytes(batch) / batch.NumRows()
		}
		return err
	}
	return nil
}
