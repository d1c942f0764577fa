package input

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

type parquetFormat struct {
	file *file
}

func (f *parquetFormat) open() (stored, *parquet.File, *schema.Schema, error) {
	source, err := f.file.open()
	if err != nil {
		return source, nil, nil, err
	}
	var columns *schema.Schema
	reader, err := parquet.Open(source, source.Size())
	if err == nil {
		columns, err = reader.Schema()
	}
	if err != nil {
		source.close()
	}
	return source, reader, columns, f.file.damaged(err, "Parquet")
}

func (f *parquetFormat) survey(context.Context) iter.Seq[task] {
	return slices.Values([]task{func(_ context.Context, emit func(piece) error) error {
		source, reader, columns, err := f.open()
		if err != nil {
			return err
		}
		defer source.close()
		found := piece{rows: int(reader.Rows()), columns: new(members)}
		for _, field := range columns.Fields {
			column := &typedColumn{Type: field.Type, onlyNulls: field.Type.Kind == schema.String && onlyNulls(reader, field.Name)}
			if column.findElement(field.Type.Arrow()); field.Type.Kind == schema.Array && field.Type.Elem.Type.Kind == schema.Int {
				column.element, column.hasElement = schema.Int8, holdsInt8(source.SectionReader, field.Name)
			}
			if err := found.columns.addTyped(field.Name, column); err != nil {
				return err
			}
		}
		return emit(found)
	}})
}

func onlyNulls(reader *parquet.File, column string) bool {
	for group := range reader.RowGroups() {
		if _, nulls := reader.Bounds(group, column); nulls != reader.RowGroupRows(group) {
			return false
		}
	}
	return true
}

func (f *parquetFormat) read(ctx context.Context, p *plan) iter.Seq[task] {
	return func(yield func(task) bool) {
		source, reader, columns, err := f.open()
		if err != nil {
			yield(failing(err))
			return
		}
		// The last row group to finish closes the file, or else the end of the pass does.
		stop := context.AfterFunc(ctx, source.close)
		var finished atomic.Int64
		want := wantedColumns(columns, p)
		var start int64
		for group := range reader.RowGroups() {
			before := start
			start += reader.RowGroupRows(group)
			if !yield(func(ctx context.Context, emit func(piece) error) error {
				err := f.emitGroup(reader.Read(ctx, group, want), before, p, emit)
				if finished.Add(1) == int64(reader.RowGroups()) && stop() {
					source.close()
				}
				return err
			}) {
				return
			}
		}
	}
}

func (f *parquetFormat) emitGroup(batches iter.Seq2[arrow.RecordBatch, error], before int64, p *plan, emit func(piece) error) error {
	for batch, err := range batches {
		// The Parquet reader counts rows from the start of the file.
		if bad, ok := errors.AsType[*errs.InputError](err); ok && bad.Row > 0 {
			bad.Row -= before
		}
		if err != nil {
			return f.file.damaged(err, "Parquet")
		}
		if err := p.emitTyped(batch, emit); err != nil {
			return err
		}
		before += batch.NumRows()
	}
	return nil
}

func wantedColumns(columns *schema.Schema, p *plan) *schema.Schema {
	want := new(schema.Schema)
	for _, field := range columns.Fields {
		output, wanted := p.outputs[field.Name]
		if !wanted {
			continue
		}
		// Spark does not mark a variant, shredded or not, as one.
		if target := p.schema.Fields[output].Type; target.Kind == schema.Variant && holdsVariant(field.Type) {
			field.Type = target
		}
		want.Fields = append(want.Fields, field)
	}
	return want
}

func holdsVariant(t schema.Type) bool {
	parts := schema.Schema{Fields: t.Fields}
	metadata, _ := parts.Field("metadata")
	return metadata.Type.Kind == schema.Bytes && len(t.Fields) > 1 && len(parts.Select("metadata", "value", "typed_value").Fields) == len(t.Fields)
}
