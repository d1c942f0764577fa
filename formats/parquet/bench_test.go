package parquet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	peer "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/parkalake/parka/schema"
)

// benchRows fills a row group. Times are also reported per million rows.
const benchRows = groupRows

var orderSchema = schemaOf(
	optional("id", of(schema.String)), optional("ts", of(schema.Long)), optional("customer_id", of(schema.Long)),
	optional("sku", of(schema.String)), optional("status", of(schema.String)), optional("quantity", of(schema.Int)),
	optional("amount", schema.DecimalOf(12, 2)), optional("weight", of(schema.Double)), optional("is_gift", of(schema.Boolean)),
	optional("created", of(schema.Timestamp)), optional("ship_date", of(schema.Date)), optional("note", of(schema.String)),
	optional("region", of(schema.String)),
).WithMeta()

func randomText(rng *rand.Rand, alphabet string, size int) []byte {
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return text
}

// orders makes stored rows like those of the benchmark workload.
func orders(rows int) arrow.RecordBatch {
	rng := rand.New(rand.NewPCG(1, 0))
	words := make([]string, 2000)
	for i := range words {
		words[i] = string(randomText(rng, "etaoinshrdlucmfwyp", 3+rng.IntN(7)))
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, orderSchema.Arrow())
	field := func(name string) array.Builder { return b.Field(orderSchema.Index(name)) }
	text := func(name, value string) { field(name).(*array.StringBuilder).Append(value) }
	for row := range rows {
		id, note := randomText(rng, "0123456789abcdef", 36), make([]string, 6)
		id[8], id[13], id[18], id[23] = '-', '-', '-', '-'
		for i := range note {
			note[i] = oneOf(rng, words...)
		}
		text(schema.CommitTime, "20260102030405678")
		text(schema.CommitSeqNo, fmt.Sprint("20260102030405678_0_", row))
		text(schema.RecordKey, string(id))
		text(schema.PartitionPath, "nordics")
		text(schema.FileName, "5f1c7a52-93be-4d0a-8c11-2b7e6f90d3a4-0_0-0-0_20260102030405678.parquet")
		text("id", string(id))
		text("sku", fmt.Sprint("SKU-", rng.IntN(50_000)))
		text("status", oneOf(rng, "new", "paid", "packed", "shipped", "returned"))
		text("note", strings.Join(note, " "))
		text("region", "nordics")
		field("ts").(*array.Int64Builder).Append(0)
		field("customer_id").(*array.Int64Builder).Append(rng.Int64N(1_000_000))
		field("quantity").(*array.Int32Builder).Append(1 + rng.Int32N(19))
		field("amount").(*array.Decimal128Builder).Append(decimal128.FromI64(100 + rng.Int64N(499_900)))
		field("weight").(*array.Float64Builder).Append(30 * rng.Float64())
		field("is_gift").(*array.BooleanBuilder).Append(rng.IntN(10) == 0)
		field("created").(*array.TimestampBuilder).Append(arrow.Timestamp(1_767_225_600_000_000 + rng.Int64N(3e13)))
		field("ship_date").(*array.Date32Builder).AppendValues([]arrow.Date32{arrow.Date32(20_454 + rng.IntN(365))}, []bool{rng.IntN(5) > 0})
	}
	return b.NewRecordBatch()
}

var embeddingSchema = schemaOf(optional("embedding", schema.VectorOf(384, schema.Float32)))

func embeddings(rows int) arrow.RecordBatch {
	rng := rand.New(rand.NewPCG(1, 0))
	b := array.NewRecordBuilder(memory.DefaultAllocator, embeddingSchema.Arrow())
	vectors := b.Field(0).(*array.FixedSizeListBuilder)
	for range rows {
		vectors.Append(true)
		for range 384 {
			vectors.ValueBuilder().(*array.Float32Builder).Append(rng.Float32())
		}
	}
	return b.NewRecordBatch()
}

// measure runs one side of a comparison.
func measure(b *testing.B, name string, rows int64, run func(b *testing.B)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			run(b)
		}
		b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/float64(rows)*1e6, "s/Mrows")
	})
}

