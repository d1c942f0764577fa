package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/errs"
)

func footerStart(data []byte) int {
	return len(data) - trailerSize - int(binary.LittleEndian.Uint32(data[len(data)-trailerSize:]))
}

func TestEveryByteOfAFooterIsGuarded(t *testing.T) {
	data := samples(t)[0]
	for at := footerStart(data); at < len(data)-trailerSize; at++ {
		damaged := slices.Clone(data)
		damaged[at] ^= 1
		_, err := Open(bytes.NewReader(damaged), int64(len(damaged)))
		wantError(t, err, errs.ErrCorrupt, "checksum")
		_, err = OpenWithout(bytes.NewReader(damaged), int64(len(damaged)), "any")
		wantError(t, err, errs.ErrCorrupt, "checksum")
	}
}

func TestAFooterThatAnotherProgramEditedInPlaceOpens(t *testing.T) {
	data := samples(t)[0]
	edited := editFooter(t, data, func(f *meta.File) { f.Pairs = append(f.Pairs, meta.Pair{Key: "added"}) })
	edited = slices.Concat(data[:footerStart(data)], edited[footerStart(edited):])
	if _, has := open(t, edited).Footer()["added"]; !has {
		t.Fatal("the edit is lost")
	}
}
