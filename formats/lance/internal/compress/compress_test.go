package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/internal/errs"
)

// The files of pylance hold few of the widths, so each is also checked against a bit-by-bit reading.
func TestFastLanesAtEveryWidth(t *testing.T) {
	rng := rand.NewChaCha8([32]byte{})
	for _, bits := range []int{8, 16, 32, 64} {
		for packed := range bits + 1 {
			block := make([]byte, packed*blockValues/8)
			_, _ = rng.Read(block) // it cannot fail
			got, err := outOfLineBitpacked(block, bits, packed, blockValues)
			if err != nil {
				t.Fatal(err)
			}
			lanes := blockValues / bits
			for i := range blockValues {
				lane, field := i%lanes, i/lanes
				var want uint64
				for bit := range packed {
					inLane := field*packed + bit
					at := (inLane/bits*lanes+lane)*bits + inLane%bits
					want |= uint64(block[at/8]>>(at%8)&1) << bit
				}
				index := laneOrder[field/8]*16 + field%8*128 + lane
				if value := values.Uint(got[index*bits/8:], bits/8); value != want {
					t.Fatalf("%d bits in %d: value %d is %#x, want %#x", bits, packed, index, value, want)
				}
			}
		}
	}
}

func TestZstdFraming(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	raw := bytes.Repeat([]byte("wool "), 1000)
	frame := encoder.EncodeAll(raw, nil)
	sized := func(size int) []byte { return append(binary.LittleEndian.AppendUint64(nil, uint64(size)), frame...) }
	for name, data := range map[string][]byte{"bare": frame, "sized": sized(len(raw))} {
		if got, err := Zstd.Decompress(data, budget.New(0)); err != nil || !bytes.Equal(got, raw) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
	for name, data := range map[string][]byte{
		"cut": frame[:len(frame)-3], "understated": sized(len(raw) - 1), "overstated": sized(len(raw) + 1), "impossible": sized(1 << 30),
	} {
		if _, err := Zstd.Decompress(data, budget.New(0)); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
