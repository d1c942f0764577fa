package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// slots is the shape of an array. Only a nullable field has nulls: a required one
// holds zero values where its parent is null.
type slots struct {
	count int
	// defined has a bit for each slot, and is nil when none is undefined.
	defined   []byte
	undefined int
}

func (c *column) slots(rows *chunk.Rows) slots {
	if len(rows.Def) == 0 && len(rows.Rep) == 0 {
		return slots{count: rows.Entries}
	}
	if len(rows.Def) == 0 && c.slotRep == 0 {
		return slots{count: bytes.Count(rows.Rep, []byte{0})}
	}
	if len(rows.Def) == 0 && c.node.isLeaf && c.slotRep == c.node.rep {
		return slots{count: rows.Entries}
	}
	def := rows.Def
	if len(rows.Rep) > 0 {
		def = c.slotLevels(rows)
	}
	s := slots{count: len(def), defined: packAtLeast(def, c.validDef)}
	if s.undefined = s.count - bitutil.CountSetBits(s.defined, 0, s.count); s.undefined == 0 {
		s.defined = nil
	}
	return s
}

// slotLevels returns the definition levels of the entries that begin a slot.
func (c *column) slotLevels(rows *chunk.Rows) []uint8 {
	levels, count := make([]uint8, len(rows.Rep)), 0
	for i, rep := range rows.Rep {
		if def := defAt(rows, i); rep <= c.slotRep && def >= c.slotDef {
			levels[count] = def
			count++
		}
	}
	return levels[:count]
}

func defAt(rows *chunk.Rows, entry int) uint8 {
	if len(rows.Def) == 0 {
		return 0xFF
	}
	return rows.Def[entry]
}

// packAtLeast returns a bitmap of the values that reach a threshold.
func packAtLeast(values []uint8, threshold uint8) []byte {
	bits := make([]byte, (len(values)+7)/8)
	whole := 0
	// Eight are compared at once and their top bits drawn together.
	const ones, tops, together = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	for ; threshold < 0x80 && 8*whole+8 <= len(values); whole++ {
		word := binary.LittleEndian.Uint64(values[8*whole:])
		bits[whole] = byte((word | ((word | tops) - ones*uint64(threshold))) & tops * together >> 56)
	}
	for i := 8 * whole; i < len(values); i++ {
		if values[i] >= threshold {
			bitutil.SetBit(bits, i)
		}
	}
	return bits
}

func (c *column) data(s slots, children []arrow.ArrayData, content ...[]byte) arrow.ArrayData {
	buffers, nulls := make([]*memory.Buffer, 1, 3), 0
	if c.field.Nullable && s.undefined > 0 {
		buffers[0], nulls = memory.NewBufferBytes(s.defined), s.undefined
	}
	for _, buffer := range content {
		buffers = append(buffers, memory.NewBufferBytes(buffer))
	}
	return array.NewData(c.arrowType, s.count, buffers, children, nulls, 0)
}

func (c *column) assembleNulls(leaves []chunk.Rows) (arrow.ArrayData, error) {
	rows := &leaves[c.leaf]
	if rows.Count > 0 {
		return nil, corrupt("column %q has the null type, and yet values", c.path)
	}
	return array.MakeArrayOfNull(memory.DefaultAllocator, c.arrowType, c.slots(rows).count).Data(), nil
}

func (c *column) assembleScalars(leaves []chunk.Rows) (arrow.ArrayData, error) {
	rows := &leaves[c.leaf]
	s, values := c.slots(rows), rows.Values
	if s.count-s.undefined != values.Count {
		return nil, c.badLevels()
	}
	if c.scalar.convert != nil {
		if inexact := c.scalar.convert(&values, c.node.column.Width); inexact >= 0 {
			return nil, c.inexact(rows, inexact)
		}
	}
	switch t := c.arrowType.(type) {
	case *arrow.BooleanType:
		return c.data(s, nil, packAtLeast(spread(values.Data, 1, s), 1)), nil
	case arrow.FixedWidthDataType:
		return c.data(s, nil, spread(values.Data, t.Bytes(), s)), nil
	default:
		return c.data(s, nil, arrow.GetBytes(spreadOffsets(values.Offsets, s)), values.Data), nil
	}
}

func (c *column) badLevels() error {
	return corrupt("column %q: its levels contradict each other", c.path)
}

