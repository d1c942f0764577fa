package parquet

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/columns"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerSize counts the footer's length and the magic that end a file.
	trailerSize = 8
	// tailSize is what Open reads in the hope of getting the whole footer at once.
	tailSize = 16 << 10
)

// readFooter reads a long footer into memory of the arena, which may be nil.
func readFooter(r io.ReaderAt, size int64, arena *columns.Arena) ([]byte, error) {
	if size < int64(len(magic)+trailerSize) {
		return nil, corrupt("%d bytes are too few for a Parquet file", size)
	}
	tail := make([]byte, min(size, tailSize))
	if err := chunk.ReadFull(r, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case string(trailer[4:]) == encryptedMagic:
		return nil, errEncrypted
	case string(trailer[4:]) != magic:
		return nil, corrupt("the file does not end in %s: it is not Parquet, or it was cut short", magic)
	case length > min(size-trailerSize-int64(len(magic)), math.MaxInt32):
		return nil, corrupt("a Parquet footer of %d bytes cannot fit in a file of %d", length, size)
	}
	withSeal := min(length+int64(sealSize), size-trailerSize)
	if withSeal <= int64(len(tail)) {
		return unseal(tail[len(tail)-int(withSeal):], int(length))
	}
	sealed := arena.Bytes(int(withSeal))
	missing := len(sealed) - len(tail)
	copy(sealed[missing:], tail)
	if err := chunk.ReadFull(r, sealed[:missing], size-trailerSize-withSeal); err != nil {
		return nil, err
	}
	return unseal(sealed, int(length))
}
