package input

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/twmb/avro/ocf"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// fuzzInput checks that content is either read into sound batches or refused as bad input.
func fuzzInput(f *testing.F, format string, seeds []string, check func(t *testing.T, r result)) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		r := piped(t, nil, Options{Format: format, Threads: 1}, string(content))
		if r.err != nil && (!errors.Is(r.err, errs.ErrBadInput) || errors.Is(r.err, errs.ErrCorrupt)) {
			t.Fatalf("%v is not bad input", r.err)
		}
		for _, batch := range r.batches {
			if err := array.ValidateRecordFull(batch); err != nil {
				t.Fatal(err)
			}
		}
		if r.schema != nil {
			check(t, r)
		}
	})
}

// inferenceHolds fails if a table could not have the schema, or a row does not fit it.
func inferenceHolds(t *testing.T, r result) {
	if err := r.schema.Validate(); err != nil {
		t.Fatal(err)
	}
	message := r.rows()
	if r.err != nil && !strings.Contains(message, "UTF-8") && !strings.Contains(message, "twice") && !strings.Contains(message, "as VARIANT") {
		t.Fatalf("inferred %s, but: %v", r.schema, r.err)
	}
}

func FuzzCSV(f *testing.F) {
	fuzzInput(f, "csv", []string{
		"a,b,c\n1,\"x\"\"\n\",2026-01-31\nNA,,2026-01-31 01:02:03\n", "Title\n\na;b;c\r\n1,5;31.01.2026;1.234\r\n", "sep=|\n|a b|a-b\n1e3|true|-0.5",
	}, inferenceHolds)
}

func FuzzJSON(f *testing.F) {
	fuzzInput(f, "json", []string{
		"{\"a\":1,\"b\":{\"c\":[1.5,null,\"NaN\"]}}\n{\"a\":\"x\",\"d\":\"2026-01-31T01:02:03Z\"}", `[{"a":12345678901234567890},{"A":1e3,"b":[{}]}]`,
	}, inferenceHolds)
}

func FuzzArrow(f *testing.F) {
	_, file, stream := typedFiles(arrow.ListOf(arrow.StructOf(arrow.Field{Name: "s", Type: arrow.BinaryTypes.String})), `[{"s":"a"}], null`)
	fuzzInput(f, "arrow", []string{file, stream}, func(*testing.T, result) {})
}

func FuzzParquet(f *testing.F) {
	file, _, _ := typedFiles(arrow.ListOf(arrow.StructOf(arrow.Field{Name: "s", Type: arrow.BinaryTypes.String})), `[{"s":"a"}], null`)
	fuzzInput(f, "parquet", []string{file}, func(*testing.T, result) {})
}

func FuzzAvro(f *testing.F) {
	fuzzInput(f, "avro", []string{avroTrips(2), avroTrips(3, ocf.WithCodec(ocf.DeflateCodec(1)))}, func(*testing.T, result) {})
}

// FuzzRejects detects the format, and holds that collecting bad rows changes nothing but what becomes of them.
func FuzzRejects(f *testing.F) {
	for _, seed := range []string{
		"n;d;a\n1,5;31.01.2026;[1]\nx;46053;\"[\n2;;\n", "{\"n\":1,\"a\":[1,\"x\"]}\n{\"d\":\"1/31/2026\"}\n{\"n\":", `[{"n":1},2,{"a":[]}]`, gzipped("n\n\xe9\n"),
	} {
		f.Add([]byte(seed))
	}
	target := table(column("n", double), column("d", date), column("a", schema.ArrayOf(long)))
	f.Fuzz(func(t *testing.T, content []byte) {
		options, rejected := Options{Threads: 1, IgnoreUnknown: true, NoteAbsent: true}, 0
		strict := piped(t, target, options, string(content))
		options.Reject = func(Rejected) error { rejected++; return nil }
		lenient := piped(t, target, options, string(content))
		if lenient.err != nil && !errors.Is(lenient.err, errs.ErrBadInput) {
			t.Fatalf("%v is not bad input", lenient.err)
		}
		for _, batch := range lenient.batches {
			must(0, array.ValidateRecordFull(batch))
		}
		if strict.err == nil && (rejected > 0 || lenient.rows() != strict.rows()) {
			t.Fatalf("got %s and %d rejects, but otherwise %s", lenient.rows(), rejected, strict.rows())
		}
	})
}
