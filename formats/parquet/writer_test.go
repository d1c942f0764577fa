package parquet

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

func TestLargeFile(t *testing.T) {
	batch := orders(groupRows + 100)
	data := write(t, orderSchema, WriterOptions{}, batch.NewSlice(0, 77), batch.NewSlice(77, batch.NumRows()))
	sameBatches(t, read(t, data, nil), batch)
	sameBatches(t, peerRead(t, data), batch)
	f := open(t, data)
	if f.RowGroups() != 2 || f.RowGroupRows(0) != groupRows {
		t.Fatalf("got %d row groups, the first of %d rows", f.RowGroups(), f.RowGroupRows(0))
	}
	var withDictionary []string
	for _, c := range f.meta.Groups[0].Chunks {
		if c.Pages.DictionaryOffset > 0 {
			withDictionary = append(withDictionary, c.Pages.Path...)
		}
	}
	sameRows(t, withDictionary, []string{schema.CommitTime, schema.PartitionPath, schema.FileName, "ts", "status", "quantity", "ship_date", "region"})
}

func TestDictionaryGivesWayMidChunk(t *testing.T) {
	batch := stringsOf(groupRows, func(row int) string { return fmt.Sprintf("%040d", max(row, 70_000)) })
	data := write(t, schemaOf(optional("v", of(schema.String))), WriterOptions{}, batch)
	sameBatches(t, peerRead(t, data), batch)
	sameBatches(t, read(t, data, nil), batch)
	if used := fmt.Sprint(open(t, data).meta.Groups[0].Chunks[0].Pages.Encodings); used != "[RLE PLAIN_DICTIONARY PLAIN]" {
		t.Errorf("the chunk lists %s", used)
	}
	if got, want := boundsText(t, data), fmt.Sprintf(`v="%040d" v="%040d"`, 70_000, groupRows-1); got != want {
		t.Errorf("got bounds %s, want %s", got, want)
	}
}

func TestLargeRowsEndRowGroupsEarly(t *testing.T) {
	row, s := strings.Repeat("x", 1<<20), schemaOf(optional("v", of(schema.String)))
	batch := stringsOf(10, func(int) string { return row })
	f := open(t, write(t, s, WriterOptions{}, batch, batch, batch, batch, batch, batch, batch))
	if f.RowGroupRows(0) != 64 || f.Rows() != 70 {
		t.Errorf("the first row group has %d of %d rows", f.RowGroupRows(0), f.Rows())
	}
}

func TestVectorsAreStoredBare(t *testing.T) {
	pages := open(t, write(t, embeddingSchema, WriterOptions{}, embeddings(3))).meta.Groups[0].Chunks[0].Pages
	if pages.Type != format.FixedLenByteArray || pages.Codec != format.Uncompressed || pages.DictionaryOffset != 0 || pages.Statistics.Valid {
		t.Errorf("got %+v", pages)
	}
}

func TestVariantIsAnnotatedOnRequest(t *testing.T) {
	for _, annotate := range []bool{false, true} {
		f := open(t, write(t, schemaOf(optional("v", of(schema.Variant))), WriterOptions{AnnotateVariant: annotate}))
		if annotated[*format.VariantType](f.columns["v"]) != annotate {
			t.Errorf("AnnotateVariant %t was not honoured", annotate)
		}
	}
}

func TestFooterOfEmptyFile(t *testing.T) {
	var out bytes.Buffer
	w, err := NewWriter(&out, embeddingSchema, WriterOptions{})
	check(t, err)
	footer := map[string]string{"bloom": strings.Repeat("A", 3*tailSize), "empty": "", "hoodie.vector.columns": "stale"}
	check(t, w.Close(footer))
	footer["hoodie.vector.columns"] = "embedding:VECTOR(384)"
	if f := open(t, out.Bytes()); !maps.Equal(f.Footer(), footer) || f.Rows() != 0 || f.RowGroups() != 0 {
		t.Errorf("got %d rows and footer %.80q", f.Rows(), f.Footer())
	}
	wantError(t, w.Write(embeddings(1)), errs.ErrInvalid, "closed")
}

func TestWideDecimalsKeepTheirSize(t *testing.T) {
	for _, size := range []int{9, 16, 20} {
		stored := schema.Type{Kind: schema.Decimal, Precision: 5, Scale: 2, Size: size}
		data := writeJSON(t, stored, `["-1.25", null, "999.99"]`)
		wantColumn(t, data, stored, `["-1.25", null, "999.99"]`)
		if got := open(t, data).columns["v"].column.Width; got != size {
			t.Errorf("got %d bytes, want %d", got, size)
		}
	}
}

func TestWriterRefusals(t *testing.T) {
	_, err := NewWriter(io.Discard, orderSchema, WriterOptions{Compression: "lzo"})
	wantError(t, err, errs.ErrInvalid, `"lzo"`)
	_, err = NewWriter(io.Discard, schemaOf(optional("v", schema.StructOf())), WriterOptions{})
	wantError(t, err, errs.ErrInvalid, `column "v"`)

	long, small := of(schema.Long), schema.DecimalOf(2, 0)
	wide := columnOf(t, schema.DecimalOf(9, 0).Arrow(), `["1000"]`).Column(0).Data()
	for text, c := range map[string]struct {
		field schema.Field
		rows  *array.Data
	}{
		"has a null":         {schema.Field{Name: "v", Type: long}, columnOf(t, long.Arrow(), `[1, null]`).Column(0).Data().(*array.Data)},
		"where the file has": {optional("v", of(schema.Int)), columnOf(t, long.Arrow(), `[1]`).Column(0).Data().(*array.Data)},
		"more than 2 digits": {optional("v", small), array.NewData(small.Arrow(), 1, wide.Buffers(), nil, 0, 0)},
	} {
		w, err := NewWriter(io.Discard, schemaOf(c.field), WriterOptions{})
		check(t, err)
		wantError(t, w.Write(batchOf(array.MakeFromData(c.rows))), errs.ErrInvalid, text)
		wantError(t, w.Close(nil), errs.ErrInvalid, text)
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, errDisk }

func TestWriteErrorsPassThrough(t *testing.T) {
	for _, rows := range []int{1, 2000} {
		w, err := NewWriter(failingWriter{}, orderSchema, WriterOptions{})
		check(t, err)
		check(t, w.Write(orders(rows)))
		wantError(t, w.Close(nil), errDisk, "")
	}
}
