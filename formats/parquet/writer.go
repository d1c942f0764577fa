package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

const (
	groupRows  = 128 << 10
	groupBytes = 64 << 20
	// Batches are taken in steps, after each of which a page or row group may end.
	stepRows  = 2048
	stepBytes = 1 << 20

	application = "parka version "
	// createdBy has the form that Java readers must parse before they trust statistics.
	// The number is that of this writer's output, for readers that work around old faults.
	createdBy = application + "1.0.0"
)

var codecs = map[string]format.CompressionCodec{
	"": format.Zstd, "zstd": format.Zstd, "snappy": format.Snappy, "gzip": format.Gzip, "none": format.Uncompressed,
}

var errClosed = errs.New(errs.ErrInvalid, "the Parquet writer is closed")

// WriterOptions adjusts a Writer. The zero value makes Hudi base files.
type WriterOptions struct {
	// Compression is zstd (the default, at level 1), snappy, gzip or none.
	// Vectors are never compressed.
	Compression string
	// AnnotateVariant marks VARIANT columns as such. Spark 4.0 cannot open the file then.
	AnnotateVariant bool
	// VectorsAsLists writes each VECTOR as a list, which any program can use. Hudi cannot.
	VectorsAsLists bool
	// MetaBoundsOnly gives every file, even an empty one, a minimum and a maximum on
	// Hudi's meta columns and on no other. Daft needs all files alike in that.
	MetaBoundsOnly bool
}

// Writer writes a Parquet file, holding one row group in memory at a time.
// It is not safe for concurrent use. After a failure, every call fails.
type Writer struct {
	out     *bufio.Writer
	offset  int64
	schema  *arrow.Schema
	vectors string
	root    *node
	paths   [][]string
	flattener
	twin           twin
	metaBoundsOnly bool

	footer meta.File
	// rows and bytes are those of the open row group.
	rows, bytes int
	err         error
}

// NewWriter starts a file with the given columns.
func NewWriter(w io.Writer, s *schema.Schema, options WriterOptions) (*Writer, error) {
	compression, ok := codecs[options.Compression]
	if !ok {
		return nil, errs.New(errs.ErrInvalid, "unknown compression %q; use zstd, snappy, gzip or none", options.Compression)
	}
	if len(s.Fields) == 0 {
		return nil, errs.New(errs.ErrInvalid, "a Parquet file needs a column")
	}
	l := layout{options: options}
	l.addGroup(format.SchemaElement{Name: cmp.Or(s.Name, "schema")}, len(s.Fields))
	if err := l.addFields(s.Fields); err != nil {
		return nil, err
	}
	root, _, err := parseTree(l.elements)
	if err != nil {
		return nil, err
	}
	writer := &Writer{
		out: bufio.NewWriterSize(w, 16<<10), offset: int64(len(magic)), schema: s.Arrow(), vectors: text.FormatVectorColumns(s), root: root,
		footer: meta.File{Version: 1, Schema: l.elements, CreatedBy: createdBy}, metaBoundsOnly: options.MetaBoundsOnly,
	}
	for i, n := range root.children {
		writer.addLeaves(n, nil, s.Fields[i].Type.Kind == schema.Vector, compression)
	}
	_, err = writer.out.WriteString(magic)
	return writer, err
}

func (w *Writer) addLeaves(n *node, parents []string, vector bool, compression format.CompressionCodec) {
	path := append(slices.Clip(parents), n.Name)
	for _, child := range n.children {
		w.addLeaves(child, path, vector, compression)
	}
	if !n.isLeaf {
		return
	}
	content := chunk.Natural
	switch {
	case vector:
		content, compression = chunk.Opaque, format.Uncompressed
	case annotated[*format.StringType](n):
		content = chunk.Text
	case annotated[*format.DecimalType](n):
		content = chunk.Decimal
	}
	w.leaves, w.paths = append(w.leaves, chunk.NewWriter(n.column, content, compression)), append(w.paths, path)
	w.footer.ColumnOrders = append(w.footer.ColumnOrders, meta.ColumnOrder{ByType: &struct{}{}})
}

// Write adds rows in the Arrow form of the schema. It keeps none of their memory.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if w.err == nil {
		w.err = w.check(batch)
	}
	for first := 0; w.err == nil && first < int(batch.NumRows()); {
		count, size := w.nextStep(batch, first)
		w.err = w.writeStep(batch, first, count, size)
		first += count
	}
	return w.err
}

