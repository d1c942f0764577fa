package fields

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Reader returns ranges of one field's rows.
type Reader interface {
	Read(start, count int) (arrow.ArrayData, error)
}

// StoredNull is the error for a file that has a null in a required field.
func (n *Node) StoredNull() error { return wire.Corrupt("required field %q holds a null", n.Path()) }

// LeafArray turns values into an array, and takes over their memory. In this and
// the other two constructors, the nulls of a required field are those of a
// struct around it, and are dropped.
func (n *Node) LeafArray(v values.Values, limit *budget.Budget) (arrow.ArrayData, error) {
	v, err := n.fromStored(v, limit)
	switch {
	case err != nil:
		return nil, err
	case n.Dimension > 0:
		return n.vectorArray(v)
	case n.Bits == 1:
		return n.array(v.Len, v.Nulls, nil, values.PackBits(v.Data)), nil
	case v.Width > 0:
		return n.array(v.Len, v.Nulls, nil, v.Data), nil
	default:
		return n.array(v.Len, v.Nulls, nil, arrow.GetBytes(v.Offsets), v.Data), nil
	}
}

// vectorArray gives a null vector zeros for elements, whatever was stored.
func (n *Node) vectorArray(v values.Values) (arrow.ArrayData, error) {
	for i, gap := range v.Gaps {
		if gap && !v.Null(i) {
			return nil, wire.Unsupported("null elements in a fixed-size list")
		}
	}
	for i, null := range v.Nulls {
		if null {
			clear(v.At(i))
		}
	}
	element := n.Field.Type.(*arrow.FixedSizeListType).Elem()
	elements := array.NewData(element, v.Len*n.Dimension, []*memory.Buffer{nil, memory.NewBufferBytes(v.Data)}, nil, 0, 0)
	return n.array(v.Len, v.Nulls, []arrow.ArrayData{elements}), nil
}

// ListArray makes lists of items, given offsets that rise from 0.
func (n *Node) ListArray(offsets []int32, nulls []bool, items arrow.ArrayData) (arrow.ArrayData, error) {
	count := len(offsets) - 1
	if int(offsets[count]) != items.Len() {
		return nil, wire.Corrupt("list %q has %d items, not %d", n.Path(), items.Len(), offsets[count])
	}
	return n.array(count, nulls, []arrow.ArrayData{items}, arrow.GetBytes(offsets)), nil
}

// StructArray makes count structs of members.
func (n *Node) StructArray(count int, nulls []bool, members []arrow.ArrayData) (arrow.ArrayData, error) {
	for _, member := range members {
		if member.Len() != count {
			return nil, wire.Corrupt("the fields of struct %q differ in length", n.Path())
		}
	}
	return n.array(count, nulls, members), nil
}

func (n *Node) array(count int, nulls []bool, children []arrow.ArrayData, data ...[]byte) arrow.ArrayData {
	buffers, nullCount := make([]*memory.Buffer, 1, 3), 0
	if n.Field.Nullable && len(nulls) > 0 {
		var validity []byte
		if validity, nullCount = values.Validity(nulls); nullCount > 0 {
			buffers[0] = memory.NewBufferBytes(validity)
		}
	}
	for _, buffer := range data {
		buffers = append(buffers, memory.NewBufferBytes(buffer))
	}
	return array.NewData(n.Field.Type, count, buffers, children, nullCount, 0)
}
