// Package basefile reads and writes a file group's base file, with the footer
// that Hudi keeps in it. It is the one place that knows Parquet from Lance.
package basefile

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

type batches = iter.Seq2[arrow.RecordBatch, error]

type format interface {
	// open may leave the bloom filter out of the footer unless it is wanted.
	open(r io.ReaderAt, size int64, wantFilter bool) (decoder, error)
	create(w io.Writer, table *config.Table, stored *schema.Schema) (encoder, error)
	check(columns *schema.Schema) error
}

type decoder interface {
	Schema() (*schema.Schema, error)
	Footer() map[string]string
	Rows() int64
	// Parts counts the runs of rows that can be read apart from each other.
	Parts() int
	// PartRows counts the rows of one.
	PartRows(part int) int64
	stats(part int, column string) expr.Stats
	read(ctx context.Context, part int, want *schema.Schema, options ReadOptions) batches
}

type encoder interface {
	Write(batch arrow.RecordBatch) error
	Close(footer map[string]string) error
}

func formatOf(extension string) (format, error) {
	switch extension {
	case "parquet":
		return parquetFormat{}, nil
	case "lance":
		return lanceFormat{}, nil
	default:
		return nil, errs.New(errs.ErrUnsupported, "%s base files are not supported", extension)
	}
}

// Check refuses columns that the table's base file format cannot hold.
func Check(table *config.Table, columns *schema.Schema) error {
	format, err := formatOf(table.BaseFormat)
	if err != nil {
		return err
	}
	return format.check(columns)
}

// Reader is an open base file. It allows concurrent reads.
type Reader struct {
	decoder
	io.Closer
	location string
}

// Open opens a base file and reads its footer.
func Open(ctx context.Context, store storage.Storage, file filegroup.File) (*Reader, error) {
	return OpenPath(ctx, store, file.Path(), file.Format)
}

// OpenForRows is Open for a caller that will not test keys against the footer.
// The bloom filter is most of a footer, and most of the memory that reading one row takes.
func OpenForRows(ctx context.Context, store storage.Storage, file filegroup.File) (*Reader, error) {
	return open(ctx, store, file.Path(), file.Format, false)
}

// OpenPath is Open for a file of any name, in the format that extension names.
func OpenPath(ctx context.Context, store storage.Storage, path, extension string) (*Reader, error) {
	return open(ctx, store, path, extension, true)
}

func open(ctx context.Context, store storage.Storage, path, extension string, wantFilter bool) (*Reader, error) {
	r := &Reader{location: store.Location(path)}
	format, err := formatOf(extension)
	if err != nil {
		return nil, r.Fail(err)
	}
	source, err := store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	if r.decoder, err = format.open(source, source.Size(), wantFilter); err != nil {
		_ = source.Close()
		return nil, r.Fail(err)
	}
	r.Closer = source
	return r, nil
}

// Fail names the file in an error.
func (r *Reader) Fail(err error) error { return fmt.Errorf("base file %s: %w", r.location, err) }

// Read returns the rows of one part with exactly the columns of want, whatever
// schema the file was written with.
func (r *Reader) Read(ctx context.Context, part int, want *schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return r.ReadWith(ctx, part, want, ReadOptions{})
}

// ReadOptions chooses rows of a part, and the memory to read them into.
type ReadOptions = parquet.ReadOptions

// Lend is Read for batches that are valid only during their iteration.
func (r *Reader) Lend(ctx context.Context, part int, want *schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var arena columns.Arena
		defer arena.Release()
		for batch, err := range r.ReadWith(ctx, part, want, ReadOptions{Allocate: arena.Bytes}) {
			if !yield(batch, err) {
				return
			}
			arena.Release()
		}
	}
}

// ReadWith is Read with options.
func (r *Reader) ReadWith(ctx context.Context, part int, want *schema.Schema, options ReadOptions) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range r.read(ctx, part, want, options) {
			if err == nil {
				batch, err = conform.Stored(batch, want)
			}
			if err != nil {
				yield(nil, r.Fail(err))
				return
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// Stats returns what the file records of a column's values in one part.
func (r *Reader) Stats(part int, column schema.Field) expr.Stats {
	stats := r.stats(part, column.Name)
	if stats.MinMax != nil && !arrow.TypeEqual(stats.MinMax.DataType(), column.Type.Arrow()) {
		stats.MinMax = nil // the column has been promoted since
	}
	return stats
}
