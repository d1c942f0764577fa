package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/csv"
)

// BenchmarkText times both of our passes on one thread, beside arrow-go's single pass with a given schema.
func BenchmarkText(b *testing.B) {
	var asCSV, asJSON strings.Builder
	asCSV.WriteString("id,sku,fare,paid,at,note\n")
	for i := range 100_000 {
		values := []any{i, i * 7919 % 50_000, float64(i%9973) / 100, i%3 == 0, i%28 + 1, i % 60}
		fmt.Fprintf(&asCSV, "%d,SKU-%d,%g,%t,2026-01-%02dT10:%02d:00Z,left at the door\n", values...)
		fmt.Fprintf(&asJSON, `{"id":%d,"sku":"SKU-%d","fare":%g,"paid":%t,"at":"2026-01-%02dT10:%02d:00Z","note":"left at the door"}`+"\n", values...)
	}
	columns := piped(b, nil, Options{}, asCSV.String()).schema.Arrow()
	for _, c := range []struct {
		format, content string
		peer            func(*strings.Reader) array.RecordReader
	}{
		{"csv", asCSV.String(), func(r *strings.Reader) array.RecordReader {
			return csv.NewReader(r, columns, csv.WithHeader(true), csv.WithChunk(8192))
		}},
		{"jsonl", asJSON.String(), func(r *strings.Reader) array.RecordReader {
			return array.NewJSONReader(r, columns, array.WithChunk(8192))
		}},
	} {
		b.Run(c.format+"/parka", func(b *testing.B) {
			b.SetBytes(int64(len(c.content)))
			dir := folder(b, "rows", c.content)
			for b.Loop() {
				must(0, load(b, nil, Options{Threads: 1}, dir).err)
			}
		})
		b.Run(c.format+"/arrow-go", func(b *testing.B) {
			b.SetBytes(int64(len(c.content)))
			for b.Loop() {
				for reader := c.peer(strings.NewReader(c.content)); reader.Next(); {
					must(0, reader.Err())
				}
			}
		})
	}
}
