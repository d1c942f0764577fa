package basefile

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/schema"
)

type lanceFormat struct{}

func (lanceFormat) check(columns *schema.Schema) error { return lance.Check(columns) }

func (lanceFormat) open(r io.ReaderAt, size int64) (decoder, error) {
	file, err := lance.Open(r, size)
	if err != nil {
		return nil, err
	}
	columns, err := file.Schema()
	if err != nil {
		return nil, err
	}
	rowBytes := max(1, size/max(1, file.Rows()))
	return lanceDecoder{File: file, columns: columns, partRows: max(1, min(lancePartRows, lancePartBytes/rowBytes))}, nil
}

func (lanceFormat) create(w io.Writer, _ *config.Table, stored *schema.Schema) (encoder, error) {
	return lance.NewWriter(w, stored, lance.WriterOptions{})
}

// Lance has no row groups, so a part is any range of about this size.
const (
	lancePartRows  = 128 << 10
	lancePartBytes = 32 << 20
)

type lanceDecoder struct {
	*lance.File
	columns  *schema.Schema
	partRows int64
}

func (d lanceDecoder) Parts() int { return int((d.Rows() + d.partRows - 1) / d.partRows) }

func (lanceDecoder) stats(int, string) expr.Stats { return expr.Stats{} }

func (d lanceDecoder) read(ctx context.Context, part int, want *schema.Schema) batches {
	// Spark stores microseconds even where the table says milliseconds.
	file, err := d.As(want)
	if err != nil {
		return func(yield func(arrow.RecordBatch, error) bool) { yield(nil, err) }
	}
	start := int64(part) * d.partRows
	return file.Read(ctx, start, min(d.partRows, d.Rows()-start), d.columns.Select(want.Names()...).Names())
}
