package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

// entries lists what the leaves under some array will store. The entries that
// reach the array stand for its slots, which are counted from the start of its buffers.
type entries struct {
	count int
	// def is nil when every entry reaches the array, and rep outside lists.
	def, rep []uint8
	// slots has one for each entry that reaches the array. If it is nil, they are
	// the run that begins at first.
	slots []int32
	first int
}

func (e *entries) reaching() int {
	if e.def == nil {
		return e.count
	}
	return len(e.slots)
}

func (e *entries) slot(i int) int {
	if e.slots == nil {
		return e.first + i
	}
	return e.first + int(e.slots[i])
}

// flattener turns Arrow arrays into the entries of leaves.
type flattener struct {
	leaves []*chunk.Writer
	// picked and stored are scratch for the values of one leaf.
	picked chunk.Values
	stored []byte
}

// flatten writes the entries of an array, whose slots e counts before its offset.
func (f *flattener) flatten(n *node, data arrow.ArrayData, e entries) error {
	e.first += data.Offset()
	e, err := withoutNulls(n, data, e)
	switch {
	case err != nil:
		return err
	case n.isLeaf:
		return f.flattenLeaf(n, data, e)
	case data.DataType().ID() == arrow.STRUCT:
		return f.flattenMembers(n, data, e)
	}
	repeated, elements := n.children[0], data.Children()[0]
	if e = expand(repeated, data, e); data.DataType().ID() == arrow.MAP {
		e.first += elements.Offset()
		return f.flattenMembers(repeated, elements, e)
	}
	return f.flatten(repeated.children[0], elements, e)
}

func (f *flattener) flattenMembers(n *node, data arrow.ArrayData, e entries) error {
	for i, member := range data.Children() {
		if err := f.flatten(n.children[i], member, e); err != nil {
			return err
		}
	}
	return nil
}

// reached marks, in entries.def, an entry that is still on its way down.
const reached = 0xFF

// withoutNulls ends the entries whose slots are null.
func withoutNulls(n *node, data arrow.ArrayData, e entries) (entries, error) {
	validity, count := columns.BufferBytes(data, 0), e.reaching()
	if len(validity) == 0 || data.NullN() == 0 || e.slots == nil && bitutil.CountSetBits(validity, e.first, count) == count {
		return e, nil
	}
	def, slots := make([]uint8, e.count), make([]int32, count+1)
	seen, kept := 0, 0
	for i := range def {
		if e.def != nil && e.def[i] != reached {
			def[i] = e.def[i]
			continue
		}
		slot := e.slot(seen)
		valid := validity[slot>>3] >> (slot & 7) & 1
		def[i], slots[kept] = (n.def-1)|-valid, int32(slot-e.first)
		seen, kept = seen+1, kept+int(valid)
	}
	if kept < count && n.RepetitionType.V != format.Optional {
		return e, errs.New(errs.ErrInvalid, "%q is required, and has a null", n.Name)
	}
	e.def, e.slots = def, slots[:kept]
	return e, nil
}

// elementRange returns the elements in a run of the slots of a list, map or vector.
func elementRange(data arrow.ArrayData) func(first, count int) (start, end int) {
	if t, ok := data.DataType().(*arrow.FixedSizeListType); ok {
		return func(first, count int) (int, int) { return first * int(t.Len()), (first + count) * int(t.Len()) }
	}
	offsets := arrow.GetData[int32](columns.BufferBytes(data, 1))
	return func(first, count int) (int, int) { return int(offsets[first]), int(offsets[first+count]) }
}

// expand gives each element of the lists an entry.
func expand(repeated *node, lists arrow.ArrayData, e entries) entries {
	elements, room := elementRange(lists), e.count
	if count := e.reaching(); count > 0 {
		start, end := elements(e.slot(0), e.slot(count-1)+1-e.slot(0))
		room += end - start
	}
	out := entries{def: make([]uint8, 0, room), rep: make([]uint8, 0, room), slots: make([]int32, 0, room)}
	seen := 0
	for i := range e.count {
		var rep uint8
		if e.rep != nil {
			rep = e.rep[i]
		}
		if e.def != nil && e.def[i] != reached {
			out.def, out.rep = append(out.def, e.def[i]), append(out.rep, rep)
			continue
		}
		start, end := elements(e.slot(seen), 1)
		if seen++; start == end {
			out.def, out.rep = append(out.def, repeated.def-1), append(out.rep, rep)
		}
		for slot := start; slot < end; slot, rep = slot+1, repeated.rep {
			out.def, out.rep, out.slots = append(out.def, reached), append(out.rep, rep), append(out.slots, int32(slot))
		}
	}
	if out.count = len(out.rep); len(out.slots) == out.count && int(out.slots[out.count-1]-out.slots[0]) == out.count-1 {
		out.first, out.def, out.slots = int(out.slots[0]), nil, nil
	}
	return out
}

