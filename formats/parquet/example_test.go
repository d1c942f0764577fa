package parquet_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/schema"
)

func Example() {
	s := &schema.Schema{Fields: []schema.Field{
		{Name: "id", Type: schema.Type{Kind: schema.String}},
		{Name: "embedding", Type: schema.VectorOf(2, schema.Float32), Nullable: true},
	}}
	rows := `[{"id": "a", "embedding": [0.5, 1]}, {"id": "b", "embedding": [2, 4]}]`
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader(rows))
	if err != nil {
		log.Fatal(err)
	}

	var stored bytes.Buffer
	w, err := parquet.NewWriter(&stored, s, parquet.WriterOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Write(batch); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(nil); err != nil {
		log.Fatal(err)
	}

	file, err := parquet.Open(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
	if err != nil {
		log.Fatal(err)
	}
	for group := range file.RowGroups() {
		for batch, err := range file.Read(context.Background(), group, s.Select("embedding")) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(batch.Column(0))
		}
	}
	// Output: [[0.5 1] [2 4]]
}