func benchmarkWrite(b *testing.B, s *schema.Schema, batch arrow.RecordBatch, options WriterOptions, peerOptions ...peer.WriterProperty) {
	measure(b, "parka", batch.NumRows(), func(b *testing.B) {
		w, err := NewWriter(io.Discard, s, options)
		check(b, err)
		check(b, w.Write(batch))
		check(b, w.Close(nil))
	})
	measure(b, "pqarrow", batch.NumRows(), func(b *testing.B) {
		w, err := pqarrow.NewFileWriter(batch.Schema(), io.Discard, peer.NewWriterProperties(peerOptions...), pqarrow.DefaultWriterProps())
		check(b, err)
		check(b, w.Write(batch))
		check(b, w.Close())
	})
	b.Logf("%d bytes, and %d from pqarrow", len(write(b, s, options, batch)), len(peerWrite(b, batch, peerOptions...)))
}

func BenchmarkWrite(b *testing.B) {
	tuned := []peer.WriterProperty{peer.WithCompression(compress.Codecs.Zstd), peer.WithCompressionLevel(1), peer.WithDictionaryDefault(false)}
	for _, name := range []string{schema.CommitTime, schema.PartitionPath, schema.FileName, "ts", "status", "quantity", "ship_date", "region"} {
		tuned = append(tuned, peer.WithDictionaryFor(name, true))
	}
	b.Run("orders", func(b *testing.B) { benchmarkWrite(b, orderSchema, orders(benchRows), WriterOptions{}, tuned...) })
	b.Run("25rows", func(b *testing.B) { benchmarkWrite(b, orderSchema, orders(25), WriterOptions{}, tuned...) })
	for name, lists := range map[string]bool{"vectors": false, "lists": true} {
		b.Run(name, func(b *testing.B) {
			benchmarkWrite(b, embeddingSchema, embeddings(20_000), WriterOptions{VectorsAsLists: lists}, peer.WithDictionaryDefault(false))
		})
	}
}

func benchmarkRead(b *testing.B, data []byte, want *schema.Schema) {
	f := open(b, data)
	var leaves []int
	for _, name := range want.Names() {
		leaves = append(leaves, f.columns[name].index)
	}
	measure(b, "parka", f.Rows(), func(b *testing.B) {
		for _, err := range open(b, data).Read(context.Background(), 0, want) {
			check(b, err)
		}
	})
	measure(b, "pqarrow", f.Rows(), func(b *testing.B) {
		stored, err := file.NewParquetReader(bytes.NewReader(data))
		check(b, err)
		r, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: batchRows}, memory.DefaultAllocator)
		check(b, err)
		batches, err := r.GetRecordReader(context.Background(), leaves, nil)
		check(b, err)
		for batches.Next() {
			continue
		}
		check(b, batches.Err())
	})
}

func BenchmarkRead(b *testing.B) {
	data := write(b, orderSchema, WriterOptions{}, orders(benchRows))
	b.Run("orders", func(b *testing.B) { benchmarkRead(b, data, orderSchema) })
	b.Run("keys", func(b *testing.B) { benchmarkRead(b, data, orderSchema.Select(schema.RecordKey)) })
	for name, lists := range map[string]bool{"vectors": false, "lists": true} {
		b.Run(name, func(b *testing.B) {
			benchmarkRead(b, write(b, embeddingSchema, WriterOptions{VectorsAsLists: lists}, embeddings(20_000)), embeddingSchema)
		})
	}
}

func BenchmarkOpenWithBloomFilter(b *testing.B) {
	var out bytes.Buffer
	w, err := NewWriter(&out, orderSchema, WriterOptions{})
	check(b, err)
	check(b, w.Write(orders(25)))
	check(b, w.Close(map[string]string{"org.apache.hudi.bloomfilter": strings.Repeat("A", 2<<20)}))
	b.Run("parka", func(b *testing.B) {
		for b.Loop() {
			open(b, out.Bytes())
		}
	})
	b.Run("pqarrow", func(b *testing.B) {
		for b.Loop() {
			_, err := file.NewParquetReader(bytes.NewReader(out.Bytes()))
			check(b, err)
		}
	})
}