func (f *flattener) flattenLeaf(n *node, data arrow.ArrayData, e entries) (err error) {
	rows := chunk.Rows{Entries: e.count, Rep: e.rep, Def: make([]uint8, len(e.def))}
	for i, def := range e.def {
		rows.Def[i] = min(def, n.def)
	}
	if e.reaching() > 0 {
		if rows.Values, err = f.values(n, data, e); err != nil {
			return err
		}
	}
	return f.leaves[n.index].Append(&rows)
}

// values returns the stored form of the slots. It is valid until the next call.
func (f *flattener) values(n *node, data arrow.ArrayData, e entries) (chunk.Values, error) {
	values, width := chunk.Values{Count: e.reaching()}, n.column.Width
	switch t := data.DataType().(type) {
	case *arrow.BooleanType:
		bits := columns.BufferBytes(data, 1)
		values.Data = f.scratch(values.Count)
		for i := range values.Data {
			slot := e.slot(i)
			values.Data[i] = bits[slot>>3] >> (slot & 7) & 1
		}
	case *arrow.Int8Type:
		narrow := columns.BufferBytes(data, 1)
		values.Data = f.scratch(4 * values.Count)
		for i := range values.Count {
			binary.LittleEndian.PutUint32(values.Data[4*i:], uint32(int8(narrow[e.slot(i)])))
		}
	case *arrow.Decimal128Type:
		return f.decimals(n, arrow.GetData[uint64](columns.BufferBytes(data, 1)), e)
	case *arrow.FixedSizeListType:
		elements := data.Children()[0]
		values.Data = columns.BufferBytes(elements, 1)[elements.Offset()*(width/int(t.Len()))+e.first*width:]
		return f.pick(values, e.slots, width), nil
	case arrow.FixedWidthDataType:
		values.Data = columns.BufferBytes(data, 1)[e.first*width:]
		return f.pick(values, e.slots, width), nil
	default:
		values.Data, values.Offsets = columns.BufferBytes(data, 2), arrow.GetData[int32](columns.BufferBytes(data, 1))[e.first:]
		return f.pick(values, e.slots, width), nil
	}
	return values, nil
}

func (f *flattener) scratch(size int) []byte {
	f.stored = slices.Grow(f.stored[:0], size)
	return f.stored[:size]
}

func (f *flattener) pick(values chunk.Values, slots []int32, width int) chunk.Values {
	if slots == nil {
		return values
	}
	f.picked = chunk.Values{Count: len(slots), Data: f.picked.Data[:0], Offsets: append(f.picked.Offsets[:0], 0)}
	f.picked.AppendPicked(&values, slots, width)
	return f.picked
}

// decimals returns big-endian numbers of the leaf's width.
func (f *flattener) decimals(n *node, words []uint64, e entries) (chunk.Values, error) {
	count, width := e.reaching(), n.column.Width
	out, spare := f.scratch(count*width+16), uint(8*(-width&7))
	for i := range count {
		slot := e.slot(i)
		low, high, to, fits := int64(words[2*slot]), int64(words[2*slot+1]), out[i*width:], true
		switch {
		case width <= 8:
			fits = high == low>>63 && low<<spare>>spare == low
			binary.BigEndian.PutUint64(to, uint64(low<<spare))
		case width <= 16:
			fits = high<<spare>>spare == high
			binary.BigEndian.PutUint64(to, uint64(high<<spare))
			binary.BigEndian.PutUint64(to[width-8:], uint64(low))
		default:
			for j := range width - 16 {
				to[j] = byte(high >> 63)
			}
			binary.BigEndian.PutUint64(to[width-16:], uint64(high))
			binary.BigEndian.PutUint64(to[width-8:], uint64(low))
		}
		if !fits {
			return chunk.Values{}, errs.New(errs.ErrInvalid, "%q has a decimal of more than %d digits", n.Name, n.Precision.V)
		}
	}
	return chunk.Values{Count: count, Data: out[:count*width]}, nil
}

// sizeOf returns roughly the bytes in a run of an array's rows.
func sizeOf(data arrow.ArrayData, first, count int) int {
	if count == 0 {
		return 0
	}
	first += data.Offset()
	switch t := data.DataType().(type) {
	case arrow.FixedWidthDataType:
		return count * max(1, t.BitWidth()/8)
	case *arrow.StructType:
		size := 0
		for _, member := range data.Children() {
			size += sizeOf(member, first, count)
		}
		return size
	}
	start, end := elementRange(data)(first, count)
	if len(data.Children()) == 0 {
		return 4*count + end - start
	}
	return count + sizeOf(data.Children()[0], start, end-start)
}
