package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	peer "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func optional(name string, t schema.Type) schema.Field {
	return schema.Field{Name: name, Type: t, Nullable: true}
}

func of(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

func schemaOf(fields ...schema.Field) *schema.Schema { return &schema.Schema{Fields: fields} }

func write(t testing.TB, s *schema.Schema, options WriterOptions, batches ...arrow.RecordBatch) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, s, options)
	check(t, err)
	for _, batch := range batches {
		check(t, w.Write(batch))
	}
	check(t, w.Close(nil))
	return out.Bytes()
}

func open(t testing.TB, data []byte) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return f
}

// tryRead reads every row group. A nil want stands for the file's schema.
func tryRead(data []byte, want *schema.Schema) (batches []arrow.RecordBatch, err error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err == nil && want == nil {
		want, err = f.Schema()
	}
	if err != nil {
		return nil, err
	}
	for group := range f.RowGroups() {
		for _, field := range want.Fields {
			f.Bounds(group, field.Name)
		}
		for batch, err := range f.Read(context.Background(), group, want) {
			if err != nil {
				return nil, err
			}
			batches = append(batches, batch)
		}
	}
	return batches, nil
}

func read(t testing.TB, data []byte, want *schema.Schema) []arrow.RecordBatch {
	t.Helper()
	batches, err := tryRead(data, want)
	check(t, err)
	return batches
}

func peerWrite(t testing.TB, batch arrow.RecordBatch, options ...peer.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(batch.Schema(), &out, peer.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	check(t, err)
	check(t, w.Write(batch))
	check(t, w.Close())
	return out.Bytes()
}

func peerRead(t testing.TB, data []byte) (batches []arrow.RecordBatch) {
	t.Helper()
	table, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	check(t, err)
	for r := array.NewTableReader(table, 0); r.Next(); {
		r.RecordBatch().Retain()
		batches = append(batches, r.RecordBatch())
	}
	return batches
}

func texts(batches ...arrow.RecordBatch) (rows []string) {
	for _, batch := range batches {
		rows = append(rows, testrows.Rows(batch)...)
	}
	return rows
}

func sameRows(t testing.TB, got, want []string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("row %d:\n got %.2000s\nwant %.2000s", i, got[i], want[i])
		}
	}
}

// editFooter returns the file with a changed footer.
func editFooter(t testing.TB, data []byte, edit func(*meta.File)) []byte {
	t.Helper()
	start := len(data) - trailerSize - int(binary.LittleEndian.Uint32(data[len(data)-trailerSize:]))
	footer := open(t, data).meta
	edit(&footer)
	encoded, err := meta.Encode(&footer)
	check(t, err)
	return slices.Concat(data[:start], sealOf(encoded), encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte(magic))
}

// writeJSON writes a file of one column, v.
func writeJSON(t testing.TB, v schema.Type, values string) []byte {
	t.Helper()
	s := schemaOf(optional("v", v))
	return write(t, s, WriterOptions{}, columnOf(t, v.Arrow(), values))
}

// columnOf returns a batch of one column, v.
func columnOf(t testing.TB, dataType arrow.DataType, values string) arrow.RecordBatch {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	check(t, err)
	return batchOf(column)
}

func batchOf(column arrow.Array) arrow.RecordBatch {
	s := arrow.NewSchema([]arrow.Field{{Name: "v", Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(s, []arrow.Array{column}, int64(column.Len()))
}

func stringsOf(rows int, value func(row int) string) arrow.RecordBatch {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range rows {
		b.Append(value(row))
	}
	return batchOf(b.NewArray())
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v with %q", err, kind, text)
	}
}
