package basefile

import (
	"context"
	"io"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/schema"
)

type parquetFormat struct{}

func (parquetFormat) check(*schema.Schema) error { return nil }

func (parquetFormat) open(r io.ReaderAt, size int64, wantFilter bool) (decoder, error) {
	if !wantFilter {
		file, err := parquet.OpenWithout(r, size, bloomFooter)
		return parquetDecoder{file}, err
	}
	file, err := parquet.Open(r, size)
	return parquetDecoder{file}, err
}

func (parquetFormat) create(w io.Writer, table *config.Table, stored *schema.Schema) (encoder, error) {
	options := parquet.WriterOptions{Compression: table.Compression, AnnotateVariant: table.AnnotateVariant, MetaBoundsOnly: table.MetaBoundsOnly()}
	if options.Compression == "uncompressed" {
		options.Compression = "none"
	}
	return parquet.NewWriter(w, stored, options)
}

type parquetDecoder struct{ *parquet.File }

func (d parquetDecoder) Parts() int { return d.RowGroups() }

func (d parquetDecoder) PartRows(part int) int64 { return d.RowGroupRows(part) }

func (d parquetDecoder) stats(part int, column string) expr.Stats {
	minMax, nulls := d.Bounds(part, column)
	return expr.Stats{MinMax: minMax, Nulls: nulls, Rows: d.RowGroupRows(part)}
}

func (d parquetDecoder) read(ctx context.Context, part int, want *schema.Schema, options ReadOptions) batches {
	return d.ReadWith(ctx, part, want, options)
}
