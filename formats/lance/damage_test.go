package lance_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/samples"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// mostAllocated is what a damaged file may cost in all, garbage included: a few times the ceiling of one row.
const mostAllocated = 1 << 30

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// survive reads what may be a damaged file, and returns the first error. With no
// checksums, damage may also yield other values, but only in well-formed arrays.
func survive(t *testing.T, data []byte) error {
	before := allocated()
	err := readSome(t, data)
	if err != nil && !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrUnsupported) {
		t.Fatalf("an error of no kind: %v", err)
	}
	if spent := allocated() - before; spent > mostAllocated {
		t.Fatalf("a file of %d bytes took %d MiB", len(data), spent>>20)
	}
	return err
}

func readSome(t *testing.T, data []byte) error {
	f, err := open(data)
	if err != nil {
		return err
	}
	_, first := f.Schema()
	// A tiny file can rightly hold any number of nulls, so stop after one batch.
	for _, start := range []int64{0, f.Rows() / 2} {
		for batch, err := range f.Read(t.Context(), start, f.Rows()-start*3/2, nil) {
			if err != nil {
				return err
			}
			for _, column := range batch.Columns() {
				if err := array.Validate(column); err != nil {
					t.Fatalf("a malformed array: %v", err)
				}
			}
			break
		}
	}
	return first
}

func TestTruncatedFilesAreCorrupt(t *testing.T) {
	files := must(fixtures())
	for _, name := range []string{"primitives/2.0.lance", "nested_lists/2.1.lance", "maps/2.2.lance"} {
		data := files[name]
		for size := range data {
			if err := survive(t, data[:size]); !errors.Is(err, errs.ErrCorrupt) {
				t.Fatalf("%s cut to %d bytes: %v", name, size, err)
			}
		}
		if err := survive(t, data[64:]); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%s without its start: %v", name, err)
		}
		_, err := lance.Open(bytes.NewReader(data[:len(data)/2]), int64(len(data)))
		expectError(t, err, errs.ErrCorrupt, "short of its size")
	}
}

func TestBitFlipsNeverPanic(t *testing.T) {
	rng, corrupt, flips := rand.New(rand.NewPCG(1, 2)), 0, 0
	for _, name := range lanceFixtures() {
		data := slices.Clone(must(fixtures())[name])
		metadata := int(binary.LittleEndian.Uint64(data[len(data)-40:]))
		for i := range min(300, 2<<20/len(data)) {
			// Most bytes are plain values, so every other flip aims at the page encodings.
			at := rng.IntN(len(data))
			if i%2 == 0 {
				at = metadata + rng.IntN(len(data)-metadata)
			}
			bit := byte(1) << rng.IntN(8)
			data[at] ^= bit
			if flips++; errors.Is(survive(t, data), errs.ErrCorrupt) {
				corrupt++
			}
			data[at] ^= bit
		}
	}
	if corrupt < flips/3 {
		t.Errorf("only %d of %d flips were noticed", corrupt, flips)
	}
}

func TestFlipsInTheFooterAreNoticed(t *testing.T) {
	data := slices.Clone(must(fixtures())["structs/2.0.lance"])
	rows := must(readRows(t, must(open(data)), 0, 200, nil))
	for bit := range 40 * 8 {
		at := len(data) - 40 + bit/8
		data[at] ^= 1 << (bit % 8)
		if survive(t, data) == nil {
			expectRange(t, must(open(data)), 0, len(rows), rows, nil)
		}
		data[at] ^= 1 << (bit % 8)
	}
}

func TestARowThatExpandsWithoutBoundIsRefused(t *testing.T) {
	// One list of two billion nulls, in a few hundred bytes of format 2.0.
	const items = 2_000_000_000
	var file bytes.Buffer
	out := container.NewOutput(&file, container.V20, 2)
	flatEnds := wire.Arm(1, wire.New().Int(1, 64).Bytes(2, nil))
	out.Page(0, 0, 1, wire.Arm(4, wire.Arm(1, flatEnds).Int(2, items+1).Int(3, items)), binary.LittleEndian.AppendUint64(nil, items))
	out.Page(1, 0, items, wire.Arm(2, wire.Arm(3, nil)))
	must(0, out.Finish(1, fields.Store(schemaOf(column("v", schema.ArrayOf(number)))), nil))
	expectError(t, survive(t, file.Bytes()), errs.ErrUnsupported, "expands to more than 128 MiB")
}

func TestVersionsAreRefusedByName(t *testing.T) {
	data := slices.Clone(must(fixtures())["one_row/2.0.lance"])
	version := data[len(data)-8:]
	for pair, name := range map[[4]byte]string{{0, 0, 2, 0}: "legacy file format 0.2", {2, 0, 3, 0}: "file format 2.3"} {
		copy(version, pair[:])
		_, err := open(data)
		expectError(t, err, errs.ErrUnsupported, name)
	}
	copy(version, []byte{2, 0, 0, 0})
	if f := must(open(data)); f.Version() != "2.0" || survive(t, data) != nil {
		t.Errorf("the pair 2, 0 is not read as format 2.0")
	}
}

// errDisk wraps io.EOF, as a dropped connection does, which says nothing about the file.
var errDisk = fmt.Errorf("the disk failed: %w", io.EOF)

type failingReader struct {
	io.ReaderAt
	left int
}

func (r *failingReader) ReadAt(into []byte, offset int64) (int, error) {
	if r.left--; r.left < 0 {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(into, offset)
}

func TestReadErrorsPassThrough(t *testing.T) {
	for _, name := range []string{"many_pages/2.0.lance", "many_pages/2.2.lance", "long_strings/2.1.lance", "blob/2.0.lance"} {
		data := must(fixtures())[name]
		for reads := 0; ; reads++ {
			source := &failingReader{bytes.NewReader(data), reads}
			f, err := lance.Open(source, int64(len(data)))
			if err == nil {
				for _, err = range f.Read(t.Context(), 0, f.Rows(), nil) { //nolint:revive // only the last error matters
				}
			}
			if source.left >= 0 && err == nil {
				break
			}
			if !errors.Is(err, errDisk) || errors.Is(err, errs.ErrCorrupt) {
				t.Fatalf("%s, failing after %d reads: %v", name, reads, err)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range lanceFixtures() {
		if data := must(fixtures())[name]; len(data) < 64<<10 {
			f.Add(data)
		}
	}
	for seed := range 30 {
		if data := must(samples.Random(seed).Encode()); len(data) < 16<<10 {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) { _ = survive(t, data) })
}
