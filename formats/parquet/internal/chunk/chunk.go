// Package chunk reads and writes the pages of one leaf column in one row group.
// It knows Parquet's physical types and levels, and nothing of Arrow or schemas.
//
// An entry is a pair of levels: a value, or a null or empty list above one.
package chunk

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

// Column describes a leaf column.
type Column struct {
	Type format.Type
	// Width is the bytes that Values gives one value: 1 for a boolean, 0 for a byte array.
	Width          int
	MaxDef, MaxRep uint8
}

// Rows holds the entries of whole rows.
type Rows struct {
	Entries int
	// Def is empty when every entry is a value, and Rep when nothing repeats.
	Def, Rep []uint8
	Values
}

// plainDictionary is the name of dictionary encoding in version 1 of the format, as Spark writes it.
const plainDictionary format.Encoding = 2

// padding is the spare capacity behind every page, so that loops over it may
// load more bytes than they keep.
const padding = 64

// shortValue is the bytes moved for any value no longer, since a move of a
// fixed size beats a call to copy.
const shortValue = columns.ShortValue

// resize returns size bytes of unspecified content, with padding behind them.
func resize(buffer []byte, size int) []byte {
	if cap(buffer) < size+padding {
		return make([]byte, size, size+size/8+padding)
	}
	return buffer[:size]
}

// extend returns s longer by n, and that new part, whose content is unspecified.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}

func appendRun[T any](s []T, value T, n int) []T {
	s, added := extend(s, n)
	if n > 0 {
		added[0] = value
		repeat(added, 1)
	}
	return s
}

// repeat fills s with its first n elements.
func repeat[T any](s []T, n int) {
	for 0 < n && n < len(s) {
		n += copy(s[n:], s[:n])
	}
}

func corrupt(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }

var errShortPage = corrupt("a page ends before its last value")
