// Package samples makes the seeded files with which the writer is tested, both
// against this package's reader and against Lance's own.
package samples

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

// Sample is what goes into one file.
type Sample struct {
	Name    string
	Schema  *schema.Schema
	Options lance.WriterOptions
	Batches []arrow.RecordBatch
}

// Encode returns the Lance file, whose footer has the sample's name under "sample".
func (s Sample) Encode() ([]byte, error) {
	var file bytes.Buffer
	w, err := lance.NewWriter(&file, s.Schema, s.Options)
	if err != nil {
		return nil, err
	}
	for _, batch := range s.Batches {
		if err := w.Write(batch); err != nil {
			return nil, err
		}
	}
	err = w.Close(map[string]string{"sample": s.Name})
	return file.Bytes(), err
}

// Random returns rows of a random schema, in batches and pages of random sizes.
func Random(seed int) Sample {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	s := Sample{
		Name:    fmt.Sprintf("random_%d", seed),
		Schema:  testrows.Schema(rng, testrows.Options{Without: []schema.Kind{schema.Map, schema.Variant}, NoInt8Vectors: true}),
		Options: lance.WriterOptions{PageBytes: pick(rng, 0, 0, 100, 2000, 50_000), Version: pick(rng, "", "", "", "2.1", "2.2")},
	}
	for range rng.IntN(5) {
		s.Batches = append(s.Batches, testrows.Batch(rng, s.Schema, pick(rng, 0, 1, 2, 7, 64, 300, 1100)))
	}
	return s
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
