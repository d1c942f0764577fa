package lance

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	v20 "github.com/parkalake/parka/formats/lance/internal/v20"
	v21 "github.com/parkalake/parka/formats/lance/internal/v21"
	"github.com/parkalake/parka/internal/errs"
)

const (
	maxBatchRows    = 64 << 10
	usualBatchBytes = 16 << 20
	// Lent memory is the faster for staying in the processor's cache.
	lentBatchBytes = 4 << 20
)

// Read yields count rows from row start on, or as many as there are. The first
// error ends the sequence.
//
// A batch has those of the columns that the file has, in the order given; nil
// means all of them. It holds at most 65,536 rows and usually 16 MiB, never over
// 48 MiB unless it is a single row. It stays valid for good and needs no Release.
func (f *File) Read(ctx context.Context, start, count int64, columns []string) iter.Seq2[arrow.RecordBatch, error] {
	return f.ReadInto(ctx, start, count, columns, nil)
}

// ReadInto is Read with smaller batches, whose values of fixed size are in memory from allocate,
// unless that is nil. It need not clear the memory. Once the caller has done with a
// batch, all that allocate gave before that batch was yielded may be reused.
func (f *File) ReadInto(ctx context.Context, start, count int64, columns []string, allocate func(size int) []byte) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if start < 0 || count < 0 {
			yield(nil, errs.New(errs.ErrInvalid, "cannot read %d rows from row %d; neither may be negative", count, start))
			return
		}
		s, err := f.newScan(f.project(columns), allocate)
		if err != nil {
			yield(nil, err)
			return
		}
		row := int(min(start, f.Rows()))
		for end := row + int(min(count, f.Rows()-int64(row))); row < end; {
			batch, err := s.next(ctx, row, end-row)
			if !yield(batch, err) || err != nil {
				return
			}
			row += int(batch.NumRows())
		}
	}
}

// scan is the state of one Read.
type scan struct {
	schema  *arrow.Schema
	readers []fields.Reader
	budget  *budget.Budget
	// batchRows is the guess at how many rows make batchBytes.
	batchRows  int
	batchBytes int64
}

func (f *File) newScan(nodes []*fields.Node, allocate func(int) []byte) (*scan, error) {
	in := f.container.NewInput()
	newReader := v21.NewReader
	if in.Version == container.V20 {
		newReader = v20.NewReader
	}
	s := &scan{budget: in.Budget, batchBytes: usualBatchBytes}
	if in.Budget.Allocate = allocate; allocate != nil {
		s.batchBytes = lentBatchBytes
	}
	var stored int64
	for _, node := range nodes {
		if node.Err != nil {
			return nil, node.Err
		}
		reader, err := newReader(in, node)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", node.Field.Name, err)
		}
		s.readers, stored = append(s.readers, reader), stored+f.storedBytes(node)
	}
	s.schema, s.batchRows = arrowSchema(nodes), s.rowsPerBatch(in.Rows, stored)
	return s, nil
}

func (f *File) storedBytes(root *fields.Node) (bytes int64) {
	root.Walk(func(n *fields.Node) {
		if n.Column < 0 {
			return
		}
		if column, err := f.container.Column(n.Column); err == nil {
			bytes += column.Bytes
		}
	})
	return bytes
}

func (s *scan) rowsPerBatch(rows int, bytes int64) int {
	return int(min(max(s.batchBytes*int64(rows)/max(bytes, 1), 1), maxBatchRows))
}

// next reads a batch of at most count rows. Stored sizes say little about decoded
// ones, so it learns from each batch, and starts over if one grows too large.
func (s *scan) next(ctx context.Context, start, count int) (arrow.RecordBatch, error) {
	for {
		count = min(count, s.batchRows)
		s.budget.Begin(count)
		batch, err := s.read(ctx, start, count)
		if !errors.Is(err, budget.ErrSpent) {
			s.batchRows = min(s.rowsPerBatch(count, int64(s.budget.Spent())), 4*count)
			return batch, err
		}
		s.batchRows = max(count/4, 1)
	}
}

func (s *scan) read(ctx context.Context, start, count int) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(s.readers))
	for i, reader := range s.readers {
		if ctx.Err() != nil {
			break
		}
		data, err := reader.Read(start, count)
		if err != nil {
			return nil, fmt.Errorf("column %q, rows %d to %d: %w", s.schema.Field(i).Name, start, start+count-1, err)
		}
		columns[i] = array.MakeFromData(data)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return array.NewRecordBatch(s.schema, columns, int64(count)), nil
}
