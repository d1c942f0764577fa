package write

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// Op is what rows are given for. Its value is Hudi's name for the operation.
type Op string

// The operations.
const (
	Upsert Op = "UPSERT"
	Insert Op = "INSERT"
	Delete Op = "DELETE"
	// Partial becomes an Upsert once the columns that its rows lack are filled.
	Partial Op = "PARTIAL"
)

// Input holds rows as they were given, in order, so that a write that loses a
// conflict can be made again. The zero value is empty.
type Input struct {
	Evolution Evolution

	pieces   []piece
	retained []arrow.RecordBatch
}

// pieceRows is small enough to share one large batch among the cores.
const pieceRows = 64 << 10

// piece is part of one of the caller's batches.
type piece struct {
	op   Op
	rows arrow.RecordBatch
	// origin is nil for rows from memory.
	origin origin
	// sparse is nil if every row has all of the columns.
	sparse sparse
	// filled means that each row has taken in the ones before it.
	filled bool
	// start is the piece's first row within its batch, and before the number of
	// rows in the stream ahead of that batch.
	start, before int64
}

func (p piece) hasRows() bool { return p.op != Delete }

// origin is a batch that knows where in a file each of its rows stood.
type origin interface {
	Origin(row int) (file string, number, line int64)
}

// Add reads a stream to its end. After an error it has added nothing.
func (in *Input) Add(ctx context.Context, op Op, rows sliceio.Batches) error {
	var pieces []piece
	var before int64
	for batch, err := range rows {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if batch == nil {
			return errs.New(errs.ErrInvalid, "a batch of the input is nil")
		}
		batch.Retain()
		in.retained = append(in.retained, batch)
		source, _ := batch.(origin)
		gaps, _ := batch.(sparse)
		borrowed := columns.Borrow(batch)
		for start := int64(0); start < batch.NumRows(); start += pieceRows {
			part := borrowed.NewSlice(start, min(start+pieceRows, batch.NumRows()))
			pieces = append(pieces, piece{op: op, rows: part, origin: source, sparse: gaps, start: start, before: before})
		}
		before += batch.NumRows()
	}
	in.pieces = append(in.pieces, pieces...)
	return nil
}

// Empty reports whether there are no rows.
func (in *Input) Empty() bool { return len(in.pieces) == 0 }

// Release lets go of the caller's batches, and leaves the input empty.
func (in *Input) Release() {
	for _, batch := range in.retained {
		batch.Release()
	}
	in.pieces, in.retained = nil, nil
}

// Schema returns the columns of the first rows to be stored, all nullable, or nil if there are none.
func (in *Input) Schema() (*schema.Schema, error) {
	for _, p := range in.pieces {
		if p.op == Delete {
			continue
		}
		inferred, err := schema.FromArrow(p.rows.Schema())
		if err != nil {
			return nil, err
		}
		for i, f := range inferred.Fields {
			inferred.Fields[i].Nullable, inferred.Fields[i].Type = true, conform.Inferred(f.Type)
		}
		return inferred, nil
	}
	return nil, nil
}

// place turns the row of an InputError, counted within the piece, into its place in the input.
func (p *piece) place(err error) error {
	var bad *errs.InputError
	if !errors.As(err, &bad) {
		return err
	}
	placed := *bad
	row := p.start + max(bad.Row, 1) - 1
	placed.Row = p.before + row + 1
	if p.origin != nil {
		placed.File, placed.Row, placed.Line = p.origin.Origin(int(row))
	}
	return &placed
}

// InFirstFile places an InputError that is about the input's columns at its first row.
func (in *Input) InFirstFile(err error) error {
	if in.Empty() {
		return err
	}
	return in.pieces[0].place(err)
}
