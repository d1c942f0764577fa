package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
)

func idBlock(id int) []byte {
	var file bytes.Buffer
	return must(&file, NewWriter(&file, instant, idSchema).WriteRows(fromJSON(idSchema, fmt.Sprintf(`[{"id":%d}]`, id)))).Bytes()
}

func TestRandomRowsComeBack(t *testing.T) {
	for seed := range uint64(2 * maxCachedSchemas) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := testrows.Schema(rng, testrows.Options{}).WithMeta()
		var file bytes.Buffer
		var want []string
		writer := NewWriter(&file, instant, s)
		for range 3 {
			batch := testrows.Batch(rng, s, rng.IntN(25))
			want = append(want, testrows.Rows(must(batch, writer.WriteRows(batch)))...)
		}
		if got, failures := readAll(file.Bytes()); !slices.Equal(got, want) || failures != nil {
			t.Fatalf("seed %d, %s: %v\n got %q\nwant %q", seed, s, failures, got, want)
		}
	}
	if len(codecs.byText) > maxCachedSchemas {
		t.Errorf("the cache holds %d schemas", len(codecs.byText))
	}
}

func TestReadingResumesAfterATornBlock(t *testing.T) {
	first, torn, last := idBlock(1), idBlock(2), idBlock(3)
	for cut := len(magic); cut < len(torn); cut++ {
		rows, failures := readAll(slices.Concat(first, torn[:cut], last))
		if !slices.Equal(rows, []string{"id=1", "id=3"}) || len(failures) != 1 || !errors.Is(failures[0], errs.ErrCorrupt) ||
			!strings.Contains(failures[0].Error(), fmt.Sprint("offset ", len(first))) {
			t.Fatalf("cut at %d: got %q and %v", cut, rows, failures)
		}
	}
}

func TestEveryTruncationIsReported(t *testing.T) {
	for cut := 1; cut < len(idBlock(2)); cut++ {
		rows, failures := readAll(append(idBlock(1), idBlock(2)[:cut]...))
		if !slices.Equal(rows, []string{"id=1"}) || len(failures) != 1 || !errors.Is(failures[0], errs.ErrCorrupt) {
			t.Fatalf("cut at %d: got %q and %v", cut, rows, failures)
		}
	}
}

func TestAMarkerIsFoundAcrossReads(t *testing.T) {
	for junk := frameReadAhead - 8; junk < frameReadAhead+8; junk++ {
		if rows, failures := readAll(append(make([]byte, junk), idBlock(1)...)); len(rows) != 1 || len(failures) != 1 {
			t.Fatalf("after %d zeros: got %q and %v", junk, rows, failures)
		}
	}
}

// meteredReader counts what is read, and fails the read of a given number.
type meteredReader struct {
	io.ReaderAt
	reads, bytes, failAt int
}

var errDisk = errors.New("disk failed")

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.reads++; m.reads == m.failAt {
		return 0, errDisk
	}
	m.bytes += len(p)
	return m.ReaderAt.ReadAt(p, offset)
}

func largeLog(rows int) []byte {
	var file bytes.Buffer
	batch := testrows.Batch(rand.New(rand.NewPCG(1, 1)), idSchema, rows)
	return append(must(&file, NewWriter(&file, instant, idSchema).WriteRows(batch)).Bytes(), idBlock(1)...)
}

func TestContentIsReadOnDemandInBoundedBatches(t *testing.T) {
	const rows = 5<<16 + 1
	file := largeLog(rows)
	reader := &meteredReader{ReaderAt: bytes.NewReader(file)}
	blocks := must(collect(Blocks(reader, int64(len(file)))))
	if len(blocks) != 2 || reader.reads != 2 || reader.bytes > 2*frameReadAhead {
		t.Errorf("%d headers took %d reads of %d bytes", len(blocks), reader.reads, reader.bytes)
	}
	want := testrows.Batch(rand.New(rand.NewPCG(1, 1)), idSchema, rows)
	batches := must(collect(blocks[0].Rows(nil)))
	if len(batches) != 6 {
		t.Fatalf("got %d batches, want 6", len(batches))
	}
	for i, batch := range batches {
		if !array.RecordEqual(batch, want.NewSlice(int64(i)<<16, min(int64(i+1)<<16, rows))) {
			t.Errorf("batch %d differs", i)
		}
	}
}

func TestIOErrorsAreNotCorruption(t *testing.T) {
	file := largeLog(5000)
	for failAt := 1; failAt <= 3; failAt++ {
		blocks, err := collect(Blocks(&meteredReader{ReaderAt: bytes.NewReader(file), failAt: failAt}, int64(len(file))))
		if err == nil {
			_, err = collect(blocks[0].Rows(nil))
		}
		if !errors.Is(err, errDisk) || errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("read %d failed, and gave %v", failAt, err)
		}
	}
}

func checkErrorKinds(t *testing.T, file []byte) {
	_, failures := readAll(file)
	for _, err := range failures {
		if !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrUnsupported) {
			t.Fatalf("an error of no known kind: %v", err)
		}
	}
}

func sparkLogs() (files [][]byte) {
	for _, path := range must(filepath.Glob("testdata/*.log")) {
		files = append(files, sparkLog(filepath.Base(path)))
	}
	return files
}

func TestFlippedBitsNeverPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, file := range sparkLogs() {
		for range 300 {
			flipped := bytes.Clone(file)
			flipped[rng.IntN(len(file))] ^= 1 << rng.IntN(8)
			checkErrorKinds(t, flipped)
		}
	}
}

func FuzzBlocks(f *testing.F) {
	for _, file := range sparkLogs() {
		f.Add(file)
	}
	f.Fuzz(checkErrorKinds)
}

// FuzzContent keeps the frame intact, so that every mutation reaches a decoder.
func FuzzContent(f *testing.F) {
	for _, file := range sparkLogs() {
		if block := onlyBlock(file); block.Kind != ParquetData {
			f.Add(block.Header[SchemaText], contentOf(block))
		}
	}
	f.Fuzz(func(t *testing.T, schemaText string, content []byte) {
		var file bytes.Buffer
		writer := Writer{w: &file, schemaText: schemaText}
		for _, kind := range []Kind{AvroData, Delete} {
			_ = writer.writeBlock(kind, func(dst []byte) ([]byte, error) { return append(dst[:len(dst)-4], content...), nil })
		}
		checkErrorKinds(t, file.Bytes())
	})
}

func BenchmarkKeysOfASmallLog(b *testing.B) {
	file := sparkLog("types.log")
	b.ReportAllocs()
	for b.Loop() {
		must(collect(onlyBlock(file).Rows([]string{"_hoodie_record_key", "ts"})))
	}
}
