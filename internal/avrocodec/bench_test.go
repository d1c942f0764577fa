package avrocodec

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/schema"
)

const benchRows = 20_000

// benchBatch has the five meta columns and eleven others, all nullable.
func benchBatch() (*Codec, arrow.RecordBatch) {
	s := &schema.Schema{}
	for i, kind := range []schema.Kind{
		schema.String, schema.Timestamp, schema.String, schema.String, schema.Double, schema.Double,
		schema.Double, schema.Long, schema.Int, schema.Int, schema.Boolean,
	} {
		s.Fields = append(s.Fields, schema.Field{Name: fmt.Sprint("c", i), Type: schema.Type{Kind: kind}, Nullable: true})
	}
	s = s.WithMeta()
	rng, builder := rand.New(rand.NewPCG(1, 1)), array.NewRecordBuilder(memory.DefaultAllocator, s.Arrow())
	widths := []int{17, 24, 36, 8, 70, 36, 0, 8, 12}
	for range benchRows {
		for i, column := range builder.Fields() {
			switch b := column.(type) {
			case *array.StringBuilder:
				b.Append(fmt.Sprintf("%0*d", widths[i], rng.IntN(1e6)))
			case *array.TimestampBuilder:
				b.Append(arrow.Timestamp(1.8e15 + rng.Int64N(1e12)))
			case *array.Float64Builder:
				b.AppendValues([]float64{rng.Float64()}, []bool{rng.IntN(20) > 0})
			case *array.Int64Builder:
				b.Append(rng.Int64N(1e9))
			case *array.Int32Builder:
				b.Append(rng.Int32N(5000))
			case *array.BooleanBuilder:
				b.Append(rng.IntN(2) == 0)
			}
		}
	}
	return must(Compile(s)), builder.NewRecordBatch()
}

func benchRun(b *testing.B, name string, allRows func()) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			allRows()
		}
		b.ReportMetric(float64(b.N)*benchRows/b.Elapsed().Seconds(), "rows/s")
	})
}

func BenchmarkDecode(b *testing.B) {
	codec, batch := benchBatch()
	records, oracle := must(encodeAll(codec, batch)), oracleOf(b, codec.Schema())
	benchRun(b, "parka", func() { must(decodeAll(codec, nil, records...)) })
	benchRun(b, "parka-key-and-ordering", func() { must(decodeAll(codec, []string{schema.RecordKey, "c1"}, records...)) })
	benchRun(b, "twmb", func() {
		for _, record := range records {
			var row map[string]any
			must(oracle.Decode(record, &row))
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	codec, batch := benchBatch()
	oracle, natives := oracleOf(b, codec.Schema()), make([]map[string]any, benchRows)
	for row := range natives {
		natives[row] = nativeRecord(codec.Schema().Fields, batch.Column, row)
	}
	var out []byte
	benchRun(b, "parka", func() {
		encoder := must(codec.NewEncoder(batch))
		out = out[:0]
		for row := range benchRows {
			out = encoder.AppendRow(out, row)
		}
	})
	benchRun(b, "twmb", func() {
		out = out[:0]
		for _, row := range natives {
			out = must(oracle.AppendEncode(out, row))
		}
	})
}
