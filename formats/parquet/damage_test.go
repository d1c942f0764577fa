package parquet

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	peer "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

// samples returns small files. The peer's have no checksums, so damage reaches the decoders.
func samples(t testing.TB) [][]byte {
	s := schemaOf(
		optional("text", of(schema.String)), optional("long", of(schema.Long)), optional("flag", of(schema.Boolean)),
		optional("nested", schema.MapOf(schema.ArrayOf(schema.StructOf(optional("a", schema.DecimalOf(9, 2)), optional("b", of(schema.Int)))))),
	)
	batch := testrows.Batch(rand.New(rand.NewPCG(3, 0)), s, 12)
	variants := peerWrite(t, columnOf(t, shreddedObject().Arrow(), shreddedRows), peer.WithStats(false), peer.WithDictionaryDefault(false))
	return [][]byte{
		write(t, s, WriterOptions{}, batch),
		peerWrite(t, batch, peer.WithStats(false)),
		peerWrite(t, batch, peer.WithStats(false), peer.WithDictionaryDefault(false), peer.WithDataPageVersion(peer.DataPageV2),
			peer.WithEncodingFor("text", peer.Encodings.DeltaByteArray), peer.WithEncodingFor("long", peer.Encodings.DeltaBinaryPacked),
			peer.WithCompressionFor("flag", compress.Codecs.Snappy)),
		editFooter(t, variants, func(f *meta.File) { f.Schema[1].LogicalType.Value = &format.VariantType{} }),
	}
}

// readDamaged requires well-formed arrays or one of our errors.
func readDamaged(t *testing.T, data []byte) error {
	batches, err := tryRead(data, nil)
	if err != nil && !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrUnsupported) && !errors.Is(err, errs.ErrBadInput) {
		t.Fatalf("got an error of no kind: %v", err)
	}
	for _, batch := range batches {
		check(t, array.ValidateRecord(batch))
		texts(batch.NewSlice(0, min(batch.NumRows(), 100)))
	}
	return err
}

func TestTruncation(t *testing.T) {
	data := samples(t)[0]
	for size := range data {
		wantError(t, readDamaged(t, data[:size]), errs.ErrCorrupt, "")
		_, err := Open(bytes.NewReader(data[:size]), int64(len(data)))
		wantError(t, err, errs.ErrCorrupt, "")
	}
}

func TestBitFlips(t *testing.T) {
	var before, after runtime.MemStats
	rng := rand.New(rand.NewPCG(1, 0))
	for _, data := range samples(t) {
		for start := 0; start < len(data); start += 100 {
			runtime.ReadMemStats(&before)
			for at := start; at < min(start+100, len(data)); at++ {
				damaged := slices.Clone(data)
				damaged[at] ^= 1 << rng.IntN(8)
				_ = readDamaged(t, damaged)
			}
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100<<20 {
				t.Fatalf("flips from byte %d allocated %d bytes", start, after.TotalAlloc-before.TotalAlloc)
			}
		}
	}
}

func TestChecksumsGuardPages(t *testing.T) {
	data := samples(t)[0]
	want, group := texts(read(t, data, nil)...), open(t, data).meta.Groups[0]
	for at := group.Offset; at < group.Offset+group.CompressedSize; at++ {
		damaged := slices.Clone(data)
		damaged[at] ^= 0x10
		if got, err := tryRead(damaged, nil); err == nil {
			sameRows(t, texts(got...), want)
		}
	}
}

func TestFalseFooters(t *testing.T) {
	data := writeJSON(t, schema.ArrayOf(of(schema.Int)), `[[1, 2], [3]]`)
	setRows := func(rows int64) func(*meta.File) {
		return func(f *meta.File) { f.Rows, f.Groups[0].Rows = rows, rows }
	}
	for text, edit := range map[string]func(*meta.File){
		"more rows":        setRows(1),
		"fewer rows":       setRows(3),
		"claims 5 rows":    func(f *meta.File) { f.Rows = 5 },
		"outside the file": func(f *meta.File) { f.Groups[0].Chunks[0].Pages.CompressedSize = 1 << 40 },
		"ends inside":      func(f *meta.File) { f.Schema[0].NumChildren.V = 1 << 30 },
	} {
		wantError(t, readDamaged(t, editFooter(t, data, edit)), errs.ErrCorrupt, text)
	}
	wantError(t, readDamaged(t, append(data[:len(data)-4], encryptedMagic...)), errs.ErrUnsupported, "encrypted")
}

func FuzzRead(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Add(write(f, embeddingSchema, WriterOptions{VectorsAsLists: true}, embeddings(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = OpenWithout(bytes.NewReader(data), int64(len(data)), "hoodie.vector.columns")
		// A few bytes can rightly stand for billions of rows.
		if file, err := Open(bytes.NewReader(data), int64(len(data))); err == nil && file.Rows() < 1<<20 {
			_ = readDamaged(t, data)
		}
	})
}
