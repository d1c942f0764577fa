package columns

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// TextBuilder makes a column of strings without nulls. Append a value's bytes
// to Bytes, in any number of steps, and then call End.
type TextBuilder struct {
	Bytes   []byte
	offsets []int32
}

// NewTextBuilder makes room for rows values of about width bytes.
func NewTextBuilder(rows, width int) *TextBuilder {
	return &TextBuilder{Bytes: make([]byte, 0, rows*width), offsets: make([]int32, 1, rows+1)}
}

// End closes the current value.
func (b *TextBuilder) End() { b.offsets = append(b.offsets, int32(len(b.Bytes))) }

// Array returns the values. The builder must not be used again.
func (b *TextBuilder) Array() *array.String {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(b.offsets)), memory.NewBufferBytes(b.Bytes)}
	return array.NewStringData(array.NewData(arrow.BinaryTypes.String, len(b.offsets)-1, buffers, nil, 0, 0))
}

// Repeat returns a column that holds one string in every row.
func Repeat(value string, rows int) *array.String {
	b := TextBuilder{Bytes: bytes.Repeat([]byte(value), rows), offsets: make([]int32, rows+1)}
	for i := range b.offsets {
		b.offsets[i] = int32(i * len(value))
	}
	return b.Array()
}

// Strings returns a column of the given values.
func Strings(values []string) *array.String {
	b := NewTextBuilder(len(values), 0)
	for _, value := range values {
		b.Bytes = append(b.Bytes, value...)
		b.End()
	}
	return b.Array()
}

// Numbered returns a column of count values: the prefix, and a number that rises from first.
func (a *Arena) Numbered(prefix string, first, count int) *array.String {
	b := TextBuilder{Bytes: a.Bytes(count * (len(prefix) + len(strconv.Itoa(first+count))))[:0], offsets: append(arrow.GetData[int32](a.Bytes(4 * (count + 1)))[:0], 0)}
	var value []byte
	for n := first; n < first+count; n++ {
		if last := len(value) - 1; n > first && value[last] != '9' {
			value[last]++
		} else {
			value = strconv.AppendInt(append(value[:0], prefix...), int64(n), 10)
		}
		b.Bytes = append(b.Bytes, value...)
		b.End()
	}
	return b.Array()
}

// Leading returns the first bytes of a value, up to eight, as the upper end of a number. That is
// ordered as they are. The value has size bytes, and starts data, which usually goes on past it.
func Leading(data []byte, size int) uint64 {
	if len(data) < 8 {
		data = append(make([]byte, 0, 8), data...)[:8]
	}
	return binary.BigEndian.Uint64(data) &^ (math.MaxUint64 >> uint(8*size))
}
