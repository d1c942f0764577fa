package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

// typedFiles returns one column as arrow-go writes it, in row groups of two.
func typedFiles(t arrow.DataType, rows string) (parquetFile, arrowFile, arrowStream string) {
	values, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader("["+rows+"]"))
	s := arrow.NewSchema([]arrow.Field{{Name: "c", Type: t, Nullable: true}}, nil)
	batch := array.NewRecordBatch(s, []arrow.Array{must(values, err)}, int64(values.Len()))
	var asParquet, asFile, asStream bytes.Buffer
	must(0, pqarrow.WriteTable(array.NewTableFromRecords(s, []arrow.RecordBatch{batch}), &asParquet, 2, nil, pqarrow.DefaultWriterProps()))
	file, stream := must(ipc.NewFileWriter(&asFile, ipc.WithSchema(s), ipc.WithZstd())), ipc.NewWriter(&asStream, ipc.WithSchema(s))
	must(0, errors.Join(file.Write(batch), file.Close(), stream.Write(batch), stream.Close()))
	return asParquet.String(), asFile.String(), asStream.String()
}

func allTyped(t arrow.DataType, rows string) []string {
	parquetFile, arrowFile, arrowStream := typedFiles(t, rows)
	return []string{parquetFile, arrowFile, arrowStream, gzipped(parquetFile), zstded(arrowFile), gzipped(arrowStream)}
}

func TestTypedFiles(t *testing.T) {
	for _, content := range allTyped(arrow.PrimitiveTypes.Float32, `1, null, 3, 4, 5.5`) {
		r := piped(t, nil, Options{}, content)
		if r.want(t, `{"c":1.0} {"c":null} {"c":3.0} {"c":4.0} {"c":5.5}`); r.schema.String() != "c float" {
			t.Errorf("the schema is %s", r.schema)
		}
		piped(t, table(column("c", long)), Options{}, content).wantRefusal(t, `row 5, column "c"`)
		piped(t, nil, Options{}, content[:len(content)-12]).wantRefusal(t, "cut short")
	}
	for _, content := range allTyped(&arrow.TimestampType{Unit: arrow.Nanosecond}, `0, 0, 0, 1`) {
		piped(t, nil, Options{}, content).wantRefusal(t, `row 4, column "c"`)
	}
}

func TestDamagedArrowMetadataIsRefused(t *testing.T) {
	_, file, stream := typedFiles(arrow.ListOf(arrow.BinaryTypes.String), `["a"], null`)
	piped(t, nil, Options{}, stream+stream).wantRefusal(t, "more follows the end")
	for _, content := range []string{file, stream} {
		// The high byte of a word turns a count into billions.
		for at := 11; at < len(content); at += 4 {
			if r := piped(t, nil, Options{}, content[:at]+"\x7f"+content[at+1:]); r.err != nil && !errors.Is(r.err, errs.ErrBadInput) {
				t.Errorf("byte %d: %v", at, r.err)
			}
		}
	}
}

func TestTypesThatHudiLacks(t *testing.T) {
	for _, content := range allTyped(arrow.ListOf(arrow.Null), `[null], null`) {
		piped(t, nil, Options{}, content).want(t, `{"c":[null]} {"c":null}`)
	}
	for _, content := range allTyped(arrow.StructOf(arrow.Field{Name: "a b", Type: arrow.PrimitiveTypes.Int8}), `{"a b":1}`) {
		r := piped(t, nil, Options{}, content)
		if r.want(t, `{"c":{"a b":1}}`); r.schema.String() != "c VARIANT" {
			t.Errorf("the schema is %s", r.schema)
		}
	}
	for _, byNumber := range allTyped(arrow.MapOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int32), `[{"key":1,"value":2}]`) {
		piped(t, nil, Options{}, byNumber).wantRefusal(t, `column "c": Hudi has no type`)
		piped(t, table(column("c", long)), Options{}, byNumber).wantRefusal(t, `column "c"`)
		piped(t, table(column("d", long)), Options{IgnoreUnknown: true}, byNumber).want(t, `{}`)
	}
}