// inexact describes a value that has no exact conversion. Its row counts within the batch.
func (c *column) inexact(rows *chunk.Rows, value int) error {
	if c.scalar.Kind == schema.Decimal {
		return corrupt("column %q: a decimal overflows its type", c.path)
	}
	err := &errs.InputError{
		Column: c.path, Cause: "the value has nanoseconds, and Hudi keeps microseconds",
		Remedy: "round the column to microseconds, or cast it to a long",
	}
	for entry := 0; value >= 0; entry++ {
		if len(rows.Rep) == 0 || rows.Rep[entry] == 0 {
			err.Row++
		}
		if defAt(rows, entry) >= c.validDef {
			value--
		}
	}
	return err
}

// spread moves values to the defined slots and zeroes the others, in place if there is room.
func spread(data []byte, width int, s slots) []byte {
	if s.undefined == 0 {
		return data
	}
	data = slices.Grow(data, s.undefined*width)[:s.count*width]
	switch width {
	case 1:
		spreadWords(data, s)
	case 4:
		spreadWords(arrow.GetData[uint32](data), s)
	case 8:
		spreadWords(arrow.GetData[uint64](data), s)
	default:
		for to, from := s.count-1, s.count-s.undefined; to >= from; to-- {
			if slot := data[to*width : (to+1)*width]; bitutil.BitIsSet(s.defined, to) {
				from--
				copy(slot, data[from*width:])
			} else {
				clear(slot)
			}
		}
	}
	return data
}

// spreadWords has no branch on the bits, since nulls are often scattered.
func spreadWords[T uint8 | uint32 | uint64](words []T, s slots) {
	for to, from := s.count-1, s.count-s.undefined; to >= from; to-- {
		bit := s.defined[to>>3] >> (to & 7) & 1
		from -= int(bit)
		words[to] = words[from] & -T(bit)
	}
}

func spreadOffsets(offsets []int32, s slots) []int32 {
	offsets = slices.Grow(offsets, s.undefined)[:s.count+1]
	for to, from := s.count, s.count-s.undefined; to > from; to-- {
		offsets[to] = offsets[from]
		from -= int(s.defined[(to-1)>>3] >> ((to - 1) & 7) & 1)
	}
	return offsets
}

func (c *column) assembleChildren(leaves []chunk.Rows, count int) ([]arrow.ArrayData, error) {
	children := make([]arrow.ArrayData, len(c.children))
	for i, child := range c.children {
		var err error
		if children[i], err = child.assemble(child, leaves); err != nil {
			return nil, err
		}
		if children[i].Len() != count {
			return nil, c.badLevels()
		}
	}
	return children, nil
}

func (c *column) assembleStructs(leaves []chunk.Rows) (arrow.ArrayData, error) {
	s := c.slots(&leaves[c.leaf])
	children, err := c.assembleChildren(leaves, s.count)
	if err != nil {
		return nil, err
	}
	return c.data(s, children), nil
}

// listStarts returns where each list begins among the elements, and how many those are.
func (c *column) listStarts(rows *chunk.Rows, lists int) (offsets []int32, elements int, err error) {
	element, open := c.children[0], false
	offsets = make([]int32, 0, lists+1)
	if len(rows.Def) == 0 && element.node.isLeaf && element.node.rep == 1 && c.slotRep == 0 {
		// Every entry is an element, and every row a list.
		for at := 0; len(offsets) < lists; at++ {
			at += bytes.IndexByte(rows.Rep[at:], 0)
			offsets = append(offsets, int32(at))
		}
		return offsets, len(rows.Rep), nil
	}
	for i, rep := range rows.Rep {
		if rep > element.slotRep {
			continue
		}
		def := defAt(rows, i)
		if rep > c.slotRep && (!open || def < element.slotDef) {
			return nil, 0, c.badLevels()
		}
		if rep <= c.slotRep && def >= c.slotDef {
			offsets = append(offsets, int32(elements))
		}
		if open = def >= element.slotDef; open {
			elements++
		}
	}
	return offsets, elements, nil
}

func (c *column) assembleLists(leaves []chunk.Rows) (arrow.ArrayData, error) {
	rows := &leaves[c.leaf]
	s := c.slots(rows)
	offsets, elements, err := c.listStarts(rows, s.count)
	if err != nil {
		return nil, err
	}
	children, err := c.assembleChildren(leaves, elements)
	if err != nil {
		return nil, err
	}
	if t, ok := c.arrowType.(*arrow.MapType); ok {
		if children[0].NullN() > 0 {
			return nil, corrupt("column %q: a map has a null key", c.path)
		}
		children = []arrow.ArrayData{array.NewData(t.Elem(), elements, []*memory.Buffer{nil}, children, 0, 0)}
	}
	return c.data(s, children, arrow.GetBytes(append(offsets, int32(elements)))), nil
}
