package chunk

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
)

// Values holds values without nulls, end to end.
type Values struct {
	Count int
	Data  []byte
	// Offsets has Count+1 places in Data when the values are byte arrays.
	Offsets []int32
	// Memory is where values that were read have their buffers.
	Memory Allocator
}

// Allocator returns bytes of unspecified content. A nil one takes them from the Go heap.
type Allocator func(size int) []byte

// Bytes calls the allocator.
func (a Allocator) Bytes(size int) []byte {
	if a == nil {
		return make([]byte, size)
	}
	return a(size)
}

// At returns one value of a column of the given width.
func (v *Values) At(i, width int) []byte {
	if width == 0 {
		return v.Data[v.Offsets[i]:v.Offsets[i+1]]
	}
	return v.Data[i*width : (i+1)*width]
}

// span returns the data from one value on, and that value's size.
func (v *Values) span(i, width int) (data []byte, size int) {
	if width == 0 {
		return v.Data[v.Offsets[i]:], int(v.Offsets[i+1] - v.Offsets[i])
	}
	return v.Data[i*width:], width
}

// cut copies the rest, which outlives memory that was lent for the head.
func cut[T any](s []T, n int) (head, rest []T) { return s[:n], slices.Clone(s[n:]) }

func (v *Values) split(n, width int) (head, rest Values) {
	head.Count, head.Memory, rest.Count = n, v.Memory, v.Count-n
	size := n * width
	if width == 0 {
		head.Offsets, size = v.Offsets[:n+1], int(v.Offsets[n])
		rest.Offsets = make([]int32, rest.Count+1)
		for i, offset := range v.Offsets[n:] {
			rest.Offsets[i] = offset - int32(size)
		}
	}
	head.Data, rest.Data = cut(v.Data, size)
	return head, rest
}

func (v *Values) appendRepeats(value []byte, n, width int) {
	if width == 0 {
		var offsets []int32
		v.Offsets, offsets = extend(v.Offsets, n)
		end := int32(len(v.Data))
		for i := range offsets {
			end += int32(len(value))
			offsets[i] = end
		}
	}
	var added []byte
	v.Data, added = extend(v.Data, n*len(value))
	repeat(added, copy(added, value))
}

// AppendPicked appends the chosen values of source. It leaves Count to the caller.
func (v *Values) AppendPicked(source *Values, picks []int32, width int) {
	if width == 0 {
		v.appendPickedBytes(source, picks)
		return
	}
	var added []byte
	switch v.Data, added = extend(v.Data, len(picks)*width); width {
	case 4:
		pick[uint32](added, source.Data, picks)
	case 8:
		pick[uint64](added, source.Data, picks)
	default:
		for i, from := range picks {
			copy(added[i*width:], source.At(int(from), width))
		}
	}
}

func pick[T uint32 | uint64](dst, src []byte, picks []int32) {
	out, in := arrow.GetData[T](dst), arrow.GetData[T](src)
	for i, from := range picks {
		out[i] = in[from]
	}
}

func (v *Values) appendPickedBytes(source *Values, picks []int32) {
	var offsets []int32
	v.Offsets, offsets = extend(v.Offsets, len(picks))
	src, bounds := source.Data, source.Offsets
	data, to := v.Data[:cap(v.Data)], len(v.Data)
	for i, id := range picks {
		from := int(bounds[id])
		size := int(bounds[id+1]) - from
		if size <= shortValue && to+shortValue <= len(data) && from+shortValue <= len(src) {
			columns.MoveShort((*[shortValue]byte)(data[to:]), (*[shortValue]byte)(src[from:]))
		} else {
			data = append(data[:to], src[from:from+size]...)
			data = data[:cap(data)]
		}
		to += size
		offsets[i] = int32(to)
	}
	v.Data = data[:to]
}

// bytes returns the values end to end.
func (v *Values) bytes(width int) []byte {
	if width == 0 {
		return v.Data[v.Offsets[0]:v.Offsets[v.Count]]
	}
	return v.Data[:v.Count*width]
}

// constant reports whether one or more values are all the same.
func (v *Values) constant(width int) bool {
	all, size := v.bytes(width), len(v.At(0, width))
	if len(all) != size*v.Count || string(all[size:]) != string(all[:len(all)-size]) {
		return false
	}
	for i := 1; width == 0 && i < v.Count; i++ {
		if int(v.Offsets[i+1]-v.Offsets[i]) != size {
			return false
		}
	}
	return true
}

func (v *Values) plainSize(width int) int {
	if width == 0 {
		return len(v.bytes(0)) + 4*v.Count
	}
	return v.Count * width
}

// appendPlain appends the values in the PLAIN encoding, but booleans a byte each.
func (v *Values) appendPlain(dst []byte, width int) []byte {
	if width > 0 {
		return append(dst, v.bytes(width)...)
	}
	size := v.plainSize(0)
	dst, out := extend(dst, size+padding)
	src, from, to := v.Data, int(v.Offsets[0]), 0
	for _, end := range v.Offsets[1 : v.Count+1] {
		size := int(end) - from
		binary.LittleEndian.PutUint32(out[to:], uint32(size))
		if to += 4; size <= shortValue && from+shortValue <= len(src) {
			columns.MoveShort((*[shortValue]byte)(out[to:]), (*[shortValue]byte)(src[from:]))
		} else {
			copy(out[to:], src[from:end])
		}
		from, to = from+size, to+size
	}
	return dst[:len(dst)-padding]
}