func TestAColumnOnlyInAFoldersNameIsReported(t *testing.T) {
	r := load(t, nil, Options{}, folder(t, "city=Oslo/day=1/a.csv", "id,day\n1,1\n", "city=Rome/day=2/a.csv", "id,day\n2,2\n"))
	if r.want(t, `{"id":1,"day":1} {"id":2,"day":2}`); strings.Count(r.log, "\n") != 1 || !strings.Contains(r.log, "city=") {
		t.Errorf("the log is %q", r.log)
	}
}

func TestADeclaredVectorTakesTheInputsElement(t *testing.T) {
	stated := Options{Declared: []schema.Field{column("c", schema.VectorOf(2, schema.Float32))}}
	unstated := Options{Declared: stated.Declared, ElementFromInput: []string{"c"}}
	for want, contents := range map[string][]string{
		"c VECTOR(2, DOUBLE)": allTyped(arrow.ListOf(arrow.PrimitiveTypes.Float64), `[1, 2]`),
		"c VECTOR(2, INT8)":   allTyped(arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int8), `[1, 2]`),
		"c VECTOR(2)":         append(allTyped(arrow.ListOf(arrow.PrimitiveTypes.Int32), `[1, 200]`), `{"c":[1,2]}`, "c\n\"[1,2]\""),
	} {
		for i, content := range contents {
			if r := piped(t, nil, unstated, content); r.err != nil || r.schema.String() != want {
				t.Errorf("file %d: got %v, %v, want %s", i, r.schema, r.err, want)
			}
			if r := piped(t, nil, stated, content); r.err != nil || r.schema.String() != "c VECTOR(2)" {
				t.Errorf("file %d: got %v, %v for a stated element", i, r.schema, r.err)
			}
		}
	}
	if r := piped(t, nil, stated, `{"d":1}`); !errors.Is(r.err, errs.ErrInvalid) {
		t.Errorf("got %v for a declared column that is absent", r.err)
	}
}

func TestFilesUnify(t *testing.T) {
	ints, _, _ := typedFiles(arrow.PrimitiveTypes.Int32, `1`)
	words, _, _ := typedFiles(arrow.BinaryTypes.String, `"a"`)
	nothing, _, _ := typedFiles(arrow.BinaryTypes.String, `null`)
	load(t, nil, Options{}, folder(t, "1", nothing, "2", ints, "3", "C,d\n0.5,x\n", "4", `{"c":2}`)).
		want(t, `{"c":null} {"c":1.0} {"c":0.5,"d":"x"} {"c":2.0}`)
	load(t, nil, Options{}, folder(t, "1", words, "2", "c\n007\n8\n")).want(t, `{"c":"a"} {"c":"007"} {"c":"8"}`)
	load(t, nil, Options{}, folder(t, "1", words, "2", ints)).wantRefusal(t, "it is int here, but string in")
}

func TestOurOwnOutputComesBack(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		// A variant's numbers come back equal, but not always in the same bytes.
		s := testrows.Schema(random, testrows.Options{Without: []schema.Kind{schema.Variant}})
		s.Fields = append(s.Fields, schema.Field{Name: "id", Type: long})
		batch := testrows.Batch(random, s, 30)
		for _, format := range []string{"jsonl", "csv", "arrow", "parquet"} {
			r := piped(t, s, Options{}, encoded(format, batch))
			var got []string
			for _, b := range r.batches {
				got = append(got, testrows.Rows(b)...)
			}
			if want := testrows.Rows(batch); r.err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s, %s: %v\n got %q\nwant %q", seed, format, s, r.err, got, want)
			}
		}
	}
}

