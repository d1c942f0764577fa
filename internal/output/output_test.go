package output

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/mattn/go-runewidth"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

const null = "∅"

var allFormats = []string{"table", "jsonl", "csv", "arrow", "arrow-file", "parquet"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func kind(k schema.Kind) schema.Type { return schema.Type{Kind: k} }

type column struct {
	name  string
	t     schema.Type
	texts []string
}

func col(name string, t schema.Type, texts ...string) column { return column{name, t, texts} }

func batchOf(columns ...column) arrow.RecordBatch {
	var s schema.Schema
	var arrays []arrow.Array
	for _, c := range columns {
		f := schema.Field{Name: c.name, Type: c.t, Nullable: true}
		builder := text.NewBuilder(f, len(c.texts))
		for _, value := range c.texts {
			if value == null {
				builder.AppendEmpty()
			} else if err := builder.AppendText(value); err != nil {
				panic(err)
			}
		}
		s.Fields, arrays = append(s.Fields, f), append(arrays, builder.Array())
	}
	return array.NewRecordBatch(s.Arrow(), arrays, int64(len(columns[0].texts)))
}

func write(w io.Writer, format string, options Options, batches ...arrow.RecordBatch) error {
	writer, err := New(w, format, batches[0].Schema(), options)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		if err := writer.Write(batch); err != nil {
			return err
		}
	}
	return writer.Close()
}

