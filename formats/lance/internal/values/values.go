// Package values holds runs of a leaf column's values in the one form that all
// encodings produce and consume: Arrow's, but with a byte for each boolean.
package values

import (
	"encoding/binary"
	"slices"
)

// Values is a run of values. It may share memory with a page or an Arrow array.
type Values struct {
	Len int
	// Width is the bytes in each value, or 0 if they vary.
	Width int
	Data  []byte
	// Offsets has Len+1 positions in Data if the width varies. The first need not be 0.
	Offsets []int32
	// Nulls marks the null values. It may be nil if there are none.
	Nulls []bool
	// Gaps marks the vectors that have a null element. It may be nil if there are none.
	Gaps []bool
}

// Slice returns the values from index from up to index to.
func (v Values) Slice(from, to int) Values {
	v.Len = to - from
	if v.Width > 0 {
		v.Data = v.Data[from*v.Width : to*v.Width]
	} else {
		v.Offsets = v.Offsets[from : to+1]
	}
	if v.Nulls != nil {
		v.Nulls = v.Nulls[from:to]
	}
	if v.Gaps != nil {
		v.Gaps = v.Gaps[from:to]
	}
	return v
}

// At returns the bytes of one value.
func (v *Values) At(i int) []byte {
	if v.Width > 0 {
		return v.Data[i*v.Width : (i+1)*v.Width]
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// Null reports whether one value is null.
func (v *Values) Null(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// AllNull reports whether there are nulls and nothing else.
func (v *Values) AllNull() bool { return len(v.Nulls) > 0 && !slices.Contains(v.Nulls, false) }

// Bytes returns the bytes of all values, back to back.
func (v *Values) Bytes() []byte {
	if v.Width > 0 {
		return v.Data
	}
	return v.Data[v.Offsets[0]:v.Offsets[v.Len]]
}

// Size returns the memory that the values take.
func (v *Values) Size() int { return len(v.Bytes()) + 4*len(v.Offsets) }

// Longest returns the bytes in the longest value.
func (v *Values) Longest() int {
	longest := v.Width
	for i := 1; i < len(v.Offsets); i++ {
		longest = max(longest, int(v.Offsets[i]-v.Offsets[i-1]))
	}
	return longest
}

// Uint reads a little-endian integer of 0, 1, 2, 4 or 8 bytes.
func Uint(data []byte, width int) uint64 {
	switch width {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 8:
		return binary.LittleEndian.Uint64(data)
	default:
		return 0
	}
}

// AppendUint appends a little-endian integer of at most 8 bytes.
func AppendUint(data []byte, value, width int) []byte {
	return binary.LittleEndian.AppendUint64(data, uint64(value))[:len(data)+width]
}

// IsWord reports whether an integer can have this many bits.
func IsWord(bits int) bool { return bits == 8 || bits == 16 || bits == 32 || bits == 64 }

// Grow makes room for more elements. It doubles, where append would copy a
// large slice many times over on its way up.
func Grow[T any](slice []T, more int) []T {
	if more <= cap(slice)-len(slice) {
		return slice
	}
	grown := make([]T, len(slice), max(len(slice)+more, 2*len(slice)))
	copy(grown, slice)
	return grown
}
