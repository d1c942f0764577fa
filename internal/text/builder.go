package text

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

var errBase64 = errors.New("it is not Base64")

// Builder parses text or JSON straight into the Arrow buffers of one column.
// Its errors name the column but no row. After one it must not be used again.
type Builder struct {
	field schema.Field
	path  string
	// width is the bytes in a value of fixed size, and otherwise 0.
	width int

	rows     int
	nullRows []int32
	values   []byte
	offsets  []int32
	children []*Builder

	nested
}

// NewBuilder makes room for about rows values.
func NewBuilder(field schema.Field, rows int) *Builder { return newBuilder(field, field.Name, rows) }

func newBuilder(field schema.Field, path string, rows int) *Builder {
	b := &Builder{field: field, path: path}
	switch t := field.Type; t.Kind {
	case schema.String, schema.Enum, schema.Bytes:
		b.offsets = make([]int32, 1, rows+1)
	case schema.Array, schema.Map, schema.Struct, schema.Variant:
		b.addChildren(rows)
	case schema.Vector:
		b.width = t.Dimension * t.Element.Width()
	default:
		b.width = (t.Arrow().(arrow.FixedWidthDataType).BitWidth() + 7) / 8
	}
	const mostAhead = 4 << 20
	b.values = make([]byte, 0, min(rows*b.width, mostAhead))
	return b
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.rows }

// AppendNull adds a null, if the column allows it.
func (b *Builder) AppendNull() *errs.InputError {
	if !b.field.Nullable {
		return NullRefusal(b.path)
	}
	b.AppendEmpty()
	return nil
}

// AppendEmpty adds a row that nobody will read, such as one under a null
// parent. It is null if the column allows that, and otherwise zero.
func (b *Builder) AppendEmpty() {
	if b.field.Nullable {
		b.nullRows = append(b.nullRows, int32(b.rows))
	}
	b.rows++
	switch {
	case b.offsets != nil:
		b.offsets = append(b.offsets, b.offsets[len(b.offsets)-1])
	case b.width > 0:
		b.values = append(b.values, make([]byte, b.width)...)
	default:
		for _, child := range b.children {
			child.AppendEmpty()
		}
	}
}

// AppendText adds the value that text spells. For a type with parts that is JSON.
func (b *Builder) AppendText(text string) *errs.InputError {
	var reason error
	switch b.field.Type.Kind {
	case schema.String, schema.Enum:
		reason = b.appendString(text)
	case schema.Array, schema.Map, schema.Struct, schema.Vector:
		return b.appendJSONText(text)
	case schema.Variant:
		return b.appendVariantText(text)
	default:
		reason = b.appendScalar(Trim(text))
	}
	if reason != nil {
		return Refusal(b.path, Quote(text), b.field.Type, reason)
	}
	b.rows++
	return nil
}

func (b *Builder) appendString(text string) error {
	switch {
	case !utf8.ValidString(text):
		return ErrEncoding
	case b.field.Type.Kind == schema.Enum && !slices.Contains(b.field.Type.Symbols, text):
		return ErrSymbol
	}
	b.appendBytes(bytesOf(text))
	return nil
}

func (b *Builder) appendBytes(value []byte) {
	if cap(b.values)-len(b.values) < len(value) {
		// Doubling copies less than append, which grows a large slice by a quarter.
		b.values = slices.Grow(b.values, max(len(b.values), len(value), 256))
	}
	b.values = append(b.values, value...)
	b.offsets = append(b.offsets, int32(len(b.values)))
}

