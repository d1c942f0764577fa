package lance_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance"
)

// BenchmarkVectors moves 200,000 keyed vectors of 384 floats between memory and
// memory. The peers copy as many bytes: into place, or into new batch-sized slices.
func BenchmarkVectors(b *testing.B) {
	const rows, dimension = 200_000, 384
	file := bytes.NewBuffer(make([]byte, 0, rows*(dimension*4+32)))
	for _, c := range []struct {
		name, version        string
		nullEvery, batchRows int
	}{{"2.0", "2.0", 0, 8192}, {"2.0-small-batches", "2.0", 0, 100}, {"2.0-nulls", "2.0", 10, 8192}, {"2.1", "2.1", 0, 8192}, {"2.1-nulls", "2.1", 10, 8192}} {
		s, all := embeddings(rows, dimension, c.nullEvery)
		var batches []arrow.RecordBatch
		for start := 0; start < rows; start += c.batchRows {
			batches = append(batches, all.NewSlice(int64(start), int64(min(start+c.batchRows, rows))))
		}
		write := func() {
			file.Reset()
			w := must(lance.NewWriter(file, s, lance.WriterOptions{Version: c.version}))
			for _, batch := range batches {
				must(0, w.Write(batch))
			}
			must(0, w.Close(nil))
		}
		write()
		run := func(name string, work func()) {
			b.Run(name, func(b *testing.B) {
				b.SetBytes(int64(file.Len()))
				b.ReportAllocs()
				for b.Loop() {
					work()
				}
			})
		}
		if c.name == "2.0" {
			into := slices.Clone(file.Bytes())
			run("write/copy", func() { copy(into, file.Bytes()) })
			run("read/copy", func() {
				for part := range slices.Chunk(file.Bytes(), 16<<20) {
					into = slices.Clone(part)
				}
			})
		}
		run("write/"+c.name, write)
		run("read/"+c.name, func() {
			for batch, err := range must(open(file.Bytes())).Read(b.Context(), 0, rows, nil) {
				must(batch, err)
			}
		})
	}
}