func (w *Writer) check(batch arrow.RecordBatch) error {
	if int(batch.NumCols()) != w.schema.NumFields() {
		return errs.New(errs.ErrInvalid, "the batch has %d columns, and the file %d", batch.NumCols(), w.schema.NumFields())
	}
	for i, column := range batch.Columns() {
		if f := w.schema.Field(i); batch.ColumnName(i) != f.Name || !arrow.TypeEqual(column.DataType(), f.Type) {
			return errs.New(errs.ErrInvalid, "the batch has column %q of %s where the file has %q of %s",
				batch.ColumnName(i), column.DataType(), f.Name, f.Type)
		}
	}
	return nil
}

// nextStep returns how many rows to take next, and their bytes.
func (w *Writer) nextStep(batch arrow.RecordBatch, first int) (count, size int) {
	for count = min(stepRows, int(batch.NumRows())-first, groupRows-w.rows); ; count /= 2 {
		size = 0
		for _, column := range batch.Columns() {
			size += sizeOf(column.Data(), first, count)
		}
		if size <= stepBytes || count == 1 {
			return count, size
		}
	}
}

func (w *Writer) writeStep(batch arrow.RecordBatch, first, count, size int) error {
	if w.twin.follow(w.root, batch, first, count) {
		if err := w.endGroup(); err != nil {
			return err
		}
		w.twin.column = 0
	}
	w.rows, w.bytes = w.rows+count, w.bytes+size
	for i, n := range w.root.children {
		if i > 0 && i == w.twin.column {
			continue
		}
		if err := w.flatten(n, batch.Column(i).Data(), entries{count: count, first: first}); err != nil {
			return fmt.Errorf("column %q: %w", n.Name, err)
		}
	}
	if w.rows >= groupRows || w.bytes >= groupBytes {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	return w.flushGroup()
}

func (w *Writer) flushGroup() error {
	group := meta.Group{Rows: int64(w.rows), Offset: w.offset, Chunks: make([]meta.Chunk, len(w.leaves))}
	for i, leaf := range w.leaves {
		flush := leaf.Flush
		if w.twin.column > 0 && i == w.root.children[w.twin.column].index {
			flush = w.leaves[w.root.children[w.twin.key].index].Repeat
		}
		pages, err := flush(w.out, w.offset)
		if err != nil {
			return fmt.Errorf("writing Parquet: %w", err)
		}
		pages.Path = w.paths[i]
		group.Chunks[i] = meta.Chunk{FileOffset: w.offset, Pages: pages}
		group.Size += pages.Size
		w.offset += pages.CompressedSize
	}
	group.CompressedSize = w.offset - group.Offset
	w.footer.Groups, w.footer.Rows = append(w.footer.Groups, group), w.footer.Rows+group.Rows
	w.rows, w.bytes = 0, 0
	return nil
}

// Close ends the file with the given key-value metadata, to which it adds Hudi's
// list of VECTOR columns. It does not close the underlying writer.
func (w *Writer) Close(footer map[string]string) error {
	err := w.err
	if err == nil {
		err = w.endGroup()
	}
	if err == nil && w.metaBoundsOnly {
		err = w.keepMetaBounds()
	}
	if err == nil {
		err = w.writeFooter(footer)
	}
	for _, leaf := range w.leaves {
		leaf.Close()
	}
	w.leaves, w.err = nil, cmp.Or(err, errClosed)
	return err
}

func (w *Writer) writeFooter(pairs map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if key != text.VectorColumnsKey {
			w.footer.Pairs = append(w.footer.Pairs, meta.Pair{Key: key, Value: thrift.New(pairs[key])})
		}
	}
	if w.vectors != "" {
		w.footer.Pairs = append(w.footer.Pairs, meta.Pair{Key: text.VectorColumnsKey, Value: thrift.New(w.vectors)})
	}
	footer, err := meta.Encode(&w.footer)
	if err == nil {
		_, err = w.out.Write(sealOf(footer))
	}
	if err == nil {
		_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	if err == nil {
		err = w.out.Flush()
	}
	if err != nil {
		return fmt.Errorf("writing Parquet: %w", err)
	}
	return nil
}
