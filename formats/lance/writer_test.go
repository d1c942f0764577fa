package lance_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

func TestCheckNamesTheColumn(t *testing.T) {
	for want, kind := range map[string]schema.Type{
		`"v": Hudi cannot keep an INT8 vector`: schema.VectorOf(4, schema.Int8),
		`"v": Hudi cannot keep a VARIANT`:      {Kind: schema.Variant},
		`"v": writing a BLOB`: schema.StructOf(
			column("type", schema.Type{Kind: schema.Enum, Symbols: []string{"INLINE", "OUT_OF_LINE"}}),
			column("data", schema.Type{Kind: schema.Bytes}), column("reference", schema.StructOf(column("external_path", text)))),
		`"v.tags": Hudi cannot keep a map`: schema.ArrayOf(schema.StructOf(column("tags", schema.MapOf(text)))),
	} {
		s := schemaOf(column("id", text), column("v", kind))
		expectError(t, lance.Check(s), errs.ErrUnsupported, want)
		_, err := lance.NewWriter(io.Discard, s, lance.WriterOptions{})
		expectError(t, err, errs.ErrUnsupported, want)
	}
	expectError(t, lance.Check(schemaOf(column("v", schema.ArrayOf(schema.VectorOf(2, schema.Float32))))), errs.ErrInvalid, "nested VECTOR")
}

func TestVersionFollowsTheSchema(t *testing.T) {
	holder := func(member schema.Type) schema.Type { return schema.StructOf(column("m", member)) }
	for _, c := range []struct {
		field schema.Field
		want  string
	}{
		{column("v", schema.ArrayOf(schema.ArrayOf(text))), "2.0"},
		{schema.Field{Name: "v", Type: holder(text)}, "2.0"},
		{column("v", holder(schema.ArrayOf(text))), "2.1"},
		{schema.Field{Name: "v", Type: schema.ArrayOf(holder(text))}, "2.1"},
		{column("v", schema.ArrayOf(schema.ArrayOf(holder(text)))), "2.1"},
		{column("v", holder(schema.ArrayOf(schema.ArrayOf(number)))), "2.1"},
		{column("v", schema.ArrayOf(holder(schema.ArrayOf(text)))), "2.2"},
	} {
		if got := must(open(must(encode(schemaOf(c.field), lance.WriterOptions{})))).Version(); got != c.want {
			t.Errorf("%s: format %s, want %s", schemaOf(c.field), got, c.want)
		}
	}
}

func TestTypesAreStoredAsSparkStoresThem(t *testing.T) {
	for _, c := range []struct {
		kind schema.Type
		want string
	}{
		{schema.Type{Kind: schema.Enum, Symbols: []string{"A", "B"}}, "string"},
		{schema.Type{Kind: schema.Fixed, Size: 4}, "binary"},
		{schema.Type{Kind: schema.Time, Unit: schema.Millis}, "int32"},
		{schema.Type{Kind: schema.Time}, "int64"},
		{schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}, "timestamp:us:UTC"},
		{schema.Type{Kind: schema.LocalTimestamp}, "timestamp:us:-"},
		{schema.Type{Kind: schema.Date}, "date32:day"},
		{schema.DecimalOf(10, 2), "decimal:128:10:2"},
		{schema.VectorOf(8, schema.Float32), "fixed_size_list:float:8"},
		{schema.VectorOf(4, schema.Float64), "fixed_size_list:double:4"},
		{schema.ArrayOf(schema.Type{Kind: schema.Float}), "list"},
		{schema.ArrayOf(schema.StructOf(column("m", text))), "list.struct"},
	} {
		data := must(encode(schemaOf(column("v", c.kind)), lance.WriterOptions{}))
		if got := must(container.Open(bytes.NewReader(data), int64(len(data)))).Fields[0].LogicalType; got != c.want {
			t.Errorf("%s is stored as %s, want %s", c.kind, got, c.want)
		}
	}
}

