package avrocodec

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// column holds the Arrow buffers of one node while they grow.
type column struct {
	step
	length  int
	data    []byte
	offsets []int32
	// skipped are the unwanted fields that come just before this one.
	skipped  []node
	nulls    []byte // a bit set for each null, as far as the last one
	children []column
	node     *node
	position int
}

func newColumn(n *node) column {
	c := column{step: n.step, node: n, position: n.position, children: make([]column, len(n.children))}
	for i := range n.children {
		c.children[i] = newColumn(&n.children[i])
	}
	return c
}

// start makes room for the first few rows of a batch.
func (c *column) start(rows int) {
	const widest = 32
	switch c.op {
	case opBytes, opEnum:
		c.offsets, c.data = make([]int32, 1, rows+1), make([]byte, 0, rows*widest)
	case opList:
		c.offsets = make([]int32, 1, rows+1)
	case opLong, opInt, opFixed, opDecimal:
		c.data = make([]byte, 0, rows*int(min(c.node.nullSize, widest)))
	}
	for i := range c.children {
		c.children[i].start(rows)
	}
}

func sizeOf(columns []column) (size int) {
	for i := range columns {
		c := &columns[i]
		size += len(c.data) + 4*len(c.offsets) + len(c.nulls) + sizeOf(c.children)
	}
	return size
}

// reserve makes room for factor times what the columns hold, and some to spare
// where lengths vary.
func (d *Decoder) reserve(columns []column, factor float64) {
	for i := range columns {
		c, spare := &columns[i], 1.0
		if c.offsets != nil {
			spare = 1.125
		}
		c.data, c.offsets = scaled(c.data, factor*spare, d.allocate), scaled(c.offsets, factor, d.allocate)
		d.reserve(c.children, factor*spare)
	}
}

func scaled[T byte | int32](s []T, factor float64, allocate func(int) []byte) []T {
	count := int(float64(len(s)) * factor)
	if count <= cap(s) {
		return s
	}
	return append(arrow.GetData[T](allocate(count * len(arrow.GetBytes(s[:1]))))[:0], s...)
}

// extend returns n more bytes of data, for the caller to fill. It doubles the
// buffer, where append would add only a quarter, and otherwise stores no pointer,
// which would cost a write barrier for each value.
func (c *column) extend(n int) []byte {
	size := len(c.data)
	if n > cap(c.data)-size {
		c.data = append(make([]byte, 0, 2*size+n), c.data...)
	}
	c.data = c.data[:size+n]
	return c.data[size:]
}

func setBit(bitmap []byte, i int) []byte {
	for len(bitmap) <= i>>3 {
		bitmap = append(bitmap, 0)
	}
	bitmap[i>>3] |= 1 << (i & 7)
	return bitmap
}

// padded lengthens a bitmap to hold n bits.
func padded(bitmap []byte, n int) []byte {
	return append(bitmap, make([]byte, (n+7)/8-len(bitmap))...)
}

// appendNull gives a null struct's members a null if they may have one, and
// otherwise an empty value, so that no array breaks its own field's promise.
func (c *column) appendNull() {
	if c.nullable {
		c.nulls = setBit(c.nulls, c.length)
	}
	c.length++
	switch c.op {
	case opBytes, opEnum, opList:
		c.offsets = append(c.offsets, c.offsets[len(c.offsets)-1])
	case opLong, opInt, opFixed, opDecimal:
		clear(c.extend(int(c.node.nullSize)))
	case opStruct:
		for i := range c.children {
			c.children[i].appendNull()
		}
	}
}

// finish hands over the buffers.
func (c *column) finish() arrow.ArrayData {
	buffers, nulls := make([]*memory.Buffer, 1, 3), 0
	if len(c.nulls) > 0 {
		validity := padded(c.nulls, c.length)
		for i := range validity {
			validity[i] = ^validity[i]
		}
		buffers[0], nulls = memory.NewBufferBytes(validity), c.length-bitutil.CountSetBits(validity, 0, c.length)
	}
	children := make([]arrow.ArrayData, len(c.children))
	for i := range c.children {
		children[c.children[i].position] = c.children[i].finish()
	}
	if c.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.offsets)))
	}
	switch vector, isVector := c.node.dataType.(*arrow.FixedSizeListType); {
	case isVector:
		elements := []*memory.Buffer{nil, memory.NewBufferBytes(c.data)}
		children = append(children, array.NewData(vector.Elem(), c.length*int(vector.Len()), elements, nil, 0, 0))
	case c.op == opBool:
		buffers = append(buffers, memory.NewBufferBytes(padded(c.data, c.length)))
	case c.op != opList && c.op != opStruct:
		buffers = append(buffers, memory.NewBufferBytes(c.data))
	}
	data := array.NewData(c.node.dataType, c.length, buffers, children, nulls, 0)
	c.length, c.data, c.offsets, c.nulls = 0, nil, nil, nil
	return data
}