func render(format string, options Options, batches ...arrow.RecordBatch) string {
	var out strings.Builder
	return must(out.String, write(&out, format, options, batches...))()
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		t               schema.Type
		text, json, csv string
	}{
		{kind(schema.Long), "-9223372036854775808", "-9223372036854775808", "-9223372036854775808"},
		{kind(schema.Long), null, "null", ""},
		{schema.DecimalOf(38, 2), "123456789012345678901234567890.1", "123456789012345678901234567890.10", "123456789012345678901234567890.10"},
		{kind(schema.Float), "0.1", "0.1", "0.1"},
		{kind(schema.Double), "NaN", `"NaN"`, "NaN"},
		{kind(schema.Float), "-Infinity", `"-Infinity"`, "-Infinity"},
		{kind(schema.Date), "2026-01-31", `"2026-01-31"`, "2026-01-31"},
		{kind(schema.Timestamp), "2026-01-31T02:00:00.5+01:00", `"2026-01-31T01:00:00.500Z"`, "2026-01-31T01:00:00.500Z"},
		{kind(schema.LocalTimestamp), "2026-01-31 02:00:00", `"2026-01-31T02:00:00"`, "2026-01-31T02:00:00"},
		{kind(schema.Bytes), "AQI=", `"AQI="`, "AQI="},
		{kind(schema.Bytes), "", `""`, `""`},
		{kind(schema.String), "", `""`, `""`},
		{kind(schema.String), " a", `" a"`, `" a"`},
		{kind(schema.String), "<é>", `"<é>"`, "<é>"},
		{kind(schema.String), "a,\"b\"\r\n\\\x00", `"a,\"b\"\r\n\\\u0000"`, "\"a,\"\"b\"\"\r\n\\\x00\""},
		{schema.VectorOf(2, schema.Int8), "[1,-2]", "[1,-2]", `"[1,-2]"`},
		{schema.ArrayOf(kind(schema.Double)), `[null,"NaN"]`, `[null,"NaN"]`, `"[null,""NaN""]"`},
		{schema.MapOf(kind(schema.Boolean)), `{"\"":true}`, `{"\"":true}`, `"{""\"""":true}"`},
		{kind(schema.Variant), `{"a": [1.50]}`, `{"a":[1.50]}`, `"{""a"":[1.50]}"`},
		{kind(schema.Variant), "null", "null", "null"},
		{kind(schema.Variant), null, "null", ""},
	} {
		batch := batchOf(col(`v["a"]`, c.t, c.text), col("n", kind(schema.Int), "1"))
		if got, want := render("jsonl", Options{}, batch), `{"v[\"a\"]":`+c.json+`,"n":1}`+"\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got, want := render("csv", Options{}, batch), `"v[""a""]",n`+"\n"+c.csv+",1\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryByteInEveryPlace(t *testing.T) {
	for length := 1; length < 20; length++ {
		for at := range length {
			for char := range 256 {
				raw := bytes.Repeat([]byte("x"), length)
				raw[at] = byte(char)
				var got string
				if err := json.Unmarshal(appendJSONString(nil, string(raw)), &got); err != nil || got != strings.ToValidUTF8(string(raw), "\ufffd") {
					t.Fatalf("JSON made %q of %q: %v", got, raw, err)
				}
				if bytes.ContainsAny(raw, "\",\r\n") && appendCSVCell(nil, string(raw))[0] != '"' {
					t.Fatalf("CSV left %q bare", raw)
				}
			}
		}
	}
}

func randomBatch(seed uint64, rows int, without ...schema.Kind) (*schema.Schema, arrow.RecordBatch) {
	rng := rand.New(rand.NewPCG(seed, 0))
	s := testrows.Schema(rng, testrows.Options{Without: without})
	return s, testrows.Batch(rng, s, rows)
}

// JSON does not keep the types within a VARIANT, so those are left out.
func TestTextReadsBack(t *testing.T) {
	for seed := range uint64(200) {
		s, batch := randomBatch(seed, 10, schema.Variant)
		builder := text.NewBuilder(schema.Field{Type: schema.StructOf(s.Fields...)}, 10)
		for line := range strings.Lines(render("jsonl", Options{}, batch)) {
			if err := builder.AppendText(line); err != nil || !json.Valid([]byte(line)) {
				t.Fatalf("seed %d: %v in %s", seed, err, line)
			}
		}
		back := array.RecordFromStructArray(builder.Array().(*array.Struct), s.Arrow())
		if got, want := testrows.Rows(back), testrows.Rows(batch); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
		if len(s.Fields) > 1 {
			checkCSV(t, s, batch)
		}
	}
}

func checkCSV(t *testing.T, s *schema.Schema, batch arrow.RecordBatch) {
	records := must(csv.NewReader(strings.NewReader(render("csv", Options{}, batch))).ReadAll())
	if len(records) != int(batch.NumRows())+1 || !slices.Equal(records[0], s.Names()) {
		t.Fatalf("got %q", records)
	}
	for row, record := range records[1:] {
		for c, f := range s.Fields {
			// The reader drops the CR of a CRLF, even within quotes.
			want := strings.ReplaceAll(string(orElse(batch.Column(c), "", new(printer).plain(batch.Column(c), f))(nil, row)), "\r\n", "\n")
			if record[c] != want {
				t.Fatalf("got %q, want %q", record[c], want)
			}
		}
	}
}

func TestArrowReadsBack(t *testing.T) {
	for seed := range uint64(200) {
		_, batch := randomBatch(seed, int(seed%12))
		want := testrows.Rows(batch)
		stream := must(ipc.NewReader(strings.NewReader(render("arrow", Options{}, batch))))
		file := must(ipc.NewFileReader(strings.NewReader(render("arrow-file", Options{}, batch))))
		var fromStream, fromFile []string
		for stream.Next() {
			fromStream = append(fromStream, testrows.Rows(stream.RecordBatch())...)
		}
		for i := range file.NumRecords() {
			fromFile = append(fromFile, testrows.Rows(must(file.RecordBatch(i)))...)
		}
		if !slices.Equal(fromStream, want) || !slices.Equal(fromFile, want) || stream.Err() != nil {
			t.Fatalf("seed %d: got %q and %q, want %q; %v", seed, fromStream, fromFile, want, stream.Err())
		}
		if got, want := must(schema.FromArrow(stream.Schema())), must(schema.FromArrow(batch.Schema())); !got.Equal(want) {
			t.Fatalf("seed %d: got %s, want %s", seed, got, want)
		}
	}
}

func TestParquet(t *testing.T) {
	batch := batchOf(col("payload.user.id", kind(schema.Long), "7", null), col("_distance", kind(schema.Double), "0.5", "1"),
		col("embedding", schema.VectorOf(2, schema.Float32), "[1,2]", null))
	for rows := range int64(3) {
		file := strings.NewReader(render("parquet", Options{}, batch.NewSlice(0, rows)))
		read := must(pqarrow.ReadTable(context.Background(), file, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
		var got []string
		for reader := array.NewTableReader(read, 10); reader.Next(); {
			got = append(got, testrows.Rows(reader.RecordBatch())...)
		}
		want := []string{"payload.user.id=7 _distance=0.5 embedding=[1 2]", "payload.user.id=null _distance=1 embedding=null"}
		if !slices.Equal(got, want[:rows]) || read.NumCols() != 3 {
			t.Errorf("got %q", got)
		}
	}
}

func counting(rows int) arrow.RecordBatch {
	numbers := make([]string, rows)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i)
	}
	return batchOf(col("n", kind(schema.Int), numbers...), col("s", kind(schema.String), slices.Repeat([]string{strings.Repeat("x", 300)}, rows)...))
}

func TestThreadsKeepOrder(t *testing.T) {
	batch := counting(5*rowsPerTask + 1)
	lines := strings.Split(render("csv", Options{Threads: 4}, batch, batch), "\n")
	if len(lines) != 2*int(batch.NumRows())+2 {
		t.Fatal(len(lines))
	}
	for i, line := range lines[1 : len(lines)-1] {
		if !strings.HasPrefix(line, fmt.Sprintf("%d,x", i%int(batch.NumRows()))) {
			t.Fatalf("row %d is %.20s", i, line)
		}
	}
}

// closingPipe fails once it has taken so many bytes.
type closingPipe struct{ room int }

func (p *closingPipe) Write(content []byte) (int, error) {
	if p.room -= len(content); p.room < 0 {
		return 0, syscall.EPIPE
	}
	return len(content), nil
}

func TestWriteErrorsPassThrough(t *testing.T) {
	batch := counting(3 * rowsPerTask)
	for _, format := range allFormats {
		size := len(render(format, Options{}, batch))
		for _, room := range []int{0, size / 2, size - 1} {
			if err := write(&closingPipe{room}, format, Options{Threads: 2}, batch); !errors.Is(err, syscall.EPIPE) {
				t.Errorf("%s, after %d bytes: got %v", format, room, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	f := schema.Field{Name: "v", Type: kind(schema.Variant)}
	builder := text.NewBuilder(f, 1)
	_ = builder.AppendVariant(variant.Value{Metadata: []byte{1, 0, 0}, Data: []byte{2, 9}})
	damaged := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{f.Arrow()}, nil), []arrow.Array{builder.Array()}, 1)
	for _, format := range []string{"table", "jsonl", "csv"} {
		if err := write(io.Discard, format, Options{}, damaged); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%s: got %v", format, err)
		}
	}
	if err := write(io.Discard, "xml", Options{}, damaged); !errors.Is(err, errs.ErrInvalid) {
		t.Error(err)
	}
	if err := write(io.Discard, "csv", Options{}, counting(1), damaged); err == nil {
		t.Error("a batch of other columns was written")
	}
}

func TestOtherArrowTypes(t *testing.T) {
	s := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Uint8}, {Name: "s", Type: arrow.BinaryTypes.LargeString}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, s, strings.NewReader(`[{"n":200,"s":"a"}]`))
	if got := render("csv", Options{}, must(batch, err)); got != "n,s\n200,a\n" {
		t.Error(got)
	}
}

