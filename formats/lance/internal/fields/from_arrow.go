package fields

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

// Writer encodes one field's rows into pages.
type Writer interface {
	// Write takes rows of about a page at most, and keeps no reference to them.
	Write(rows Range) error
	// Close writes the last pages.
	Close() error
}

// Range is some consecutive rows of an array, without the cost of slicing it.
type Range struct {
	Data         arrow.ArrayData
	Start, Count int
}

// first is the place of the first row in the array's buffers.
func (r Range) first() int { return r.Data.Offset() + r.Start }

func (r Range) buffer(index int) []byte {
	if buffer := r.Data.Buffers()[index]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}

func (r Range) offsets() []int32 {
	if r.Count == 0 {
		return []int32{0}
	}
	return arrow.GetData[int32](r.buffer(1))[r.first() : r.first()+r.Count+1]
}

// Member returns the same rows of one of a struct's fields.
func (r Range) Member(index int) Range { return Range{r.Data.Children()[index], r.first(), r.Count} }

func (r Range) items() Range {
	offsets := r.offsets()
	return Range{r.Data.Children()[0], int(offsets[0]), int(offsets[r.Count] - offsets[0])}
}

func (n *Node) badInput(cause, remedy string) error {
	return &errs.InputError{Column: n.Path(), Cause: cause, Remedy: remedy}
}

// Leading returns the first rows that take at most the given bytes, and at least one.
func (n *Node) Leading(r Range, bytes int) Range {
	if n.Size(r) > bytes {
		r.Count = max(1, sort.Search(r.Count, func(i int) bool { return n.Size(Range{r.Data, r.Start, i + 1}) > bytes }))
	}
	return r
}

// Size returns about the bytes that the rows take in pages.
func (n *Node) Size(r Range) int {
	switch {
	case n.Shape == List:
		return 8*r.Count + n.Children[0].Size(r.items())
	case n.Shape == Struct:
		size := 0
		for i, child := range n.Children {
			size += child.Size(r.Member(i))
		}
		return size
	case n.Bits > 0:
		return r.Count * n.Width()
	case n.declaredFixed():
		return r.Count * (4 + n.declared.Size)
	default:
		offsets := r.offsets()
		return 4*r.Count + int(offsets[r.Count]-offsets[0])
	}
}

// Nulls marks the rows that are null, or that hidden marks because a struct around
// them is. It returns nil if there are none, and may return hidden itself.
func (n *Node) Nulls(r Range, hidden []bool) ([]bool, error) {
	if r.Data.NullN() == 0 {
		return hidden, nil
	}
	nulls := values.NullsOf(r.buffer(0), r.first(), r.Count)
	if nulls == nil {
		return hidden, nil
	}
	for i, null := range nulls {
		if hidden != nil && hidden[i] {
			nulls[i] = true
		} else if null && !n.Field.Nullable {
			return nil, n.badInput("a required value is null", "fill it in, or make the column nullable")
		}
	}
	return nulls, nil
}

// Values returns a leaf's rows as they are stored, sharing their memory where it can.
// Nulls of variable width are empty.
func (n *Node) Values(r Range, nulls []bool) (values.Values, error) {
	v := values.Values{Len: r.Count, Width: values.BitmapSize(bitsOf(n.Field.Type)), Nulls: nulls}
	switch {
	case r.Count == 0:
		return values.NewBuilder(n.Width(), nil).Values(), nil
	case n.Dimension > 0:
		return n.vectorValues(r, nulls)
	case n.Bits == 1:
		v.Data = make([]byte, r.Count)
		values.UnpackBits(v.Data, r.buffer(1), r.first())
	case v.Width > 0:
		v.Data = r.buffer(1)[r.first()*v.Width:][:r.Count*v.Width]
	default:
		v.Data, v.Offsets = r.buffer(2), r.offsets()
	}
	v, err := n.toStored(v)
	if err == nil && v.Width == 0 && nullsHaveContent(v.Offsets, nulls) {
		v = emptyNulls(v)
	}
	return v, err
}

func (n *Node) vectorValues(r Range, nulls []bool) (values.Values, error) {
	elements := Range{r.Data.Children()[0], r.first() * n.Dimension, r.Count * n.Dimension}
	data := elements.buffer(1)[elements.first()*(n.Width()/n.Dimension):][:r.Count*n.Width()]
	v := values.Values{Len: r.Count, Width: n.Width(), Data: data, Nulls: nulls}
	if validity := elements.buffer(0); elements.Data.NullN() != 0 && len(validity) > 0 {
		for i, gap := range values.GapsOf(validity, elements.first(), r.Count, n.Dimension) {
			if gap && !v.Null(i) {
				return v, n.badInput("a vector has a null element", "fill it in, or make the whole vector null")
			}
		}
	}
	return v, nil
}

// nullsHaveContent reports whether a null spans bytes or items, as Arrow allows.
func nullsHaveContent(offsets []int32, nulls []bool) bool {
	for i, null := range nulls {
		if null && offsets[i] != offsets[i+1] {
			return true
		}
	}
	return false
}

func emptyNulls(v values.Values) values.Values {
	data, offsets := make([]byte, 0, len(v.Bytes())), make([]int32, v.Len+1)
	for i, null := range v.Nulls {
		if !null {
			data = append(data, v.At(i)...)
		}
		offsets[i+1] = int32(len(data))
	}
	v.Data, v.Offsets = data, offsets
	return v
}

// Items returns the items of the lists that are not null, and offsets whose
// differences are the lengths of the lists.
func (r Range) Items(nulls []bool) (Range, []int32, error) {
	offsets := r.offsets()
	if !nullsHaveContent(offsets, nulls) {
		return r.items(), offsets, nil
	}
	var kept columns.Selection
	packed := make([]int32, r.Count+1)
	for i, null := range nulls {
		if !null {
			kept.AddRun(0, int(offsets[i]), int(offsets[i+1]-offsets[i]))
		}
		packed[i+1] = int32(kept.Rows)
	}
	items, err := columns.Gather([]arrow.Array{array.MakeFromData(r.Data.Children()[0])}, kept)
	if err != nil {
		return Range{}, nil, err
	}
	return Range{items.Data(), 0, kept.Rows}, packed, nil
}
