package parquet

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func vectorSize(t schema.Type) int { return t.Dimension * t.Element.Width() }

// holdsVector reports whether a column is a stored form of the vector.
func holdsVector(c *column, vector schema.Type) bool {
	stored := c.field.Type
	return vector.Kind == schema.Vector && (stored.Kind == schema.Fixed && stored.Size == vectorSize(vector) ||
		stored.Kind == schema.Array && stored.Elem.Type.Kind == conform.ElementType(vector).Kind)
}

func asVector(stored *column, vector schema.Type) *column {
	c := &column{place: stored.place, field: stored.field, children: []*column{stored}}
	return c.finish(vector, (*column).assembleVectors)
}

func (c *column) assembleVectors(leaves []chunk.Rows) (arrow.ArrayData, error) {
	stored, err := c.children[0].assemble(c.children[0], leaves)
	if err != nil {
		return nil, err
	}
	values := stored.Buffers()[1].Bytes()
	if stored.DataType().ID() == arrow.LIST {
		if values, err = c.packLists(array.NewListData(stored)); err != nil {
			return nil, err
		}
	}
	elements := array.NewData(c.arrowType.(*arrow.FixedSizeListType).Elem(), stored.Len()*c.field.Type.Dimension,
		[]*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0)
	return array.NewData(c.arrowType, stored.Len(), stored.Buffers()[:1], []arrow.ArrayData{elements}, stored.NullN(), 0), nil
}

// packLists returns the bytes of vectors that are stored as lists.
func (c *column) packLists(lists *array.List) ([]byte, error) {
	vector, elements := c.field.Type, lists.ListValues()
	values := columns.BufferBytes(elements.Data(), 1)
	for row := range lists.Len() {
		start, end := lists.ValueOffsets(row)
		if lists.IsValid(row) && int(end-start) != vector.Dimension {
			return nil, c.notVector(row, fmt.Sprintf("the list has %d elements", end-start))
		}
		if elements.NullN() > 0 && bitutil.CountSetBits(elements.NullBitmapBytes(), int(start), int(end-start)) != int(end-start) {
			return nil, c.notVector(row, "an element is null")
		}
		for i := start; vector.Element == schema.Int8 && i < end; i++ {
			value := elements.(*array.Int32).Value(int(i))
			if values[i] = byte(value); value != int32(int8(value)) {
				return nil, c.notVector(row, fmt.Sprintf("an element is %d", value))
			}
		}
	}
	s := slots{count: lists.Len(), defined: lists.NullBitmapBytes(), undefined: lists.NullN()}
	return spread(values[:elements.Len()*vector.Element.Width()], vectorSize(vector), s), nil
}

func (c *column) notVector(row int, problem string) error {
	return &errs.InputError{
		Row: int64(row) + 1, Column: c.path, Cause: fmt.Sprintf("%s, but the file's footer declares a %s", problem, c.field.Type),
		Remedy: "mend the row, or rewrite the file without " + text.VectorColumnsKey,
	}
}
