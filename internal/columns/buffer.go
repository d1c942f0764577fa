package columns

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Buffer collects one column's values in Arrow's layout, for a parser to append to in place.
// Unlike Arrow's builders it can take rows back, so that a bad record leaves no trace.
type Buffer struct {
	// Rows is counted by the methods named Add and End. After Put, or a row of each
	// of a struct's parts, the caller counts it.
	Rows int
	// Width is the bytes in a value of fixed size, and otherwise 0. A boolean takes
	// one, and a list of fixed size is one value.
	Width   int
	Values  []byte
	Offsets []int32
	// Parts are a struct's members, a list's elements, or a map's keys and values.
	Parts []*Buffer

	dataType arrow.DataType
	nullable bool
	nullRows []int32
}

// NewBuffer makes room for about rows values.
func NewBuffer(field arrow.Field, rows int) *Buffer {
	b := &Buffer{dataType: field.Type, nullable: field.Nullable}
	var parts []arrow.Field
	switch t := field.Type.(type) {
	case *arrow.FixedSizeListType:
		b.Width = int(t.Len()) * t.Elem().(arrow.FixedWidthDataType).Bytes()
	case arrow.FixedWidthDataType:
		b.Width = (t.BitWidth() + 7) / 8
	case *arrow.StructType:
		parts = t.Fields()
	case *arrow.MapType:
		b.Offsets, parts = make([]int32, 1, rows+1), []arrow.Field{t.KeyField(), t.ItemField()}
	case *arrow.ListType:
		b.Offsets, parts = make([]int32, 1, rows+1), t.Fields()
	default:
		b.Offsets = make([]int32, 1, rows+1)
	}
	for _, part := range parts {
		b.Parts = append(b.Parts, NewBuffer(part, rows))
	}
	const mostAhead = 4 << 20
	b.Values = make([]byte, 0, min(rows*b.Width, mostAhead))
	return b
}

// AddEmpty adds a null, or a zero where the column allows none and nobody will read it.
func (b *Buffer) AddEmpty() {
	if b.nullable {
		b.nullRows = append(b.nullRows, int32(b.Rows))
	}
	b.Rows++
	switch {
	case b.Offsets != nil:
		b.Offsets = append(b.Offsets, b.Offsets[len(b.Offsets)-1])
	case b.Width > 0:
		b.Values = slices.Grow(b.Values, b.Width)[:len(b.Values)+b.Width]
		clear(b.Values[len(b.Values)-b.Width:])
	default:
		for _, part := range b.Parts {
			part.AddEmpty()
		}
	}
}

// LastIsNull reports whether there is a last row and it is null.
func (b *Buffer) LastIsNull() bool {
	return len(b.nullRows) > 0 && int(b.nullRows[len(b.nullRows)-1]) == b.Rows-1
}

// AddBytes adds a row of text or bytes.
func (b *Buffer) AddBytes(value string) {
	b.PutBytes(value)
	b.Rows++
}

// PutBytes appends a whole value of text or bytes.
func (b *Buffer) PutBytes(value string) {
	if cap(b.Values)-len(b.Values) < len(value) {
		b.grow(len(value))
	}
	b.Values = append(b.Values, value...)
	b.Offsets = append(b.Offsets, int32(len(b.Values)))
}

// grow makes room for the rows to come, taking those so far as a sample once there are enough.
func (b *Buffer) grow(needed int) {
	const sample, mostGrowth = 32, 64
	room := len(b.Values)
	if rows, expected := len(b.Offsets)-1, cap(b.Offsets)-1; rows >= sample && rows < expected {
		room = min(len(b.Values)/rows*(expected-rows)*17/16+expected, mostGrowth*room, room+4<<20)
	}
	b.Values = slices.Grow(b.Values, max(room, len(b.Values)/4, needed, 256))
}

// AddFixed adds a row whose bits are the lowest of value.
func (b *Buffer) AddFixed(value int64) {
	b.Put(value, b.Width)
	b.Rows++
}

// Put appends the lowest 1, 4 or 8 bytes of value.
func (b *Buffer) Put(value int64, width int) {
	switch width {
	case 8:
		b.Values = binary.NativeEndian.AppendUint64(b.Values, uint64(value))
	case 4:
		b.Values = binary.NativeEndian.AppendUint32(b.Values, uint32(value))
	default:
		b.Values = append(b.Values, byte(value))
	}
}

// EndList closes a row of a list or map, whose elements have been added.
func (b *Buffer) EndList() {
	b.Offsets = append(b.Offsets, int32(b.Parts[0].Rows))
	b.Rows++
}

// Truncate keeps the first rows, and drops any part of a later one.
func (b *Buffer) Truncate(rows int) {
	for len(b.nullRows) > 0 && int(b.nullRows[len(b.nullRows)-1]) >= rows {
		b.nullRows = b.nullRows[:len(b.nullRows)-1]
	}
	b.Rows = rows
	below, size := rows, rows*b.Width
	if b.Offsets != nil {
		if b.Offsets = b.Offsets[:rows+1]; b.Parts == nil {
			size = int(b.Offsets[rows])
		}
		below = int(b.Offsets[rows])
	}
	b.Values = b.Values[:size]
	for _, part := range b.Parts {
		part.Truncate(below)
	}
}

// Array returns the rows. The buffer must not be used again.
func (b *Buffer) Array() arrow.Array { return array.MakeFromData(b.data()) }

func (b *Buffer) data() arrow.ArrayData {
	buffers := []*memory.Buffer{b.validity()}
	if b.Offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(b.Offsets)))
	}
	var children []arrow.ArrayData
	for _, part := range b.Parts {
		children = append(children, part.data())
	}
	switch t := b.dataType.(type) {
	case *arrow.BooleanType:
		bits := make([]byte, bitutil.BytesForBits(int64(b.Rows)))
		for i, value := range b.Values {
			bits[i>>3] |= value << (i & 7)
		}
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case *arrow.FixedSizeListType:
		elements := []*memory.Buffer{nil, memory.NewBufferBytes(b.Values)}
		children = []arrow.ArrayData{array.NewData(t.Elem(), b.Rows*int(t.Len()), elements, nil, 0, 0)}
	case *arrow.MapType:
		children = []arrow.ArrayData{array.NewData(t.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)}
	case arrow.NestedType:
	default:
		buffers = append(buffers, memory.NewBufferBytes(b.Values))
	}
	return array.NewData(b.dataType, b.Rows, buffers, children, len(b.nullRows), 0)
}

func (b *Buffer) validity() *memory.Buffer {
	if len(b.nullRows) == 0 {
		return nil
	}
	bits := bytes.Repeat([]byte{0xff}, int(bitutil.BytesForBits(int64(b.Rows))))
	for _, row := range b.nullRows {
		bitutil.ClearBit(bits, int(row))
	}
	return memory.NewBufferBytes(bits)
}
