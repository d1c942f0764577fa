package write

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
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
	// erase is a Delete of stored rows, given as their record key and partition path.
	erase Op = "ERASE"
)

// Input holds rows as they were given, in order, so that a write that loses a
// conflict can be made again. Past its budget it holds them on disk. The zero
// value is empty.
type Input struct {
	Evolution Evolution
	Memory    spill.Budget

	pieces   []piece
	retained []arrow.RecordBatch
	// weight is the memory that the rows would take to be written in one go.
	weight int64
	// storedWidth is the size of a row of the table, if that was measured.
	storedWidth int64
	// file is nil unless the pieces are spilled, and shares until they are sorted by key.
	file, shares *spill.File
}

const (
	// pieceRows is small enough to share one large batch among the cores.
	pieceRows = 64 << 10
	// piecesInBudget keeps the few pieces that are read back at once small beside the budget.
	piecesInBudget = 32
)

// Add reads a stream to its end. After an error it has added nothing.
func (in *Input) Add(ctx context.Context, op Op, rows sliceio.Batches) error {
	pieces, weight := len(in.pieces), in.weight
	var before int64
	for batch, err := range rows {
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = in.addBatch(op, batch, before)
		}
		if err != nil {
			in.pieces, in.weight = in.pieces[:pieces], weight
			return err
		}
		before += batch.NumRows()
	}
	return nil
}

func (in *Input) addBatch(op Op, batch arrow.RecordBatch, before int64) error {
	if batch == nil {
		return errs.New(errs.ErrInvalid, "a batch of the input is nil")
	}
	batch.Retain()
	in.retained = append(in.retained, batch)
	rows, limit, from := batch.NumRows(), in.Memory.Limit(), len(in.pieces)
	weight := columns.Bytes(batch) + rows*rowWeight
	step := max(1, min(pieceRows, limit/piecesInBudget/max(1, weight/max(1, rows))))
	source, _ := batch.(origin)
	var gaps sparse
	if op == Partial {
		gaps, _ = batch.(sparse)
	}
	borrowed := columns.Borrow(batch)
	for start := int64(0); start < rows; start += step {
		part := borrowed.NewSlice(start, min(start+step, rows))
		in.pieces = append(in.pieces, piece{
			op: op, rows: part, count: part.NumRows(), origin: source, sparse: gaps, start: start, before: before, first: rowsIn(in.pieces),
			sound: conform.HasSoundVariants(batch),
		})
	}
	if in.weight += weight; in.file == nil && in.weight <= limit/2 {
		return nil
	}
	if in.file == nil {
		in.file, from = in.Memory.NewFile(), 0
	}
	for i := from; i < len(in.pieces); i++ {
		if err := in.pieces[i].spillTo(in.file); err != nil {
			return err
		}
	}
	in.releaseBatches()
	return nil
}

func rowsIn(pieces []piece) int64 {
	if len(pieces) == 0 {
		return 0
	}
	last := &pieces[len(pieces)-1]
	return last.first + last.count
}

// Empty reports whether there are no rows.
func (in *Input) Empty() bool { return len(in.pieces) == 0 }

// Release lets go of the caller's batches and of all that was prepared, and leaves the input empty.
func (in *Input) Release() {
	in.releaseBatches()
	spill.CloseAll(in.file, in.shares)
	*in = Input{Evolution: in.Evolution, Memory: in.Memory}
}

func (in *Input) releaseBatches() {
	for _, batch := range in.retained {
		batch.Release()
	}
	in.retained = nil
}

// Schema returns the columns of the first rows to be stored, all nullable, or nil if there are none.
func (in *Input) Schema() (*schema.Schema, error) {
	for _, p := range in.pieces {
		if !p.hasRows() {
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

// InFirstFile places an InputError that is about the input's columns at its first row.
func (in *Input) InFirstFile(err error) error {
	if in.Empty() {
		return err
	}
	return in.pieces[0].place(err)
}
