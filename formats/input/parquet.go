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
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/schema"
)

type parquetFormat struct {
	file *file
}

func (f *parquetFormat) open() (stored, *parquet.File, error) {
	source, err := f.file.open()
	if err != nil {
		return source, nil, err
	}
	reader, err := parquet.Open(source, source.Size())
	if err != nil {
		source.close()
	}
	return source, reader, f.file.damaged(err, "Parquet")
}

func (f *parquetFormat) survey(context.Context) iter.Seq[task] {
	return slices.Values([]task{func(_ context.Context, emit func(piece) error) error {
		source, reader, err := f.open()
		if err != nil {
			return err
		}
		defer source.close()
		found := piece{rows: int(reader.Rows()), columns: new(members)}
		for _, name := range reader.Columns() {
			if err := found.columns.addTyped(name, f.column(source, reader, name)); err != nil {
				return err
			}
		}
		return emit(found)
	}})
}

func (f *parquetFormat) column(source stored, reader *parquet.File, name string) *typedColumn {
	field, err := reader.Field(name)
	if err != nil {
		return &typedColumn{err: f.file.damaged(err, "Parquet")}
	}
	column := &typedColumn{Type: field.Type, onlyNulls: field.Type.Kind == schema.String && onlyNulls(reader, name)}
	if column.findElement(field.Type.Arrow()); field.Type.Kind == schema.Array && field.Type.Elem.Type.Kind == schema.Int {
		column.element, column.hasElement = schema.Int8, holdsInt8(source.SectionReader, name)
	}
	return column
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
		source, reader, err := f.open()
		if err != nil {
			yield(failing(err))
			return
		}
		// The last row group to finish closes the file, or else the end of the pass does.
		stop := context.AfterFunc(ctx, source.close)
		var finished atomic.Int64
		want := wantedColumns(&f.file.columns, p)
		var start int64
		for group := range reader.RowGroups() {
			before := start
			start += reader.RowGroupRows(group)
			options := parquet.ReadOptions{Threads: columnThreads(reader, group, p.source)}
			if !yield(func(ctx context.Context, emit func(piece) error) error {
				err := f.emitGroup(reader.ReadWith(ctx, group, want, options), before, p, emit)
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

// columnThreads shares out a row group's columns where the groups cannot keep the
// threads busy: they are too few, or so long that the later ones wait for their turn.
func columnThreads(reader *parquet.File, group int, s *Source) int {
	const longGroup = 256 << 10
	if reader.RowGroupRows(group) > longGroup {
		return parallel.Threads(s.options.Threads)
	}
	return parallel.Share(s.options.Threads, reader.RowGroups()*len(s.files))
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

// wantedColumns asks for one that has no type too, so that the reader says what is wrong with it.
func wantedColumns(columns *members, p *plan) *schema.Schema {
	want := new(schema.Schema)
	for i, name := range columns.names {
		output, wanted := p.outputs[name]
		if !wanted {
			continue
		}
		field := schema.Field{Name: name, Type: columns.shapes[i].typed.Type}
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
