package conform

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// textOf returns the accessor of any kind of string array, and otherwise nil.
func textOf(values arrow.Array) func(row int) string {
	if v, ok := values.(interface{ Value(int) string }); ok {
		return v.Value
	}
	return nil
}

// bytesOf returns the accessor of any kind of binary array, and otherwise nil.
func bytesOf(values arrow.Array) func(row int) string {
	if v, ok := values.(interface{ Value(int) []byte }); ok {
		return func(row int) string { return text.View(v.Value(row)) }
	}
	return nil
}

func (c column) holdsBytes() bool {
	return c.Type.Kind == schema.String || c.Type.Kind == schema.Enum || c.Type.Kind == schema.Bytes
}

func (c column) fromText(values arrow.Array, value func(row int) string) (arrow.Array, *errs.InputError) {
	switch {
	case c.holdsBytes():
		return c.fromBytes(values, value)
	case c.stored:
		return c.mismatch(values)
	default:
		return c.build(values, func(b *text.Builder, row int) *errs.InputError { return b.AppendText(value(row)) })
	}
}

func (c column) fromBytes(values arrow.Array, value func(row int) string) (arrow.Array, *errs.InputError) {
	if c.Type.Kind == schema.Fixed {
		return c.toFixed(values, value)
	}
	if !c.holdsBytes() {
		return c.mismatch(values)
	}
	converted, err := c.packBytes(values, value)
	if err != nil || c.stored || c.Type.Kind == schema.Bytes {
		return converted, err
	}
	return converted, c.checkText(converted.(*array.String))
}

func (c column) packBytes(values arrow.Array, value func(row int) string) (arrow.Array, *errs.InputError) {
	if id := values.DataType().ID(); id == arrow.STRING || id == arrow.BINARY {
		return relabel(values, c.Type.Arrow()), nil
	}
	offsets, size := make([]int32, values.Len()+1), 0
	for row := range values.Len() {
		if values.IsValid(row) {
			size += len(value(row))
		}
		offsets[row+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return nil, c.tooLarge()
	}
	packed := make([]byte, size)
	for row := range values.Len() {
		if values.IsValid(row) {
			copy(packed[offsets[row]:], value(row))
		}
	}
	return assemble(c.Type.Arrow(), values, [][]byte{arrow.GetBytes(offsets), packed}), nil
}

func (c column) checkText(values *array.String) *errs.InputError {
	if c.Type.Kind == schema.String && allValid(values) {
		return nil
	}
	for row := range values.Len() {
		var reason error
		if value := values.Value(row); !utf8.ValidString(value) {
			reason = text.ErrEncoding
		} else if c.Type.Kind == schema.Enum && !slices.Contains(c.Type.Symbols, value) {
			reason = text.ErrSymbol
		}
		if reason != nil && c.counts(values, row) {
			return c.refuse(values, row, reason)
		}
	}
	return nil
}

// allValid checks the bytes in one pass, and then that no character straddles two values.
func allValid(values *array.String) bool {
	bytes, offsets := values.ValueBytes(), values.ValueOffsets()
	for _, offset := range offsets {
		if i := int(offset - offsets[0]); i < len(bytes) && !utf8.RuneStart(bytes[i]) {
			return false
		}
	}
	return utf8.Valid(bytes)
}

func (c column) toFixed(values arrow.Array, value func(row int) string) (arrow.Array, *errs.InputError) {
	if arrow.TypeEqual(values.DataType(), c.Type.Arrow()) {
		return values, nil
	}
	packed := make([]byte, values.Len()*c.Type.Size)
	for row := range values.Len() {
		if !c.counts(values, row) {
			continue
		}
		if size := len(value(row)); size != c.Type.Size {
			return nil, c.refuse(values, row, fmt.Errorf("it has %d bytes", size))
		}
		copy(packed[row*c.Type.Size:], value(row))
	}
	return assemble(c.Type.Arrow(), values, [][]byte{packed}), nil
}