func TestNoRows(t *testing.T) {
	for format, want := range map[string]string{"jsonl": "", "csv": "n,s\n", "table": "n  s\n-  -\n(0 rows)\n"} {
		if got := render(format, Options{}, counting(0)); got != want {
			t.Errorf("%s: got %q", format, got)
		}
	}
}

func TestFormatOf(t *testing.T) {
	for path, want := range map[string]string{
		"a/b.CSV": "csv", "b.arrow": "arrow-file", "b.feather": "arrow-file", "b.arrows": "arrow", "b.parquet": "parquet",
		"b.jsonl": "jsonl", "b.csv.gz": "", "csv": "",
	} {
		if got, ok := FormatOf(path); got != want || ok != (want != "") {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestTable(t *testing.T) {
	batch := batchOf(
		col("city", kind(schema.String), "東京", "a\x1b[2J\n\u202e"),
		col("note", kind(schema.String), "a rather long note, of the kind that gets cut", null),
		col("embedding", schema.VectorOf(6, schema.Float32), "[1,2,3,4,5,6]", null),
		col("fare", kind(schema.Double), "1234.5", "2"))
	for width, want := range map[int]string{
		0: `
city              note                                           embedding                 fare
----------------  ---------------------------------------------  ----------------------  ------
東京              a rather long note, of the kind that gets cut  [1.0,2.0,3.0,… 3 more]  1234.5
a\x1b[2J\n\u202e  NULL                                           NULL                       2.0
(2 rows)
`,
		50: `
city              note                        fare
----------------  ------------------------  ------
東京              a rather long note, of …  1234.5
a\x1b[2J\n\u202e  NULL                         2.0
(2 rows; no room for 1 column: embedding)
`,
	} {
		if got := render("table", Options{Width: width}, batch); got != want[1:] {
			t.Errorf("got\n%s\nwant%s", got, want)
		}
	}
}

func TestTableCutsHugeText(t *testing.T) {
	got := render("table", Options{}, batchOf(col("s", kind(schema.String), strings.Repeat("東", 1e6))))
	if len(got) > 3*mostBytes || !strings.HasSuffix(got, "東…\n(1 row)\n") {
		t.Errorf("%d bytes end in %q", len(got), got[len(got)-20:])
	}
}

func TestTableFits(t *testing.T) {
	for seed := range uint64(200) {
		_, batch := randomBatch(seed, 5)
		width := 45 + int(seed)
		lines := strings.Split(render("table", Options{Width: width}, batch), "\n")
		if len(lines) != 2+5+2 {
			t.Fatalf("seed %d: %q", seed, lines)
		}
		for _, line := range lines[:2+5] {
			if runewidth.StringWidth(line) > width || strings.ContainsFunc(line, steers) {
				t.Fatalf("seed %d: %q is not for a terminal of %d", seed, line, width)
			}
		}
	}
}

func TestTableStreamsAndKeepsNumbersWhole(t *testing.T) {
	var out strings.Builder
	batch := counting(sampleRows + 1)
	if err := must(New(&out, "table", batch.Schema(), Options{Width: 30})).Write(batch); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "\n1000  xxx") {
		t.Errorf("it ends in %q", out.String()[max(out.Len()-80, 0):])
	}
}

func BenchmarkWrite(b *testing.B) {
	const rows = 1 << 16
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(name string, t schema.Type, format string) column {
		c := column{name, t, make([]string, rows)}
		for i := range c.texts {
			c.texts[i] = fmt.Sprintf(format, rng.IntN(1e6))
		}
		return c
	}
	batch := batchOf(random("id", kind(schema.String), "%036d"), random("city", kind(schema.String), "c%d"),
		random("n", kind(schema.Long), "%d"), random("fare", kind(schema.Double), "1.%d"), random("price", schema.DecimalOf(12, 2), "%d.25"),
		random("at", kind(schema.Timestamp), "2026-01-01T00:00:00.%06dZ"))
	run := func(name string, work func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := work(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
	for _, format := range allFormats {
		run(format, func() error { return write(io.Discard, format, Options{Threads: 1}, batch) })
	}
	run("array.RecordToJSON", func() error { return array.RecordToJSON(batch, io.Discard) })
}

// A slice counts its nulls when first asked, which the race detector sees if several threads ask.
func TestThreadsShareASlice(t *testing.T) {
	values := slices.Repeat([]string{"1", null}, 8*rowsPerTask)
	slice := batchOf(col("n", kind(schema.Long), values...)).NewSlice(1, int64(len(values)))
	var out bytes.Buffer
	if err := write(&out, "jsonl", Options{Threads: 4}, slice); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "null"); got != len(values)/2 {
		t.Errorf("got %d nulls, want %d", got, len(values)/2)
	}
}
