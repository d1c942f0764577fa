package keygen

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
)

// recent remembers the partitions of short values, so that most rows need not be spelled.
type recent struct {
	// words returns a row's value as two numbers, unless it is too long. It is nil for values of other types.
	words func(row int) (words, bool)
	slots [256]recentSlot
}

type words struct{ first, second uint64 }

type recentSlot struct {
	words
	filled   bool
	position int32
}

func newRecent(values []arrow.Array) *recent {
	r, column := new(recent), values[0]
	switch id := column.DataType().ID(); {
	case len(values) > 1:
	case id == arrow.STRING && column.Len() > 0:
		data, offsets := columns.BufferBytes(column.Data(), 2), column.(*array.String).ValueOffsets()
		r.words = func(row int) (words, bool) {
			start, size := int(offsets[row]), int(offsets[row+1]-offsets[row])
			head := min(size, 8)
			return words{columns.Leading(data[start:], head), columns.Leading(data[start+head:], size-head) | uint64(size)}, size < 16 && column.IsValid(row)
		}
	case id == arrow.INT32, id == arrow.INT64, id == arrow.DATE32, id == arrow.TIMESTAMP:
		integer := columns.Integers(column)
		r.words = func(row int) (words, bool) { return words{first: uint64(integer(row))}, column.IsValid(row) }
	}
	return r
}

// slotOf returns where the row's partition is, or is to be noted. It is nil for a value that cannot be remembered.
func (r *recent) slotOf(row int) *recentSlot {
	if r.words == nil {
		return nil
	}
	value, ok := r.words(row)
	if !ok {
		return nil
	}
	mixed := value.first ^ value.second>>8
	slot := &r.slots[(mixed^mixed>>32)*0x9E3779B97F4A7C15>>56]
	if slot.words != value {
		*slot = recentSlot{words: value}
	}
	return slot
}
