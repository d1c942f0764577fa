package parquet

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

func TestAColumnMayRepeatTheKeyAndThenPart(t *testing.T) {
	s := new(schema.Schema)
	for _, name := range []string{"other", schema.RecordKey, "same", "later"} {
		s.Fields = append(s.Fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true})
	}
	const rows = 3 * stepRows
	keys, other := new(columns.Arena).Numbered("key", 0, rows), new(columns.Arena).Numbered("kez", 0, rows)
	alike := array.NewRecordBatch(s.Arrow(), []arrow.Array{other, keys, keys, keys}, rows)
	shifted := columns.Strings([]string{"ke", "y0key1"}) // the same bytes as the first two keys
	for name, second := range map[string]arrow.RecordBatch{
		"never":      alike,
		"in bytes":   array.NewRecordBatch(s.Arrow(), []arrow.Array{keys, keys, other, keys}, rows),
		"in lengths": array.NewRecordBatch(s.Arrow(), []arrow.Array{shifted, array.NewSlice(keys, 0, 2), shifted, shifted}, 2),
	} {
		var file bytes.Buffer
		w, err := NewWriter(&file, s, WriterOptions{})
		if err != nil || w.Write(alike) != nil || w.twin.column != 2 || w.Write(second) != nil || w.Write(alike) != nil || w.Close(nil) != nil {
			t.Fatalf("%s: %v, %v, twin %+v", name, err, w.err, w.twin)
		}
		r, err := Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			t.Fatal(err)
		}
		var got []arrow.RecordBatch
		for group := range r.RowGroups() {
			for batch, err := range r.Read(t.Context(), group, s) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, batch)
			}
		}
		want := array.NewTableFromRecords(s.Arrow(), []arrow.RecordBatch{alike, second, alike})
		if !array.TableEqual(array.NewTableFromRecords(s.Arrow(), got), want) {
			t.Errorf("parting %s changes the rows", name)
		}
	}
}
