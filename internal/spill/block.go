package spill

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/parkalake/parka/internal/columns"
)

// Block is a batch, or some bytes, in a File.
type Block struct {
	in           *stripe
	offset, size int64
	// twin, unless 0, is a column that is stored once with the first, as a record key is with its column.
	twin int
}

// Size returns the block's bytes, in the file and once read.
func (b Block) Size() int64 { return b.size }

// Read returns the batch, on the Go heap. It needs no Release.
func (b Block) Read() (arrow.RecordBatch, error) { return b.Lend(nil) }

// Lend is Read into an arena.
func (b Block) Lend(arena *columns.Arena) (arrow.RecordBatch, error) {
	stream, err := ipc.NewReader(io.NewSectionReader(b.in.file, b.offset, b.size), ipc.WithAllocator(lender{arena}))
	if err != nil {
		return nil, b.in.explain(err)
	}
	batch, err := stream.Read()
	if err == nil && b.twin > 0 {
		batch = withColumn(batch, b.twin, batch.Column(0))
	}
	return batch, b.in.explain(err)
}

// Bytes returns, in an arena, what AppendBytes was given.
func (b Block) Bytes(arena *columns.Arena) ([]byte, error) {
	content := arena.Bytes(int(b.size))
	_, err := b.in.file.ReadAt(content, b.offset)
	return content, b.in.explain(err)
}

// Expect has the disk start on a block that is soon to be read. The zero Block is passed over.
func (b Block) Expect() {
	if b.size > 0 {
		startReading(b.in.file, b.offset, b.size)
	}
}

// withoutTwin empties the first column that is the very array of column 0.
func withoutTwin(batch arrow.RecordBatch) (_ arrow.RecordBatch, twin int) {
	for i, column := range batch.Columns() {
		if i > 0 && column == batch.Column(0) {
			return withColumn(batch, i, array.NewNull(column.Len())), i
		}
	}
	return batch, 0
}

func withColumn(batch arrow.RecordBatch, at int, column arrow.Array) arrow.RecordBatch {
	fields, values := batch.Schema().Fields(), slices.Clone(batch.Columns())
	fields[at].Type, values[at] = column.DataType(), column
	return array.NewRecordBatch(arrow.NewSchema(fields, new(batch.Schema().Metadata())), values, batch.NumRows())
}

// lender is an arena as Arrow's reader takes it. That fills all that it asks for.
type lender struct{ arena *columns.Arena }

func (l lender) Allocate(size int) []byte { return l.arena.Bytes(size) }
func (lender) Free([]byte)                {}

func (l lender) Reallocate(size int, old []byte) []byte {
	grown := l.Allocate(size)
	copy(grown, old)
	return grown
}
