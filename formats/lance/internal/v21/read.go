package v21

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// reader reads one field. Its ranges count top-level rows, at any depth.
type reader struct {
	node     *fields.Node
	budget   *budget.Budget
	children []*reader
	pages    *container.Cursor[decoder] // of a leaf
}

// NewReader returns a reader of a top-level field. It fetches nothing yet.
func NewReader(in *container.Input, node *fields.Node) (fields.Reader, error) {
	return newReader(in, node)
}

func newReader(in *container.Input, node *fields.Node) (*reader, error) {
	r := &reader{node: node, budget: in.Budget}
	for _, child := range node.Children {
		childReader, err := newReader(in, child)
		if err != nil {
			return nil, err
		}
		r.children = append(r.children, childReader)
	}
	if node.Shape != fields.Leaf {
		return r, nil
	}
	column, err := in.Column(node.Column)
	if err != nil {
		return nil, err
	}
	r.pages, err = container.NewCursor(in, column, in.Rows, func(page container.Page) (decoder, error) {
		layout := wire.Parse(page.Encoding)
		decode, err := pageParser{in, node, page}.open(layout)
		return decode, layout.Or(err)
	})
	return r, err
}

func (r *reader) Read(start, count int) (arrow.ArrayData, error) {
	data, _, err := r.read(start, count)
	return data, err
}

// read also returns the levels of the first leaf, which give the fields around it their shape.
func (r *reader) read(start, count int) (arrow.ArrayData, levels, error) {
	if r.node.Shape == fields.Leaf {
		return r.readLeaf(start, count)
	}
	var shape levels
	children := make([]arrow.ArrayData, len(r.children))
	for i, child := range r.children {
		data, childLevels, err := child.read(start, count)
		if err != nil {
			return nil, levels{}, err
		}
		if children[i] = data; i == 0 {
			shape = childLevels
		}
	}
	slots, nulls, err := r.nulls(shape)
	if err != nil {
		return nil, levels{}, err
	}
	var data arrow.ArrayData
	if r.node.Shape == fields.Struct {
		data, err = r.node.StructArray(slots, nulls, children)
	} else if err = r.budget.Spend(4 * slots); err == nil {
		data, err = r.node.ListArray(r.offsets(shape, slots), nulls, children[0])
	}
	return data, shape, err
}

func (r *reader) readLeaf(start, count int) (arrow.ArrayData, levels, error) {
	out := &entries{values: values.NewBuilder(r.node.Width(), r.budget), budget: r.budget}
	if r.node.Lists == 0 {
		if err := out.values.Reserve(count); err != nil {
			return nil, levels{}, err
		}
	}
	err := r.pages.Each(start, count, func(decode decoder, from, count int) error { return decode(out, from, count) })
	if err != nil {
		return nil, levels{}, err
	}
	v := out.values.Values()
	slots, nulls, err := r.nulls(out.levels)
	if err != nil {
		return nil, levels{}, err
	}
	if slots != v.Len || out.levels.rows() != count || out.levels.repeat(0) != 0 {
		return nil, levels{}, wire.Corrupt("the levels of field %q do not match its rows and values", r.node.Path())
	}
	v.Nulls = nulls
	data, err := r.node.LeafArray(v, r.budget)
	return data, out.levels, err
}

// nulls counts the field's slots, and marks those that are null or in a null struct.
func (r *reader) nulls(shape levels) (slots int, nulls []bool, err error) {
	if shape.repeats == nil && shape.stops == nil {
		return shape.len, nil, nil
	}
	lists, least, null := uint8(r.node.Lists), slotStop(r.node), nullStop(r.node)
	for entry := range shape.len {
		stop := shape.stop(entry)
		if shape.repeat(entry) > lists || stop < least {
			continue
		}
		if stop <= null {
			if stop == null && !r.node.Field.Nullable {
				return 0, nil, r.node.StoredNull()
			}
			if nulls == nil {
				nulls = make([]bool, shape.len)
			}
			nulls[slots] = true
		}
		slots++
	}
	if nulls != nil {
		nulls = nulls[:slots]
	}
	return slots, nulls, nil
}

func (r *reader) offsets(shape levels, slots int) []int32 {
	offsets := make([]int32, 0, slots+1)
	lists, least, empty := uint8(r.node.Lists), slotStop(r.node), emptyStop(r.node)
	var items int32
	for entry, repeat := range shape.repeats {
		stop := shape.stop(entry)
		if repeat <= lists && stop >= least {
			offsets = append(offsets, items)
		}
		if repeat <= lists+1 && stop > empty {
			items++
		}
	}
	return append(offsets, items)
}