func (b *Builder) appendScalar(text string) error {
	switch t := &b.field.Type; t.Kind {
	case schema.Int, schema.Long:
		return b.appendInt(text, b.width)
	case schema.Float, schema.Double:
		return b.appendFloat(text, b.width)
	case schema.Boolean:
		value, err := ParseBool(text)
		if b.values = append(b.values, 0); value {
			b.values[b.rows] = 1
		}
		return err
	case schema.Decimal:
		value, err := ParseDecimal(text, t.Precision, t.Scale)
		b.put(int64(value.LowBits()), 8)
		b.put(value.HighBits(), 8)
		return err
	case schema.Date:
		value, err := ParseDate(text)
		b.put(int64(value), b.width)
		return err
	case schema.Time:
		value, err := ParseTime(text, t.Unit)
		b.put(value, b.width)
		return err
	case schema.Timestamp, schema.LocalTimestamp:
		value, err := ParseTimestamp(text, *t)
		b.put(value, b.width)
		return err
	default:
		return b.appendBase64(text)
	}
}

func (b *Builder) put(value int64, width int) {
	switch width {
	case 8:
		b.values = binary.NativeEndian.AppendUint64(b.values, uint64(value))
	case 4:
		b.values = binary.NativeEndian.AppendUint32(b.values, uint32(value))
	default:
		b.values = append(b.values, byte(value))
	}
}

func (b *Builder) appendInt(text string, width int) error {
	value, err := ParseInt(text)
	if unused := 64 - 8*width; value<<unused>>unused != value {
		return ErrRange
	}
	b.put(value, width)
	return err
}

func (b *Builder) appendFloat(text string, width int) error {
	value, err := ParseFloat(text, 8*width)
	if width == 4 {
		b.put(int64(math.Float32bits(float32(value))), width)
	} else {
		b.put(int64(math.Float64bits(value)), width)
	}
	return err
}

func (b *Builder) appendBase64(text string) (err error) {
	encoding, start := base64.StdEncoding, len(b.values)
	if len(text)%4 != 0 {
		encoding = base64.RawStdEncoding
	}
	switch b.values, err = encoding.AppendDecode(b.values, bytesOf(text)); {
	case err != nil:
		return errBase64
	case b.field.Type.Kind == schema.Bytes:
		b.offsets = append(b.offsets, int32(len(b.values)))
	case len(b.values)-start != b.width:
		return fmt.Errorf("it has %d bytes", len(b.values)-start)
	}
	return nil
}

// Array returns the rows. The builder must not be used again.
func (b *Builder) Array() arrow.Array { return array.MakeFromData(b.data(b.field.Type.Arrow())) }

func (b *Builder) data(dataType arrow.DataType) arrow.ArrayData {
	buffers := []*memory.Buffer{b.validity()}
	if b.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(b.offsets)))
	}
	var children []arrow.ArrayData
	switch t := dataType.(type) {
	case *arrow.BooleanType:
		bits := make([]byte, bitutil.BytesForBits(int64(b.rows)))
		for i, value := range b.values {
			bits[i>>3] |= value << (i & 7)
		}
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case *arrow.FixedSizeListType:
		elements := []*memory.Buffer{nil, memory.NewBufferBytes(b.values)}
		children = append(children, array.NewData(t.Elem(), b.rows*int(t.Len()), elements, nil, 0, 0))
	case *arrow.MapType:
		pair := []arrow.ArrayData{b.children[0].data(t.KeyType()), b.children[1].data(t.ItemType())}
		children = append(children, array.NewData(t.Elem(), pair[0].Len(), []*memory.Buffer{nil}, pair, 0, 0))
	case arrow.NestedType:
		for i, field := range t.Fields() {
			children = append(children, b.children[i].data(field.Type))
		}
	default:
		buffers = append(buffers, memory.NewBufferBytes(b.values))
	}
	return array.NewData(dataType, b.rows, buffers, children, len(b.nullRows), 0)
}

func (b *Builder) validity() *memory.Buffer {
	if len(b.nullRows) == 0 {
		return nil
	}
	bits := bytes.Repeat([]byte{0xff}, int(bitutil.BytesForBits(int64(b.rows))))
	for _, row := range b.nullRows {
		bitutil.ClearBit(bits, int(row))
	}
	return memory.NewBufferBytes(bits)
}
