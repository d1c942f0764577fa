package basefile

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/schema"
)

type lanceFormat struct{}

func (lanceFormat) check(columns *schema.Schema) error { return lance.Check(columns) }

func (lanceFormat) open(r io.ReaderAt, size int64, _ bool) (decoder, error) {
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

func (d lanceDecoder) PartRows(part int) int64 {
	return min(d.partRows, d.Rows()-int64(part)*d.partRows)
}

func (lanceDecoder) stats(int, string) expr.Stats { return expr.Stats{} }

func (d lanceDecoder) read(ctx context.Context, part int, want *schema.Schema, options ReadOptions) batches {
	// Spark stores microseconds even where the table says milliseconds.
	file, err := d.As(want)
	if err != nil {
		return func(yield func(arrow.RecordBatch, error) bool) { yield(nil, err) }
	}
	start, names := int64(part)*d.partRows, d.columns.Select(want.Names()...).Names()
	if options.Rows == nil {
		return file.ReadInto(ctx, start, d.PartRows(part), names, options.Allocate)
	}
	return chosenRows(options.Rows, func(first, count int64) batches { return file.Read(ctx, start+first, count, names) })
}

// chosenRows reads the stretches in which rows lie near each other, and picks them out.
func chosenRows(rows []int64, read func(first, count int64) batches) batches {
	const nearRows = 2048
	return func(yield func(arrow.RecordBatch, error) bool) {
		for left := rows; len(left) > 0; {
			near := 1
			for near < len(left) && left[near]-left[near-1] < nearRows {
				near++
			}
			at, chosen := left[0], left[:near]
			left = left[near:]
			for batch, err := range read(at, chosen[near-1]-at+1) {
				if err == nil {
					var picked columns.Selection
					for ; len(chosen) > 0 && chosen[0] < at+batch.NumRows(); chosen = chosen[1:] {
						picked.Add(0, int(chosen[0]-at))
					}
					at += batch.NumRows()
					batch, err = columns.GatherBatch([]arrow.RecordBatch{batch}, picked)
				}
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}