func TestFooter(t *testing.T) {
	const key = "hoodie.vector.columns"
	given := map[string]string{"hoodie_min_record_key": "雪", "bloom": strings.Repeat("A", 400_000), key: "stale:VECTOR(1)"}
	for want, s := range map[string]*schema.Schema{
		"": schemaOf(column("id", text)),
		"embedding:VECTOR(8),fit:VECTOR(4, DOUBLE)": schemaOf(
			column("embedding", schema.VectorOf(8, schema.Float32)), column("id", text), column("fit", schema.VectorOf(4, schema.Float64))),
	} {
		var file bytes.Buffer
		if err := must(lance.NewWriter(&file, s, lance.WriterOptions{})).Close(given); err != nil {
			t.Fatal(err)
		}
		expected := maps.Clone(given)
		if expected[key] = want; want == "" {
			delete(expected, key)
		}
		if got := must(open(file.Bytes())).Footer(); !maps.Equal(got, expected) || given[key] != "stale:VECTOR(1)" {
			t.Errorf("footer %.60q, want %.60q", got, expected)
		}
	}
	err := must(lance.NewWriter(io.Discard, schemaOf(column("id", text)), lance.WriterOptions{})).Close(map[string]string{"key": "\xff"})
	expectError(t, err, errs.ErrInvalid, "not UTF-8")
}

func TestWrongRowsAreRefused(t *testing.T) {
	required := schema.Field{Name: "m", Type: number}
	for _, c := range []struct {
		field      schema.Field
		rows, want string
	}{
		{required, `[{"m":1},{"m":null}]`, `column "m": a required value is null`},
		{schema.Field{Name: "v", Type: schema.StructOf(required)}, `[{"v":{"m":null}}]`, `column "v.m": a required value is null`},
		{column("v", schema.VectorOf(2, schema.Float32)), `[{"v":null},{"v":[1,null]}]`, "a vector has a null element"},
		{column("v", schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}), `[{"v":9223372036854776}]`, "too far from 1970"},
	} {
		for _, version := range versions {
			s := schemaOf(c.field)
			_, err := encode(s, lance.WriterOptions{Version: version}, lenientBatch(s, c.rows))
			expectError(t, err, errs.ErrBadInput, c.want)
		}
	}
}

// lenientBatch builds rows with nulls where the schema allows none.
func lenientBatch(s *schema.Schema, rows string) arrow.RecordBatch {
	field := s.Arrow().Field(0)
	lenient := arrow.Field{Name: field.Name, Type: field.Type, Nullable: true}
	switch kind := field.Type.(type) {
	case *arrow.StructType:
		lenient.Type = arrow.StructOf(arrow.Field{Name: "m", Type: kind.Field(0).Type, Nullable: true})
	case *arrow.FixedSizeListType:
		lenient.Type = arrow.FixedSizeListOf(kind.Len(), kind.Elem())
	}
	batch := batchOfArrow(arrow.NewSchema([]arrow.Field{lenient}, nil), rows)
	data := batch.Column(0).Data()
	strict := array.MakeFromData(array.NewData(field.Type, data.Len(), data.Buffers(), data.Children(), data.NullN(), 0))
	return array.NewRecordBatch(s.Arrow(), []arrow.Array{strict}, batch.NumRows())
}

func TestWrongCallsAreRefused(t *testing.T) {
	s, other := schemaOf(column("v", text)), schemaOf(column("v", number))
	_, err := encode(s, lance.WriterOptions{}, batchOf(other, `[{"v":1}]`))
	expectError(t, err, errs.ErrInvalid, `"v" of type int64`)
	_, err = encode(s, lance.WriterOptions{}, batchOf(s.WithMeta(), `[]`))
	expectError(t, err, errs.ErrInvalid, "6 columns")
	_, err = encode(s, lance.WriterOptions{Version: "2.3"})
	expectError(t, err, errs.ErrInvalid, `"2.3"`)
	_, err = encode(s, lance.WriterOptions{PageBytes: -1})
	expectError(t, err, errs.ErrInvalid, "-1 bytes")

	w := must(lance.NewWriter(io.Discard, s, lance.WriterOptions{}))
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	expectError(t, w.Write(batchOf(s, `[]`)), errs.ErrInvalid, "closed")
	expectError(t, w.Close(nil), errs.ErrInvalid, "closed")
}

