package avrocodec

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

const (
	maxBatchRows  = 64 << 10
	maxBatchBytes = 32 << 20
	// A batch in lent memory is smaller.
	maxLentRows  = 32 << 10
	maxLentBytes = 8 << 20
	// MaxRecordSize keeps a batch within Arrow's 32-bit offsets.
	MaxRecordSize = 1 << 30
	// maxRowGrowth bounds what nulls and enums add to one row: a byte of Avro may
	// stand for a null vector of megabytes.
	maxRowGrowth = 128 << 20
	// measureInterval is the bytes decoded between measurements of a batch.
	measureInterval = 256 << 10
	// sampleRows is the rows from which the size of a whole batch is foreseen.
	sampleRows = 64
)

// Decoder gathers records into batches. After an error it must not be used again.
type Decoder struct {
	fields     []node
	projection *projection
	columns    []column // in Avro's order
	rows       int
	expected   int   // rows in this batch and those to come
	growth     int64 // of the current row
	unmeasured int64
	full       bool

	maxRows, maxBytes int
	allocate          func(size int) []byte
}

// NewDecoder returns a decoder of those of the named columns that the schema has,
// in the order given. Nil means all. It looks at no field after the last of them.
// Expected is a guess at the number of records, by which buffers are sized.
func (c *Codec) NewDecoder(names []string, expected int) *Decoder {
	d := &Decoder{fields: c.fields, projection: c.project(names), expected: expected, maxRows: maxBatchRows, maxBytes: maxBatchBytes, allocate: (*columns.Arena)(nil).Bytes}
	d.columns = make([]column, 0, d.projection.schema.NumFields())
	skipFrom := 0
	for field, position := range d.projection.positions {
		if position >= 0 {
			column := newColumn(&c.fields[field])
			column.skipped, column.position, skipFrom = c.fields[skipFrom:field], position, field+1
			d.columns = append(d.columns, column)
		}
	}
	return d
}

// Lend makes batches smaller, and takes their larger buffers from allocate, which
// need not clear them. A nil one changes nothing.
func (d *Decoder) Lend(allocate func(size int) []byte) {
	if allocate != nil {
		d.allocate, d.maxRows, d.maxBytes = allocate, maxLentRows, maxLentBytes
	}
}

// Append decodes one record, which it does not keep.
func (d *Decoder) Append(record []byte) error {
	if len(record) > MaxRecordSize {
		return errs.New(errs.ErrUnsupported, "a record of more than %d bytes is not supported", MaxRecordSize)
	}
	if d.rows == 0 {
		for i := range d.columns {
			d.columns[i].start(min(max(d.expected, 1), sampleRows))
		}
	}
	d.growth = 0
	end, failed := d.read(d.columns, record, 0)
	switch {
	case d.growth > maxRowGrowth:
		return errs.New(errs.ErrUnsupported, "column %q: a row whose nulls take more than %d bytes is not supported",
			failed.node.path, maxRowGrowth)
	case failed != nil:
		return errs.New(errs.ErrCorrupt, "the Avro record is malformed in or before column %q", failed.node.path)
	case end != len(record) && len(d.projection.positions) == len(d.fields):
		return errs.New(errs.ErrCorrupt, "the Avro record has %d bytes more than its schema", len(record)-end)
	}
	d.rows++
	if d.unmeasured += int64(end) + d.growth; d.unmeasured >= measureInterval || d.rows == sampleRows {
		d.measure()
	}
	return nil
}

func (d *Decoder) measure() {
	size := sizeOf(d.columns)
	d.unmeasured, d.full = 0, size >= d.maxBytes
	if d.rows == sampleRows {
		factor := min(float64(min(d.expected, d.maxRows))/sampleRows, float64(d.maxBytes)/float64(size+1))
		d.reserve(d.columns, factor)
	}
}

// Len returns the number of rows gathered.
func (d *Decoder) Len() int { return d.rows }

// Full reports whether it is time to call Batch: at 64Ki rows or about 32 MiB.
func (d *Decoder) Full() bool { return d.full || d.rows >= d.maxRows }

// Batch hands over the rows gathered, of which there must be some, and starts anew.
func (d *Decoder) Batch() arrow.RecordBatch {
	arrays := make([]arrow.Array, len(d.columns))
	for i := range d.columns {
		arrays[d.columns[i].position] = array.MakeFromData(d.columns[i].finish())
	}
	batch := array.NewRecordBatch(d.projection.schema, arrays, int64(d.rows))
	d.expected -= d.rows
	d.rows, d.unmeasured, d.full = 0, 0, false
	return batch
}