func TestEmptyInputGivesNoBatch(t *testing.T) {
	for _, content := range append(allTyped(arrow.PrimitiveTypes.Int32, ``), "", utf8Mark, "\n \n", gzipped(""), "x,y\n", "x,y", "[]", " [\n]\n") {
		for _, target := range []*schema.Schema{nil, table(column("a", long))} {
			if r := piped(t, target, Options{}, content); r.err != nil || len(r.batches) > 0 {
				t.Errorf("%.20q gave %s", content, r.rows())
			}
		}
	}
}

func TestEveryTruncationOfACompressedFileIsRefused(t *testing.T) {
	for _, content := range []string{gzipped("a,b\n1,2\n3,4\n5,6\n7,8\n"), zstded("a,b\n1,2\n3,4\n5,6\n7,8\n")} {
		for size := 4; size < len(content); size++ {
			piped(t, nil, Options{}, content[:size]).wantRefusal(t, "cut short")
		}
	}
	long := gzipped("a,b\n" + strings.Repeat("1,2\n", chunkSize))
	piped(t, nil, Options{}, long[:len(long)-20]).wantRefusal(t, "cut short")
}

func TestPaths(t *testing.T) {
	dir := folder(t, "a.csv", "n\n1\n", "b/c.JSON", `{"n":2}`, "d[1].tsv", "n\n3\n", "_SUCCESS", "x", ".a.csv.crc", "x", "_tmp/e.csv", "x")
	load(t, nil, Options{}, dir).want(t, `{"n":1} {"n":2} {"n":3}`)
	load(t, nil, Options{}, filepath.Join(dir, "d[1].tsv"), filepath.Join(dir, "*.csv*")).want(t, `{"n":3} {"n":1}`)
	load(t, nil, Options{}, filepath.Join(dir, "*.avro")).wantRefusal(t, "no file matches")
	load(t, nil, Options{}, folder(t, ".hoodie/hoodie.properties", "")).wantRefusal(t, "is a table")
	load(t, nil, Options{}, folder(t, "a.parquet", "n\n1\n")).wantRefusal(t, "not Parquet")
	if r := load(t, nil, Options{}, filepath.Join(dir, "absent.csv")); !errors.Is(r.err, os.ErrNotExist) {
		t.Errorf("got %v for an absent file", r.err)
	}
	if r := load(t, nil, Options{Format: "xlsx"}, dir); !errors.Is(r.err, errs.ErrInvalid) {
		t.Errorf("got %v for an unknown format", r.err)
	}
}

func TestForbiddenNamesAreMappedAlike(t *testing.T) {
	r := piped(t, nil, Options{}, ",Order ID,2nd,Größe,名,fare ($),fare (%)\n1,2,3,4,5,6,7\n")
	want := "column_1 Order_ID _2nd Grou00dfe u540d fare" + mark("fare ($)") + " fare" + mark("fare (%)")
	if got := strings.Join(r.schema.Names(), " "); got != want || strings.Count(r.log, "is stored as") != 6 {
		t.Fatalf("got %s and the log %s", got, r.log)
	}
	piped(t, r.schema, Options{}, `{"FARE (%)":7,"order id":2}`).want(t, `{"Order_ID":2,"`+r.schema.Fields[6].Name+`":7}`)
}

func TestAFileThatGrowsIsReadAsItWas(t *testing.T) {
	path := filepath.Join(folder(t, "a.csv", "n\n1\n"), "a.csv")
	source := must(Open(t.Context(), []string{path}, Options{}))
	defer source.Close()
	s := must(source.Infer(t.Context()))
	must(0, os.WriteFile(path, []byte("n\n1\nx\n"), 0o600))
	for batch, err := range source.Read(t.Context(), s) {
		if err != nil || batch.NumRows() != 1 {
			t.Errorf("got %v, %v", batch, err)
		}
	}
}

func TestOpenStopsWaitingForAPipe(t *testing.T) {
	pipe, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, []string{"-"}, Options{Stdin: pipe}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
