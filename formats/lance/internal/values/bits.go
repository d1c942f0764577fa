package values

import "github.com/apache/arrow-go/v18/arrow/bitutil"

// BitmapSize returns the bytes that hold the given number of bits.
func BitmapSize(bits int) int { return (bits + 7) / 8 }

// UnpackBits fills into with a byte for each bit, from the given one on.
func UnpackBits(into, bitmap []byte, from int) {
	for i := range into {
		into[i] = bitmap[(from+i)>>3] >> ((from + i) & 7) & 1
	}
}

// PackBits returns a bit for each byte.
func PackBits(flags []byte) []byte {
	bitmap := make([]byte, BitmapSize(len(flags)))
	for i, flag := range flags {
		bitmap[i>>3] |= flag & 1 << (i & 7)
	}
	return bitmap
}

// NullsOf reads part of a validity bitmap. It returns nil if nothing is null.
func NullsOf(validity []byte, from, count int) []bool {
	if len(validity) == 0 || count == 0 || bitutil.CountSetBits(validity, from, count) == count {
		return nil
	}
	nulls := make([]bool, count)
	for i := range nulls {
		nulls[i] = validity[(from+i)>>3]>>((from+i)&7)&1 == 0
	}
	return nulls
}

// GapsOf reads the validity bitmap of the elements of count vectors, from the
// given bit on. It returns nil if no element is null.
func GapsOf(validity []byte, from, count, dimension int) []bool {
	var gaps []bool
	for i := range count {
		if bitutil.CountSetBits(validity, from+i*dimension, dimension) == dimension {
			continue
		}
		if gaps == nil {
			gaps = make([]bool, count)
		}
		gaps[i] = true
	}
	return gaps
}

// Validity returns the bitmap for nulls and their number, or nil if there are none.
func Validity(nulls []bool) ([]byte, int) {
	bitmap := make([]byte, BitmapSize(len(nulls)))
	for i, null := range nulls {
		var valid byte
		if !null {
			valid = 1
		}
		bitmap[i>>3] |= valid << (i & 7)
	}
	count := len(nulls) - bitutil.CountSetBits(bitmap, 0, len(nulls))
	if count == 0 {
		return nil, 0
	}
	return bitmap, count
}
