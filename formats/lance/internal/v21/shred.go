package v21

import (
	"slices"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
)

// writer takes a field's rows apart into the levels and values of its leaves.
type writer struct {
	node     *fields.Node
	children []*writer
	leaf     *leafWriter
}

// NewWriter returns a writer of a top-level field, whose pages hold about pageBytes.
func NewWriter(out *container.Output, node *fields.Node, pageBytes int) fields.Writer {
	return newWriter(out, node, pageBytes)
}

func newWriter(out *container.Output, node *fields.Node, pageBytes int) *writer {
	w := &writer{node: node}
	if node.Shape == fields.Leaf {
		w.leaf = newLeafWriter(out, node, pageBytes)
	}
	for _, child := range node.Children {
		w.children = append(w.children, newWriter(out, child, pageBytes))
	}
	return w
}

func (w *writer) Write(rows fields.Range) error { return w.write(rows, levels{len: rows.Count}, nil) }

// write takes the field's slots, the levels as far as the fields around it settle
// them, and the slots that lie in a null struct.
func (w *writer) write(slots fields.Range, shape levels, hidden []bool) error {
	nulls, err := w.node.Nulls(slots, hidden)
	if err != nil {
		return err
	}
	shape = w.stopAtNulls(shape, nulls)
	switch w.node.Shape {
	case fields.Leaf:
		v, err := w.node.Values(slots, nulls)
		if err != nil {
			return err
		}
		return w.leaf.write(shape, v)
	case fields.List:
		items, offsets, err := slots.Items(nulls)
		if err != nil {
			return err
		}
		return w.children[0].write(items, w.expand(shape, offsets, items.Count), nil)
	default:
		for i, child := range w.children {
			if err := child.write(slots.Member(i), shape, nulls); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *writer) stopAtNulls(shape levels, nulls []bool) levels {
	if nulls == nil {
		return shape
	}
	shape.stops = padStops(slices.Clone(shape.stops), shape.len)
	least, null, slot := slotStop(w.node), nullStop(w.node), 0
	for entry, stop := range shape.stops {
		if stop < least {
			continue
		}
		if stop == present && nulls[slot] {
			shape.stops[entry] = null
		}
		slot++
	}
	return shape
}

// expand replaces the entry of each list by one for each of its items.
func (w *writer) expand(shape levels, offsets []int32, items int) levels {
	repeats, stops := make([]uint8, 0, shape.len+items), make([]uint8, 0, shape.len+items)
	least, continued, slot := slotStop(w.node), uint8(w.node.Lists+1), 0
	for entry := range shape.len {
		stop, length := shape.stop(entry), int32(0)
		if stop >= least {
			length = offsets[slot+1] - offsets[slot]
			slot++
		}
		if stop == present && length == 0 {
			stop = emptyStop(w.node)
		}
		repeats, stops = append(repeats, shape.repeat(entry)), append(stops, stop)
		for ; length > 1; length-- {
			repeats, stops = append(repeats, continued), append(stops, present)
		}
	}
	return levels{len: len(repeats), repeats: repeats, stops: stops}
}

func (w *writer) Close() error {
	if w.leaf != nil {
		return w.leaf.flush()
	}
	for _, child := range w.children {
		if err := child.Close(); err != nil {
			return err
		}
	}
	return nil
}
