package lance_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/schema"
)

func Example() {
	s := &schema.Schema{Fields: []schema.Field{
		{Name: "id", Type: schema.Type{Kind: schema.String}},
		{Name: "embedding", Type: schema.VectorOf(3, schema.Float32), Nullable: true},
	}}
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader(
		`[{"id": "a", "embedding": [1, 0, 0]}, {"id": "b", "embedding": [0, 0.5, 2]}, {"id": "c"}]`))
	if err != nil {
		log.Fatal(err)
	}

	var stored bytes.Buffer
	w, err := lance.NewWriter(&stored, s, lance.WriterOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Write(rows); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(nil); err != nil {
		log.Fatal(err)
	}

	file, err := lance.Open(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Version(), file.Footer())
	// Only the last two vectors are fetched.
	for batch, err := range file.Read(context.Background(), 1, 2, []string{"embedding"}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Column(0))
	}
	// Output:
	// 2.0 map[hoodie.vector.columns:embedding:VECTOR(3)]
	// [[0 0.5 2] (null)]
}
