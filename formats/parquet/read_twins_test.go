package parquet

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
)

func TestOnlyColumnsOfTheSameBytesAreDecodedOnce(t *testing.T) {
	const rows = 8000
	same := stringsOf(rows, func(row int) string { return fmt.Sprintf("%08d", row) }).Column(0)
	// This has the sizes and statistics of the others.
	reversed := stringsOf(rows, func(row int) string { return fmt.Sprintf("%08d", rows-1-row) }).Column(0)
	s := schemaOf(optional("a", of(schema.String)), optional("b", of(schema.String)), optional("c", of(schema.String)))
	batch := array.NewRecordBatch(s.Arrow(), []arrow.Array{same, reversed, same}, rows)
	got := read(t, write(t, s, WriterOptions{Compression: "none"}, batch), s)
	if !array.RecordEqual(got[0], batch) || got[0].Column(0) != got[0].Column(2) {
		t.Error("the rows differ, or the twins were decoded twice")
	}
}
