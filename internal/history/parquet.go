package history

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

func nullable(name string, kind schema.Kind) schema.Field {
	return schema.Field{Name: name, Type: schema.Type{Kind: kind}, Nullable: true}
}

// columns are those of Hudi's HoodieLSMTimelineInstant.
var columns = []schema.Field{
	nullable("instantTime", schema.String), nullable("completionTime", schema.String), nullable("action", schema.String),
	nullable("metadata", schema.Bytes), nullable("plan", schema.Bytes), {Name: "version", Type: schema.Type{Kind: schema.Int}},
}

const (
	instantColumns = 3
	contentColumns = 2
)

func readParquet(ctx context.Context, reader storage.Reader, withMetadata bool) ([]Entry, error) {
	file, err := parquet.Open(reader, reader.Size())
	if err != nil {
		return nil, err
	}
	want := &schema.Schema{Fields: columns[:instantColumns]}
	if withMetadata {
		want.Fields = columns[:instantColumns+contentColumns]
	}
	sameType := func(got arrow.Array, f schema.Field) bool { return arrow.TypeEqual(got.DataType(), f.Type.Arrow()) }
	var entries []Entry
	for group := range file.RowGroups() {
		for batch, err := range file.Read(ctx, group, want) {
			if err != nil {
				return nil, err
			}
			if !slices.EqualFunc(batch.Columns(), want.Fields, sameType) {
				return nil, errs.New(errs.ErrCorrupt, "it lacks one of the columns %s", want)
			}
			for row := range int(batch.NumRows()) {
				entries = append(entries, entryAt(batch, row))
			}
		}
	}
	return entries, nil
}

func entryAt(batch arrow.RecordBatch, row int) Entry {
	text := func(column int) string { return strings.Clone(batch.Column(column).(*array.String).Value(row)) }
	entry := Entry{Time: text(0), CompletionTime: text(1), Action: text(2)}
	if batch.NumCols() > instantColumns {
		entry.Metadata, entry.Plan = batch.Column(3).(*array.Binary).Value(row), batch.Column(4).(*array.Binary).Value(row)
	}
	return entry
}

func encodeParquet(fill func(add func([]Entry) error) error) ([]byte, error) {
	var content bytes.Buffer
	record := &schema.Schema{Fields: columns}
	writer, err := parquet.NewWriter(&content, record, parquet.WriterOptions{})
	if err != nil {
		return nil, err
	}
	if err := fill(func(entries []Entry) error { return writer.Write(batchOf(record, entries)) }); err != nil {
		return nil, err
	}
	err = writer.Close(nil)
	return content.Bytes(), err
}

func batchOf(record *schema.Schema, entries []Entry) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, record.Arrow())
	defer builder.Release()
	for _, entry := range entries {
		for i, text := range [instantColumns]string{entry.Time, entry.CompletionTime, entry.Action} {
			builder.Field(i).(*array.StringBuilder).Append(text)
		}
		for i, content := range [contentColumns][]byte{entry.Metadata, entry.Plan} {
			if column := builder.Field(instantColumns + i).(*array.BinaryBuilder); len(content) == 0 {
				column.AppendNull()
			} else {
				column.Append(content)
			}
		}
		builder.Field(instantColumns + contentColumns).(*array.Int32Builder).Append(1)
	}
	return builder.NewRecordBatch()
}
