package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	_ "github.com/apache/arrow-go/v18/arrow/extensions" // so that a UUID or a variant is read as one
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// arrowFormat reads Arrow IPC.
type arrowFormat struct {
	file *file
	// indexed tells the file format, which has a footer, from the stream.
	indexed bool
}

type arrowReader interface {
	Schema() *arrow.Schema
	Read() (arrow.RecordBatch, error)
}

func (f *arrowFormat) open() (reader arrowReader, done func(), err error) {
	done = func() {}
	defer errs.Recover(&err, errs.ErrBadInput, "bad message")
	if f.indexed {
		source, err := f.file.open()
		if err != nil {
			return nil, done, err
		}
		done = source.close
		if err = checkArrowFile(source.SectionReader); err == nil {
			reader, err = ipc.NewFileReader(source, f.limits()...)
		}
		return reader, done, err
	}
	content, err := f.file.stream()
	if err != nil {
		return nil, done, err
	}
	done = content.close
	reader, err = ipc.NewReader(&guardedStream{source: bufio.NewReader(content)}, f.limits()...)
	return reader, done, err
}

// limits keep a damaged length from asking for more memory than the file could fill.
func (f *arrowFormat) limits() []ipc.Option {
	body := f.file.size
	if f.file.compression != "" {
		body = min(maxArrowBatch, mostExpansion(body))
	}
	return []ipc.Option{
		ipc.WithBodySizeLimit(body),
		ipc.WithAllocator(&boundedAllocator{Allocator: memory.DefaultAllocator, room: f.file.size + mostExpansion(f.file.size)}),
	}
}

const maxArrowBatch = 4 << 30

// boundedAllocator panics, which can be recovered from, where the runtime would run out of memory.
type boundedAllocator struct {
	memory.Allocator
	// room is what is left for all that the reader has still to decompress.
	room int64
}

func (a *boundedAllocator) Allocate(size int) []byte {
	if a.room -= int64(size); a.room < 0 || int64(size) > maxArrowBatch {
		panic(fmt.Sprintf("a buffer claims %d bytes, which is past the limit on decompressed data", size))
	}
	return a.Allocator.Allocate(size)
}

// nextBatch returns nil at the end. What it returns is safe to index.
func nextBatch(reader arrowReader) (batch arrow.RecordBatch, err error) {
	defer errs.Recover(&err, errs.ErrBadInput, "bad message")
	// The reader wraps io.EOF where a message is cut short.
	if batch, err = reader.Read(); err != nil && errors.Unwrap(err) == nil && errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	batch.Retain()
	for i, values := range batch.Columns() {
		if err := array.ValidateFull(array.MakeFromData(withNullBuffers(values.Data()))); err != nil {
			return nil, fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
	}
	return batch, nil
}

// withNullBuffers gives arrays of the null type the one buffer that the
// validator expects, and that the reader leaves out.
func withNullBuffers(data arrow.ArrayData) arrow.ArrayData {
	if data.DataType().ID() == arrow.NULL {
		return array.NewNull(data.Len()).Data()
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		entries := withNullBuffers(data.Dictionary()).(*array.Data)
		return array.NewDataWithDictionary(data.DataType(), data.Len(), data.Buffers(), data.NullN(), data.Offset(), entries)
	}
	var children []arrow.ArrayData
	for _, child := range data.Children() {
		children = append(children, withNullBuffers(child))
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func (f *arrowFormat) survey(context.Context) iter.Seq[task] {
	return slices.Values([]task{func(_ context.Context, emit func(piece) error) error {
		reader, done, err := f.open()
		defer done()
		if err != nil {
			return f.file.damaged(err, "Arrow")
		}
		found := piece{columns: new(members)}
		for _, field := range reader.Schema().Fields() {
			if err := found.columns.addTyped(field.Name, arrowColumn(field)); err != nil {
				return err
			}
		}
		for found.rows == 0 {
			batch, err := nextBatch(reader)
			if err != nil {
				return f.file.damaged(err, "Arrow")
			}
			if batch == nil || batch.NumCols() == 0 {
				break
			}
			found.rows = int(batch.NumRows())
		}
		return emit(found)
	}})
}

func arrowColumn(field arrow.Field) *typedColumn {
	column := &typedColumn{onlyNulls: field.Type.ID() == arrow.NULL}
	column.findElement(field.Type)
	converted, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{field}, nil))
	if column.err = err; err == nil {
		column.Type = converted.Fields[0].Type
	}
	return column
}

func (f *arrowFormat) read(_ context.Context, p *plan) iter.Seq[task] {
	return func(yield func(task) bool) {
		reader, done, err := f.open()
		defer done()
		for err == nil {
			var batch arrow.RecordBatch
			if batch, err = nextBatch(reader); batch == nil {
				break
			}
			for start, step := int64(0), int64(p.batchRows()); start < batch.NumRows(); start += step {
				if !yield(func(_ context.Context, emit func(piece) error) (err error) {
					defer errs.Recover(&err, errs.ErrBadInput, f.file.name+": the Arrow data is damaged")
					return p.emitTyped(batch.NewSlice(start, min(start+step, batch.NumRows())), emit)
				}) {
					return
				}
			}
		}
		if err != nil {
			yield(failing(f.file.damaged(err, "Arrow")))
		}
	}
}
