package conform

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// empty returns rows that are null if the field allows it, and otherwise zero.
func empty(field schema.Field, rows int) arrow.Array {
	builder := text.NewBuilder(field, rows)
	for range rows {
		builder.AppendEmpty()
	}
	return builder.Array()
}

// assemble returns an array with the length and nulls of like, and the given content.
func assemble(t arrow.DataType, like arrow.Array, buffers [][]byte, children ...arrow.Array) arrow.Array {
	all := []*memory.Buffer{nil}
	if like.NullN() > 0 {
		bits := make([]byte, bitutil.BytesForBits(int64(like.Len())))
		bitutil.CopyBitmap(like.NullBitmapBytes(), like.Data().Offset(), like.Len(), bits, 0)
		all[0] = memory.NewBufferBytes(bits)
	}
	for _, buffer := range buffers {
		all = append(all, memory.NewBufferBytes(buffer))
	}
	var data []arrow.ArrayData
	for _, child := range children {
		data = append(data, child.Data())
	}
	return array.MakeFromData(array.NewData(t, like.Len(), all, data, like.NullN(), 0))
}

// relabel gives values another type with the same layout.
func relabel(values arrow.Array, t arrow.DataType) arrow.Array {
	data := values.Data()
	return array.MakeFromData(array.NewData(t, data.Len(), data.Buffers(), data.Children(), values.NullN(), data.Offset()))
}

func withoutNulls(values arrow.Array) arrow.Array {
	data := values.Data()
	buffers := slices.Clone(data.Buffers())
	buffers[0] = nil
	return array.MakeFromData(array.NewData(data.DataType(), data.Len(), buffers, data.Children(), 0, data.Offset()))
}

// fixedBytes returns the bytes of values that have a fixed width.
func fixedBytes(values arrow.Array) []byte {
	data := values.Data()
	width := data.DataType().(arrow.FixedWidthDataType).BitWidth() / 8
	return data.Buffers()[1].Bytes()[data.Offset()*width:][:data.Len()*width]
}

func raw[T arrow.FixedWidthType](values arrow.Array) []T { return arrow.GetData[T](fixedBytes(values)) }

// each converts values one by one, and refuses the first that counts and fails.
func each[S any, T arrow.FixedWidthType](c column, values arrow.Array, from []S, convert func(S) (T, error)) (arrow.Array, *errs.InputError) {
	to := make([]T, len(from))
	for row, value := range from {
		converted, reason := convert(value)
		if reason == nil {
			to[row] = converted
		} else if c.counts(values, row) {
			return nil, c.refuse(values, row, reason)
		}
	}
	return assemble(c.Type.Arrow(), values, [][]byte{arrow.GetBytes(to)}), nil
}

// build fills a Builder by calling add for each row that counts.
func (c column) build(values arrow.Array, add func(b *text.Builder, row int) *errs.InputError) (arrow.Array, *errs.InputError) {
	field := c.Field
	// Nulls are kept here and judged by convert.
	field.Name, field.Nullable = c.path, true
	builder := text.NewBuilder(field, values.Len())
	for row := range values.Len() {
		if !c.counts(values, row) {
			builder.AppendEmpty()
		} else if err := add(builder, row); err != nil {
			return nil, at(row, err)
		}
	}
	if builder.NotJSON() > 0 && c.notJSON != nil {
		c.notJSON(c.path)
	}
	return builder.Array(), nil
}

// viaText prints each value and parses it as the column's type, which refuses any loss.
func (c column) viaText(values arrow.Array, spell func(dst []byte, row int) []byte) (arrow.Array, *errs.InputError) {
	var buffer []byte
	return c.build(values, func(b *text.Builder, row int) *errs.InputError {
		buffer = spell(buffer[:0], row)
		return b.AppendText(text.View(buffer))
	})
}
