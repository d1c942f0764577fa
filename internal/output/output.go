// Package output writes rows as JSON Lines, CSV, Arrow IPC, Parquet or a table for a terminal.
package output

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Writer writes batches that have the columns given to New, in that order.
// It is not safe for concurrent use.
type Writer interface {
	Write(batch arrow.RecordBatch) error
	// Close completes the output, and leaves the io.Writer open. A Writer that is
	// abandoned instead holds nothing that needs releasing.
	Close() error
}

// Options adjusts a Writer. The zero value works.
type Options struct {
	// Width is the terminal's, in cells. A table is fitted to it unless it is 0.
	Width int
	// Threads bounds the goroutines that format text. 0 means one for each core.
	Threads int
	// EscapeFormulas puts ' before any text in CSV that a spreadsheet would run.
	EscapeFormulas bool
}

// New returns a Writer of the format table, jsonl, csv, arrow (the IPC stream),
// arrow-file or parquet. Even without rows the output is whole, with its header.
func New(w io.Writer, format string, s *arrow.Schema, options Options) (Writer, error) {
	columns, err := schema.FromArrow(s)
	if err != nil {
		return nil, err
	}
	var inner Writer
	switch format {
	case "table":
		inner = newTable(w, columns, options.Width)
	case "jsonl":
		inner = &lines{w: w, threads: options.Threads, printer: jsonRows(columns)}
	case "csv":
		inner = &lines{w: w, threads: options.Threads, printer: csvRows(columns, options.EscapeFormulas), header: csvHeader(columns, options.EscapeFormulas)}
	case "arrow":
		inner = newArrowStream(w, columns)
	case "arrow-file":
		inner, err = newArrowFile(w, columns)
	case "parquet":
		inner, err = newParquet(w, columns)
	default:
		err = errs.New(errs.ErrInvalid, "there is no output format %q; use table, jsonl, csv, arrow, arrow-file or parquet", format)
	}
	if err != nil {
		return nil, err
	}
	return &conforming{inner, columns, columns.Arrow()}, nil
}

var formats = map[string]string{
	".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".parquet": "parquet", ".pq": "parquet",
	".arrow": "arrow-file", ".feather": "arrow-file", ".arrows": "arrow", ".txt": "table",
}

// FormatOf returns the format that a file's name implies.
func FormatOf(path string) (format string, ok bool) {
	format, ok = formats[strings.ToLower(filepath.Ext(path))]
	return format, ok
}

// conforming hands its Writer only batches with rows, in the Arrow form of columns.
type conforming struct {
	Writer
	columns *schema.Schema
	arrow   *arrow.Schema
}

func (c *conforming) Write(batch arrow.RecordBatch) error {
	fields := batch.Schema().Fields()
	if !slices.EqualFunc(fields, c.columns.Fields, func(a arrow.Field, b schema.Field) bool { return a.Name == b.Name }) {
		return fmt.Errorf("a batch does not have the output's columns, which are %s", c.columns)
	}
	if batch.NumRows() == 0 {
		return nil
	}
	if slices.EqualFunc(fields, c.arrow.Fields(), func(a, b arrow.Field) bool { return arrow.TypeEqual(a.Type, b.Type) }) {
		if batch.NumCols() > 0 && !batch.Schema().Equal(c.arrow) {
			batch = array.NewRecordBatch(c.arrow, batch.Columns(), batch.NumRows())
		}
		return c.Writer.Write(batch)
	}
	batch, err := conform.Input(batch, c.columns)
	if err != nil {
		return err
	}
	return c.Writer.Write(batch)
}
