package lance_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/formats/lance/internal/samples"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

// fixtures holds the files that pylance wrote, by path. See testdata/make_files.py.
var fixtures = sync.OnceValues(func() (map[string][]byte, error) {
	archive, err := os.Open("testdata/files.tar.gz")
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err == nil {
			files[entry.Name], err = io.ReadAll(entries)
		}
		if err != nil {
			return nil, err
		}
	}
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(data []byte) (*lance.File, error) {
	return lance.Open(bytes.NewReader(data), int64(len(data)))
}

func readRows(t testing.TB, f *lance.File, start, count int, columns []string) (rows []string, err error) {
	t.Helper()
	for batch, err := range f.Read(t.Context(), int64(start), int64(count), columns) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, testrows.Rows(batch)...)
	}
	return rows, nil
}

func rowsOf(batches []arrow.RecordBatch) (rows []string) {
	for _, batch := range batches {
		rows = append(rows, testrows.Rows(batch)...)
	}
	return rows
}

func expectRange(t testing.TB, f *lance.File, start, count int, all []string, columns []string) {
	t.Helper()
	got, err := readRows(t, f, start, count, columns)
	if err != nil {
		t.Fatalf("%d rows from %d: %v", count, start, err)
	}
	want := all[start : start+count]
	if len(got) != len(want) {
		t.Fatalf("%d rows from %d: got %d", count, start, len(got))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%d rows from %d: row %d is\n%.600s\nwant\n%.600s", count, start, start+i, got[i], want[i])
		}
	}
}

func expectError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %v with %q", err, kind, text)
	}
}

func column(name string, kind schema.Type) schema.Field {
	return schema.Field{Name: name, Type: kind, Nullable: true}
}

func schemaOf(fields ...schema.Field) *schema.Schema { return &schema.Schema{Fields: fields} }

var (
	text   = schema.Type{Kind: schema.String}
	number = schema.Type{Kind: schema.Long}
)

func batchOf(s *schema.Schema, rows string) arrow.RecordBatch { return batchOfArrow(s.Arrow(), rows) }

func batchOfArrow(s *arrow.Schema, rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, s, strings.NewReader(rows))
	return must(batch, err)
}

func encode(s *schema.Schema, options lance.WriterOptions, batches ...arrow.RecordBatch) ([]byte, error) {
	return samples.Sample{Schema: s, Options: options, Batches: batches}.Encode()
}
