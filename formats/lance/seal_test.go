package lance_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/parkalake/parka/formats/lance/internal/samples"
	"github.com/parkalake/parka/internal/errs"
)

func TestAFlippedByteInAWrittenFileNeverChangesItsRows(t *testing.T) {
	for seed := range 12 {
		data := must(samples.Random(seed).Encode())
		f := must(open(data))
		want, footer, noticed := must(readRows(t, f, 0, int(f.Rows()), nil)), f.Footer(), 0
		for at := seed; at < len(data); at += len(data)/40 + 1 {
			data[at] ^= 1
			damaged, err := open(data)
			if err == nil {
				got, readErr := readRows(t, damaged, 0, int(f.Rows()), nil)
				if err = readErr; err == nil && (!slices.Equal(got, want) || len(damaged.Footer()) != len(footer)) {
					t.Fatalf("seed %d: byte %d of %d changes the rows", seed, at, len(data))
				}
			}
			if data[at] ^= 1; errors.Is(err, errs.ErrCorrupt) {
				noticed++
			}
		}
		if noticed == 0 {
			t.Errorf("seed %d: no flip was noticed", seed)
		}
	}
}
