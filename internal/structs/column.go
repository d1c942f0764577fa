package structs

import (
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// newData makes a column that is null where from has no address.
func newData(t arrow.DataType, from places, children []arrow.ArrayData, contents ...[]byte) arrow.ArrayData {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if from.list != nil {
		valid := make([]byte, bitutil.BytesForBits(int64(from.count)))
		for row, at := range from.list {
			if at == nil {
				nulls++
			} else {
				bitutil.SetBit(valid, row)
			}
		}
		if nulls > 0 {
			buffers[0] = memory.NewBufferBytes(valid)
		}
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.NewData(t, from.count, buffers, children, nulls, 0)
}

// encodeFixed returns the encoder of Go values G as Arrow values A.
func encodeFixed[G any, A arrow.FixedWidthType](t schema.Type, here site, convert func(G) (A, error)) func(places) (arrow.ArrayData, *fault) {
	return func(from places) (arrow.ArrayData, *fault) {
		values := make([]A, from.count)
		for row := range values {
			if at := from.at(row); at != nil {
				var err error
				if values[row], err = convert(*(*G)(at)); err != nil {
					return nil, here.refuse(row, err)
				}
			}
		}
		return newData(t.Arrow(), from, nil, arrow.GetBytes(values)), nil
	}
}

// offsetsOf adds up the lengths of the values.
func offsetsOf(from places, here site, length func(at unsafe.Pointer) int) ([]int32, *fault) {
	offsets, total := make([]int32, from.count+1), int64(0)
	for row := range from.count {
		if at := from.at(row); at != nil {
			if total += int64(length(at)); total > math.MaxInt32 {
				return nil, &fault{row, here.column, columns.ErrTooLarge.Error(), "pass fewer rows at a time"}
			}
		}
		offsets[row+1] = int32(total)
	}
	return offsets, nil
}

func encodeBinary[G string | []byte](t arrow.DataType, from places, here site) (arrow.ArrayData, *fault) {
	offsets, bad := offsetsOf(from, here, func(at unsafe.Pointer) int { return len(*(*G)(at)) })
	if bad != nil {
		return nil, bad
	}
	content := make([]byte, offsets[from.count])
	for row := range from.count {
		if at := from.at(row); at != nil {
			copy(content[offsets[row]:], *(*G)(at))
		}
	}
	return newData(t, from, nil, arrow.GetBytes(offsets), content), nil
}

// without makes null the values for which absent holds.
func without[G any](from places, absent func(G) bool) places {
	return from.mapped(func(_ int, at unsafe.Pointer) unsafe.Pointer {
		if absent(*(*G)(at)) {
			return nil
		}
		return at
	})
}

// present leaves out the places of null rows.
func present(values arrow.Array, into places) places {
	if values.NullN() == 0 {
		return into
	}
	return into.mapped(func(row int, at unsafe.Pointer) unsafe.Pointer {
		if values.IsNull(row) {
			return nil
		}
		return at
	})
}

// fill stores what read gives for each row that is not null, until one does not fit.
func fill[G any](values arrow.Array, into places, here site, read func(row int) (value G, fits bool)) *fault {
	nullable := values.NullN() > 0
	for row := range into.count {
		at := into.at(row)
		if at == nil || nullable && values.IsNull(row) {
			continue
		}
		value, fits := read(row)
		if !fits {
			return here.misfit("the value " + text.Quote(values.ValueStr(row)))
		}
		*(*G)(at) = value
	}
	return nil
}

// arena copies short values into small shared blocks. That saves most
// allocations, and a value that is kept pins no more than one block.
type arena struct{ free []byte }

const arenaBlock = 512

func (a *arena) clone(value []byte) []byte {
	size := len(value)
	if size == 0 || size > arenaBlock/4 {
		return append([]byte{}, value...)
	}
	if size > len(a.free) {
		a.free = make([]byte, arenaBlock)
	}
	cloned := a.free[:size:size]
	a.free = a.free[copy(cloned, value):]
	return cloned
}
