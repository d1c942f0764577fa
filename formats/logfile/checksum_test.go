package logfile

import (
	"errors"
	"slices"
	"testing"

	"github.com/parkalake/parka/internal/errs"
)

func TestNoFlippedBitChangesWhatABlockSays(t *testing.T) {
	file := idBlock(7)
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		rows, failures := readAll(damaged)
		if failures == nil && (!slices.Equal(rows, []string{"id=7"}) || onlyBlock(damaged).Header[InstantTime] != instant) {
			t.Errorf("byte %d, bit %d: read %q of %v", bit/8, bit%8, rows, onlyBlock(damaged).Header)
		}
	}
}

func TestContentOfSeveralReadsIsCheckedToo(t *testing.T) {
	file := largeLog(contentReadAhead / 8)
	blocks := must(collect(blocksOf(file)))
	if _, err := collect(blocks[0].Rows(nil)); err != nil || blocks[0].content.Size() <= contentReadAhead {
		t.Fatalf("a whole block of %d bytes: %v", blocks[0].content.Size(), err)
	}
	file[blocks[0].Size-trailSize-4-1] ^= 1 // in the last value
	if _, err := collect(blocks[0].Rows(nil)); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}