func TestRowsThatLanceWouldLoseAreRefused(t *testing.T) {
	s := schemaOf(column("v", schema.StructOf(column("m", number))))
	_, err := encode(s, lance.WriterOptions{Version: "2.0"}, batchOf(s, `[{"v":{"m":1}},{"v":null}]`))
	expectError(t, err, errs.ErrUnsupported, "2.0 cannot hold a null struct")

	s = schemaOf(column("v", schema.StructOf(column("m", schema.ArrayOf(schema.ArrayOf(number))))))
	_, err = encode(s, lance.WriterOptions{}, batchOf(s, `[{"v":{"m":[`+strings.Repeat("null,", 9000)+`[1]]}}]`))
	expectError(t, err, errs.ErrUnsupported, `column "v.m"`)
}

type limitedWriter struct{ written, limit int }

func (w *limitedWriter) Write(data []byte) (int, error) {
	if w.written += len(data); w.written > w.limit {
		return 0, errDisk
	}
	return len(data), nil
}

func TestWriterHoldsBackOnlyAPagePerColumn(t *testing.T) {
	const pageBytes, buffered = 100_000, 32 << 10
	s, batch := embeddings(20, 96, 0)
	for _, version := range versions {
		sink := &limitedWriter{limit: 1 << 30}
		w := must(lance.NewWriter(sink, s, lance.WriterOptions{Version: version, PageBytes: pageBytes}))
		for i := 1; i <= 500; i++ {
			if err := w.Write(batch); err != nil {
				t.Fatal(err)
			}
			if held := i*20*(96*4+12) - sink.written; held > 2*pageBytes+buffered {
				t.Fatalf("%s: %d bytes are held after %d batches", version, held, i)
			}
		}
	}
}

func TestWriteErrorsPassThrough(t *testing.T) {
	s, batch := embeddings(1000, 96, 3)
	size := len(must(encode(s, lance.WriterOptions{PageBytes: 50_000}, batch)))
	for _, limit := range []int{0, size / 2, size - 100} {
		w := must(lance.NewWriter(&limitedWriter{limit: limit}, s, lance.WriterOptions{PageBytes: 50_000}))
		if writeErr, closeErr := w.Write(batch), w.Close(nil); !errors.Is(closeErr, errDisk) || limit == 0 && !errors.Is(writeErr, errDisk) {
			t.Errorf("failing after %d bytes: Write gave %v and Close %v", limit, writeErr, closeErr)
		}
	}
}

func TestListsAndTheirItemsEndPagesTogether(t *testing.T) {
	s := schemaOf(column("v", schema.ArrayOf(schema.ArrayOf(text))))
	row := `{"v":[["` + strings.Repeat("x", 100) + `"]]}`
	batch := batchOf(s, "["+strings.Repeat(row+",", 49)+row+"]")
	data := must(encode(s, lance.WriterOptions{PageBytes: 20_000}, slices.Repeat([]arrow.RecordBatch{batch}, 10)...))
	file := must(container.Open(bytes.NewReader(data), int64(len(data))))
	for index := range file.Columns() {
		var rows []int
		for _, page := range must(file.Column(index)).Pages {
			rows = append(rows, page.Rows)
		}
		if want := []int{150, 150, 150, 50}; !slices.Equal(rows, want) {
			t.Errorf("column %d has pages of %v rows, want %v", index, rows, want)
		}
	}
}

func TestMetaColumnsGetADictionary(t *testing.T) {
	s := schemaOf(column(schema.FileName, text))
	row := `{"_hoodie_file_name":"` + strings.Repeat("f", 70) + `"}`
	batch := batchOf(s, "["+strings.Repeat(row+",", 9999)+row+"]")
	for _, version := range versions {
		if size := len(must(encode(s, lance.WriterOptions{Version: version}, batch))); size > 11_000 {
			t.Errorf("%s: 10,000 equal names take %d bytes", version, size)
		}
	}
}
