package basefile

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/bloom"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/schema"
)

// Writer makes a base file.
type Writer struct {
	table     *config.Table
	encoder   encoder
	keyColumn int
	keys      keySummary
}

// NewWriter starts a file of stored rows in the table's format. The bloom filter
// is sized for maxRows.
func NewWriter(w io.Writer, table *config.Table, stored *schema.Schema, maxRows int64) (*Writer, error) {
	format, err := formatOf(table.BaseFormat)
	if err != nil {
		return nil, err
	}
	encoder, err := format.create(w, table, stored)
	if err != nil {
		return nil, err
	}
	return &Writer{table: table, encoder: encoder, keyColumn: stored.Index(schema.RecordKey), keys: keySummary{filter: bloom.New(maxRows)}}, nil
}

// Write adds rows.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	w.keys.add(batch.Column(w.keyColumn).(*array.String))
	return w.encoder.Write(AsStored(w.table, batch))
}

// AsStored empties the meta columns of a table that does not fill them in.
func AsStored(table *config.Table, batch arrow.RecordBatch) arrow.RecordBatch {
	if !table.VirtualKeys {
		return batch
	}
	values := slices.Clone(batch.Columns())
	nulls := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.BinaryTypes.String, int(batch.NumRows()))
	for i := range values {
		if schema.IsMeta(batch.ColumnName(i)) {
			values[i] = nulls
		}
	}
	return array.NewRecordBatch(batch.Schema(), values, batch.NumRows())
}

// Close writes the footer.
func (w *Writer) Close() error { return w.encoder.Close(w.keys.footer()) }
