package rows

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// column builds Arrow buffers. Unlike other builders it can take rows back, so that a
// bad record leaves no trace among the good ones.
type column struct {
	schema.Field
	path string
	// width is the bytes in a value of fixed size, and otherwise 0. A boolean takes one.
	width int

	rows     int
	nullRows []int32
	values   []byte
	offsets  []int32
	children []*column
	finder
}

// finder remembers which child each member's name stands for.
type finder struct {
	names []string
	at    []int
	index map[string]int
}

func newColumn(f schema.Field, path string, rows int) *column {
	c := &column{Field: f, path: path}
	bytesField := schema.Field{Type: schema.Type{Kind: schema.Bytes}}
	switch t := f.Type; t.Kind {
	case schema.Variant:
		c.children = []*column{newColumn(bytesField, path, rows), newColumn(bytesField, path, rows)}
	case schema.Struct:
		for _, member := range t.Fields {
			c.children = append(c.children, newColumn(member, text.JoinPath(path, member.Name), rows))
		}
	case schema.Map:
		c.children = []*column{newColumn(schema.Field{Type: schema.Type{Kind: schema.String}}, path, rows)}
		fallthrough
	case schema.Array:
		c.children = append(c.children, newColumn(*t.Elem, path, rows))
		fallthrough
	case schema.String, schema.Enum, schema.Bytes:
		c.offsets = make([]int32, 1, rows+1)
	case schema.Vector:
		c.width = t.Dimension * t.Element.Width()
	default:
		c.width = (t.Arrow().(arrow.FixedWidthDataType).BitWidth() + 7) / 8
	}
	c.values = make([]byte, 0, min(rows*c.width, 1<<20))
	return c
}

// addEmpty adds a null, or a zero where the column allows none and nobody will read it.
func (c *column) addEmpty() {
	if c.Nullable {
		c.nullRows = append(c.nullRows, int32(c.rows))
	}
	c.rows++
	switch {
	case c.offsets != nil:
		c.offsets = append(c.offsets, c.offsets[len(c.offsets)-1])
	case c.width > 0:
		c.values = append(c.values, make([]byte, c.width)...)
	default:
		for _, child := range c.children {
			child.addEmpty()
		}
	}
}

func (c *column) lastIsNull() bool {
	return len(c.nullRows) > 0 && int(c.nullRows[len(c.nullRows)-1]) == c.rows-1
}

func (c *column) addBytes(value string) {
	if cap(c.values)-len(c.values) < len(value) {
		// Doubling copies less than append, which grows a large slice by a quarter.
		c.values = slices.Grow(c.values, max(len(c.values), len(value), 1024))
	}
	c.values = append(c.values, value...)
	c.offsets = append(c.offsets, int32(len(c.values)))
	c.rows++
}

// addFixed adds a row whose bits are the lowest of value.
func (c *column) addFixed(value int64) {
	c.put(value, c.width)
	c.rows++
}

func (c *column) put(value int64, width int) {
	switch width {
	case 8:
		c.values = binary.NativeEndian.AppendUint64(c.values, uint64(value))
	case 4:
		c.values = binary.NativeEndian.AppendUint32(c.values, uint32(value))
	default:
		c.values = append(c.values, byte(value))
	}
}

// endList closes a row of an array or map, whose elements have been added.
func (c *column) endList() {
	c.offsets = append(c.offsets, int32(c.children[0].rows))
	c.rows++
}

// truncate keeps the first rows, and drops any part of a later one.
func (c *column) truncate(rows int) {
	for len(c.nullRows) > 0 && int(c.nullRows[len(c.nullRows)-1]) >= rows {
		c.nullRows = c.nullRows[:len(c.nullRows)-1]
	}
	c.rows = rows
	below, size := rows, rows*c.width
	if c.offsets != nil {
		if c.offsets = c.offsets[:rows+1]; c.children == nil {
			size = int(c.offsets[rows])
		}
		below = int(c.offsets[rows])
	}
	c.values = c.values[:size]
	for _, child := range c.children {
		child.truncate(below)
	}
}

func (c *column) data(dataType arrow.DataType) arrow.ArrayData {
	buffers := []*memory.Buffer{c.validity()}
	if c.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.offsets)))
	}
	var children []arrow.ArrayData
	switch t := dataType.(type) {
	case *arrow.BooleanType:
		bits := make([]byte, bitutil.BytesForBits(int64(c.rows)))
		for i, value := range c.values {
			bits[i>>3] |= value << (i & 7)
		}
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case *arrow.FixedSizeListType:
		elements := []*memory.Buffer{nil, memory.NewBufferBytes(c.values)}
		children = append(children, array.NewData(t.Elem(), c.rows*int(t.Len()), elements, nil, 0, 0))
	case *arrow.MapType:
		pair := []arrow.ArrayData{c.children[0].data(t.KeyType()), c.children[1].data(t.ItemType())}
		children = append(children, array.NewData(t.Elem(), pair[0].Len(), []*memory.Buffer{nil}, pair, 0, 0))
	case arrow.NestedType:
		for i, field := range t.Fields() {
			children = append(children, c.children[i].data(field.Type))
		}
	default:
		buffers = append(buffers, memory.NewBufferBytes(c.values))
	}
	return array.NewData(dataType, c.rows, buffers, children, len(c.nullRows), 0)
}

func (c *column) array() arrow.Array { return array.MakeFromData(c.data(c.Type.Arrow())) }

func (c *column) validity() *memory.Buffer {
	if len(c.nullRows) == 0 {
		return nil
	}
	bits := bytes.Repeat([]byte{0xff}, int(bitutil.BytesForBits(int64(c.rows))))
	for _, row := range c.nullRows {
		bitutil.ClearBit(bits, int(row))
	}
	return memory.NewBufferBytes(bits)
}

// find returns what resolve gives for a name, which it asks once. Members usually come
// in the same order each time, so *next, which starts at 0, saves the lookup too.
func (f *finder) find(name string, next *int, resolve func(string) int) int {
	const most = 1 << 14
	i := *next
	if i >= len(f.names) || f.names[i] != name {
		var known bool
		if i, known = f.index[name]; !known {
			if i = len(f.names); i >= most {
				return resolve(name)
			}
			if f.index == nil {
				f.index = map[string]int{}
			}
			f.names, f.at = append(f.names, strings.Clone(name)), append(f.at, resolve(name))
			f.index[f.names[i]] = i
		}
	}
	*next = i + 1
	return f.at[i]
}
