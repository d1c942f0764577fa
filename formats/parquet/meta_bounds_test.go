package parquet_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/schema"
)

func TestMetaBoundsAreAlikeInFullAndEmptyFiles(t *testing.T) {
	columns := &schema.Schema{Fields: []schema.Field{
		{Name: schema.RecordKey, Type: schema.Type{Kind: schema.String}, Nullable: true},
		{Name: "fare", Type: schema.Type{Kind: schema.Long}, Nullable: true},
	}}
	for text, wantNulls := range map[string]int64{`[]`: 0, `[{"_hoodie_record_key": "a", "fare": 1}, {"_hoodie_record_key": "b"}]`: 1} {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns.Arrow(), strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		var stored bytes.Buffer
		w, err := parquet.NewWriter(&stored, columns, parquet.WriterOptions{MetaBoundsOnly: true})
		if err != nil || w.Write(batch) != nil || w.Close(nil) != nil {
			t.Fatal("cannot write", text, err)
		}
		file, err := parquet.Open(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
		if err != nil || file.RowGroups() != 1 || file.RowGroupRows(0) != batch.NumRows() {
			t.Fatal("want one row group of", text, err)
		}
		keys, _ := file.Bounds(0, schema.RecordKey)
		if fares, nulls := file.Bounds(0, "fare"); keys == nil || fares != nil || nulls != wantNulls {
			t.Errorf("%s: bounds %v and %v, with %d nulls", text, keys, fares, nulls)
		}
	}
}
