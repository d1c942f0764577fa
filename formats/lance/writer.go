package lance

import (
	"cmp"
	"io"
	"maps"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/v20"
	"github.com/parkalake/parka/formats/lance/internal/v21"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

const (
	usualPageBytes = 8 << 20
	// A wide schema gets smaller pages, so that all of them together stay near pendingBytes.
	pendingBytes   = 64 << 20
	leastPageBytes = 64 << 10
	maxPageBytes   = 1 << 30
)

// WriterOptions tune a Writer. The zero value works.
type WriterOptions struct {
	// Version is "2.0", "2.1" or "2.2". By default it is the oldest that holds
	// every row of the schema. Under 2.0 a null struct is an error.
	Version string
	// PageBytes is about how much of each column is held before it is written.
	// The default is 8 MiB, and less for over 8 columns.
	PageBytes int
}

// Writer writes one file. It is not safe for concurrent use. After any error
// the file is lost, and all further calls return that error.
type Writer struct {
	out           *container.Output
	stored        []container.Field
	roots         []*fields.Node
	columns       []fields.Writer
	pageBytes     int
	vectorColumns string
	rows          int
	err           error
}

// NewWriter starts a file whose schema passes [Check].
func NewWriter(w io.Writer, s *schema.Schema, options WriterOptions) (*Writer, error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	if options.PageBytes < 0 || options.PageBytes > maxPageBytes {
		return nil, errs.New(errs.ErrInvalid, "a Lance page cannot hold %d bytes; give up to 1 GiB", options.PageBytes)
	}
	stored := fields.Store(s)
	version, err := chooseVersion(stored, options.Version)
	if err != nil {
		return nil, err
	}
	tree, err := fields.Parse(stored, version)
	if err != nil {
		return nil, err
	}
	writer := &Writer{
		out: container.NewOutput(w, version, tree.Columns), stored: stored, roots: tree.Roots, vectorColumns: text.FormatVectorColumns(s),
		pageBytes: cmp.Or(options.PageBytes, min(max(pendingBytes/tree.Columns, leastPageBytes), usualPageBytes)),
	}
	newColumn := v21.NewWriter
	if version == container.V20 {
		newColumn = v20.NewWriter
	}
	for _, root := range tree.Roots {
		if root.Err != nil {
			return nil, root.Err
		}
		writer.columns = append(writer.columns, newColumn(writer.out, root, writer.pageBytes))
	}
	return writer, nil
}

func chooseVersion(stored []container.Field, asked string) (container.Version, error) {
	for _, version := range []container.Version{container.V20, container.V21, container.V22} {
		if asked == version.String() {
			return version, nil
		}
	}
	if asked != "" {
		return 0, errs.New(errs.ErrInvalid, "cannot write Lance format %q; give 2.0, 2.1 or 2.2", asked)
	}
	tree, err := fields.Parse(stored, container.V21)
	if err != nil {
		return 0, err
	}
	version := container.V20
	for _, root := range tree.Roots {
		root.Walk(func(n *fields.Node) {
			if n.Shape == fields.Struct && n.Field.Nullable {
				version = max(version, container.V21)
			}
			if v21.NeedsLargeChunks(n) {
				version = container.V22
			}
		})
	}
	return version, nil
}

// Write appends a batch of any size, which must be in the Arrow form of the
// schema. It keeps no reference to the batch.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if w.err == nil {
		w.err = w.write(batch)
	}
	return w.err
}

func (w *Writer) write(batch arrow.RecordBatch) error {
	if err := w.checkBatch(batch); err != nil {
		return err
	}
	for i, root := range w.roots {
		rest := fields.Range{Data: batch.Column(i).Data(), Count: int(batch.NumRows())}
		for rest.Count > 0 {
			part := root.Leading(rest, w.pageBytes)
			if err := w.columns[i].Write(part); err != nil {
				return err
			}
			if err := w.out.Err(); err != nil {
				return err
			}
			rest.Start, rest.Count = rest.Start+part.Count, rest.Count-part.Count
		}
	}
	w.rows += int(batch.NumRows())
	return nil
}

func (w *Writer) checkBatch(batch arrow.RecordBatch) error {
	if int(batch.NumCols()) != len(w.roots) {
		return errs.New(errs.ErrInvalid, "the batch has %d columns, but the file has %d", batch.NumCols(), len(w.roots))
	}
	for i, root := range w.roots {
		name, given := batch.ColumnName(i), batch.Column(i).DataType()
		if name != root.Field.Name || !arrow.TypeEqual(given, root.Field.Type) {
			return errs.New(errs.ErrInvalid, "the batch has column %q of type %s where the file has %q of type %s",
				name, given, root.Field.Name, root.Field.Type)
		}
	}
	return nil
}

// Close writes the last pages and the metadata, with the given keys and values
// and Hudi's list of the vector columns. It does not close the underlying writer.
func (w *Writer) Close(footer map[string]string) error {
	if w.err != nil {
		return w.err
	}
	err := w.close(footer)
	w.err, w.columns = cmp.Or(err, errs.New(errs.ErrInvalid, "the Lance writer is closed")), nil
	return err
}

func (w *Writer) close(footer map[string]string) error {
	metadata := make(map[string]string, len(footer)+1)
	maps.Copy(metadata, footer)
	if delete(metadata, text.VectorColumnsKey); w.vectorColumns != "" {
		metadata[text.VectorColumnsKey] = w.vectorColumns
	}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return errs.New(errs.ErrInvalid, "footer entry %q is not UTF-8, which Lance requires", key)
		}
	}
	for _, column := range w.columns {
		if err := column.Close(); err != nil {
			return err
		}
	}
	return w.out.Finish(w.rows, w.stored, metadata)
}
