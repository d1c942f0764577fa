package parquet

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

// sparkFile returns a base file that Spark 4.0.2 wrote with Hudi 1.2.1.
func sparkFile(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/spark-" + name + ".parquet")
	check(t, err)
	return data
}

// innerList is how the peer, unlike Spark and pyarrow, reads a two-level list in another.
var innerList = regexp.MustCompile(`\{array=(\[[^]]*])}`)

func TestSparkFiles(t *testing.T) {
	for _, name := range []string{"types-avro", "null-elements", "variant"} {
		t.Run(name, func(t *testing.T) {
			data := sparkFile(t, name)
			want := texts(peerRead(t, data)...)
			for i := range want {
				want[i] = innerList.ReplaceAllString(want[i], "$1")
			}
			sameRows(t, texts(read(t, data, nil)...), want)
		})
	}
}

func TestSparkVectors(t *testing.T) {
	data := sparkFile(t, "vector")
	s, err := open(t, data).Schema()
	check(t, err)
	const want = "title VECTOR(4), body VECTOR(4), wide VECTOR(3, DOUBLE), codes VECTOR(8, INT8)"
	if got := s.Select("title", "body", "wide", "codes").String(); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	batch, stored := read(t, data, nil)[0], peerRead(t, data)[0]
	vectors, fixed := batch.Column(s.Index("wide")).(*array.FixedSizeList), stored.Column(s.Index("wide")).(*array.FixedSizeBinary)
	for row := range vectors.Len() {
		got, want := columns.BufferBytes(vectors.ListValues().Data(), 1)[24*row:][:24], make([]byte, 24)
		if fixed.IsValid(row) {
			want = fixed.Value(row)
		}
		if !bytes.Equal(got, want) || vectors.IsNull(row) != fixed.IsNull(row) {
			t.Fatalf("row %d is %x, want %x", row, got, want)
		}
	}

	ours := write(t, s, WriterOptions{}, batch)
	sameRows(t, texts(peerRead(t, ours)...), texts(stored))
	if got, want := open(t, ours).Footer()["hoodie.vector.columns"], open(t, data).Footer()["hoodie.vector.columns"]; got != want {
		t.Errorf("the footer lists %q, and Spark's %q", got, want)
	}
}

func TestSparkVariants(t *testing.T) {
	want := schemaOf(optional("doc", of(schema.Variant)))
	batch := read(t, sparkFile(t, "variant"), want)[0]
	if !batch.Schema().Equal(want.Arrow()) || len(variantTexts(t, batch.Column(0).(*array.Struct))) != 80 {
		t.Fatalf("got %d rows of %s", batch.NumRows(), batch.Schema())
	}
}

func variantTexts(t *testing.T, column *array.Struct) (rows []string) {
	t.Helper()
	for i := range column.Len() {
		text := []byte("NULL")
		if column.IsValid(i) {
			var err error
			text, err = variant.Value{Metadata: column.Field(0).(*array.Binary).Value(i), Data: column.Field(1).(*array.Binary).Value(i)}.AppendJSON(nil)
			check(t, err)
		}
		rows = append(rows, string(text))
	}
	return rows
}
