package conform

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func (c column) toVector(values arrow.Array) (arrow.Array, *errs.InputError) {
	size := c.Type.Dimension * c.Type.Element.Width()
	// This is how Hudi stores a vector, and how engines without the type export it.
	if t, ok := values.DataType().(*arrow.FixedSizeBinaryType); ok && t.ByteWidth == size {
		return c.packVectors(values, fixedBytes(values), func(row int) int { return row * size }), nil
	}
	source, ok := values.(array.ListLike)
	if !ok {
		return c.mismatch(values)
	}
	l, err := c.listsOf(source)
	if err != nil {
		return nil, err
	}
	for row := range values.Len() {
		if length := int(l.offsets[row+1] - l.offsets[row]); length != c.Type.Dimension && c.counts(values, row) {
			return nil, at(row, text.VectorRefusal(c.path, c.Type, fmt.Sprintf("length %d", length)))
		}
	}
	elements, err := c.vectorElements(l)
	if err != nil {
		return nil, err
	}
	return c.packVectors(values, elements, func(row int) int { return int(l.offsets[row]) * c.Type.Element.Width() }), nil
}

var elementKinds = map[schema.Element]schema.Kind{schema.Float32: schema.Float, schema.Float64: schema.Double, schema.Int8: schema.Int}

// ElementType returns the column type that holds one element of a vector.
func ElementType(vector schema.Type) schema.Type {
	return schema.Type{Kind: elementKinds[vector.Element]}
}

// vectorElements returns the bytes of all the lists' elements, in the vector's element type.
func (c column) vectorElements(l lists) ([]byte, *errs.InputError) {
	field := schema.Field{Type: ElementType(c.Type), Nullable: true}
	elements, err := c.convertElements(l, l.values.ListValues(), field)
	if err != nil {
		return nil, err
	}
	for row := 0; row < l.values.Len() && elements.NullN() > 0; row++ {
		for i := 0; i < c.Type.Dimension && c.counts(l.values, row); i++ {
			if elements.IsNull(int(l.offsets[row]) + i) {
				return nil, at(row, text.VectorRefusal(c.path, c.Type, fmt.Sprintf("a null as element %d", i+1)))
			}
		}
	}
	if c.Type.Element != schema.Int8 {
		return fixedBytes(elements), nil
	}
	narrowed := make([]byte, elements.Len())
	for i, value := range raw[int32](elements) {
		if narrowed[i] = byte(value); int32(int8(value)) != value && c.counts(l.values, l.rowOf(i)) {
			return nil, at(l.rowOf(i), c.refuse(elements, i, text.ErrRange))
		}
	}
	return narrowed, nil
}

// packVectors lays vectors end to end, with zeros for the null ones.
func (c column) packVectors(values arrow.Array, elements []byte, start func(row int) int) arrow.Array {
	if size := c.Type.Dimension * c.Type.Element.Width(); values.NullN() > 0 || c.hidden != nil {
		packed := make([]byte, values.Len()*size)
		for row := range values.Len() {
			if c.counts(values, row) {
				copy(packed[row*size:], elements[start(row):][:size])
			}
		}
		elements = packed
	}
	t := c.Type.Arrow().(*arrow.FixedSizeListType)
	child := array.NewData(t.Elem(), values.Len()*c.Type.Dimension, []*memory.Buffer{nil, memory.NewBufferBytes(elements)}, nil, 0, 0)
	return assemble(t, values, nil, array.MakeFromData(child))
}
