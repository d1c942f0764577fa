package parquet

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	peer "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func forSeeds(t *testing.T, seeds uint64, test func(*testing.T, *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomBatches(rng *rand.Rand, s *schema.Schema) (batches []arrow.RecordBatch) {
	for range rng.IntN(4) {
		batches = append(batches, testrows.Batch(rng, s, oneOf(rng, 0, 1, 7, 40, 40, 300, 300, rng.IntN(5000))))
	}
	return batches
}

func TestRoundTrip(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		s := testrows.Schema(rng, testrows.Options{})
		options := WriterOptions{
			Compression:     oneOf(rng, "", "snappy", "gzip", "none"),
			AnnotateVariant: rng.IntN(2) == 0, VectorsAsLists: rng.IntN(2) == 0,
		}
		written := randomBatches(rng, s)
		got := read(t, write(t, s, options, written...), s)
		sameRows(t, texts(got...), texts(written...))
		for _, batch := range got {
			if !batch.Schema().Equal(s.Arrow()) {
				t.Fatalf("got %s, want %s", batch.Schema(), s.Arrow())
			}
		}
	})
}

func TestSchemaSurvives(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, rng *rand.Rand) {
		s := testrows.Schema(rng, testrows.Options{Without: []schema.Kind{schema.Enum}})
		got, err := open(t, write(t, s, WriterOptions{AnnotateVariant: true, VectorsAsLists: rng.IntN(2) == 0})).Schema()
		if err != nil || !got.Equal(s) {
			t.Fatalf("got %v, %v, want %s", got, err, s)
		}
	})
}

func TestPeerReadsOurFiles(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, rng *rand.Rand) {
		s := testrows.Schema(rng, testrows.Options{})
		written := randomBatches(rng, s)
		data := write(t, s, WriterOptions{Compression: oneOf(rng, "", "snappy", "gzip", "none"), VectorsAsLists: true}, written...)
		sameRows(t, texts(peerRead(t, data)...), texts(written...))
	})
}

func TestReadsPeerFiles(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, rng *rand.Rand) {
		s := testrows.Schema(rng, testrows.Options{Without: []schema.Kind{schema.Vector}})
		// A trip through a file clears what lies under nulls, which the peer's writer mishandles.
		batch := read(t, write(t, s, WriterOptions{}, testrows.Batch(rng, s, 1+rng.IntN(500))), s)[0]
		codecs := compress.Codecs
		data := peerWrite(t, batch,
			peer.WithCompression(oneOf(rng, codecs.Uncompressed, codecs.Snappy, codecs.Gzip, codecs.Zstd, codecs.Brotli, codecs.Lz4Raw)),
			peer.WithDataPageVersion(oneOf(rng, peer.DataPageV1, peer.DataPageV2)),
			peer.WithDictionaryDefault(rng.IntN(3) > 0), peer.WithDictionaryPageSizeLimit(oneOf[int64](rng, 200, 1<<20)),
			peer.WithDataPageSize(oneOf[int64](rng, 500, 1<<20)), peer.WithBatchSize(64),
			peer.WithStoreDecimalAsInteger(rng.IntN(2) == 0), peer.WithMaxRowGroupLength(300))
		// The peer can miswrite a required decimal in an optional struct, so its reader is the judge.
		sameRows(t, texts(read(t, data, s)...), texts(peerRead(t, data)...))
	})
}
