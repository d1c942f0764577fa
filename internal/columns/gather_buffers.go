package columns

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func gatherValidity(sources []arrow.ArrayData, selection Selection) (*memory.Buffer, int) {
	for _, source := range sources {
		if source.NullN() != 0 && len(BufferBytes(source, 0)) > 0 {
			bits := gatherBits(sources, 0, selection)
			return memory.NewBufferBytes(bits), selection.Rows - bitutil.CountSetBits(bits, 0, selection.Rows)
		}
	}
	return nil, 0
}

// gatherBits takes a missing bitmap as all ones, as Arrow does for validity.
func gatherBits(sources []arrow.ArrayData, buffer int, selection Selection) []byte {
	const atOnce = 56 // what a word holds at any offset within a byte
	bitmaps, offsets := make([][]byte, len(sources)), make([]int, len(sources))
	for i, source := range sources {
		bitmaps[i], offsets[i] = BufferBytes(source, buffer), source.Offset()
	}
	size := (selection.Rows + 7) / 8
	out := make([]byte, size+8)
	var pending uint64 // the bits of the byte that is not yet full
	at := 0
	for _, span := range selection.Spans {
		bits, from := bitmaps[span.Source], offsets[span.Source]+int(span.Start)
		for left := int(span.Len); left > 0; left, from = left-atOnce, from+atOnce {
			count := min(left, atOnce)
			pending |= bitsAt(bits, from) & (1<<count - 1) << (at & 7)
			binary.LittleEndian.PutUint64(out[at>>3:], pending)
			pending, at = pending>>((at&7+count)&^7), at+count
		}
	}
	return out[:size]
}

func bitsAt(bitmap []byte, from int) uint64 {
	if from>>3+8 <= len(bitmap) {
		return binary.LittleEndian.Uint64(bitmap[from>>3:]) >> (from & 7)
	}
	if len(bitmap) == 0 {
		return math.MaxUint64
	}
	var last [8]byte
	copy(last[:], bitmap[from>>3:])
	return binary.LittleEndian.Uint64(last[:]) >> (from & 7)
}

func (a *Arena) gatherFixed(sources []arrow.ArrayData, selection Selection, width int) []byte {
	values := make([][]byte, len(sources))
	for i, source := range sources {
		if source.Len() > 0 {
			values[i] = BufferBytes(source, 1)[source.Offset()*width:]
		}
	}
	out := a.Bytes(selection.Rows * width)
	at := 0
	for _, span := range selection.Spans {
		from := values[span.Source][int(span.Start)*width:]
		// Scattered rows are the usual case, and a fixed-size move beats a call to copy.
		switch size := int(span.Len) * width; size {
		case 4:
			*(*[4]byte)(out[at:]) = [4]byte(from)
		case 8:
			*(*[8]byte)(out[at:]) = [8]byte(from)
		case 16:
			*(*[16]byte)(out[at:]) = [16]byte(from)
		default:
			copy(out[at:at+size], from)
		}
		at += int(span.Len) * width
	}
	return out
}

func (a *Arena) gatherBinary(sources []arrow.ArrayData, selection Selection) (offsets, values []byte, err error) {
	var scratch Arena
	defer scratch.Release()
	runs := arrow.GetData[int32](scratch.Bytes(8 * len(selection.Spans)))
	offsets, size, err := a.gatherOffsets(sources, selection, runs)
	if err != nil {
		return nil, nil, err
	}
	data := make([][]byte, len(sources))
	for i, source := range sources {
		data[i] = BufferBytes(source, 2)
	}
	values = a.Bytes(size)
	to := values
	for i, span := range selection.Spans {
		from, count := data[span.Source][runs[2*i]:], int(runs[2*i+1])
		if count <= ShortValue && len(from) >= ShortValue && len(to) >= ShortValue {
			MoveShort((*[ShortValue]byte)(to), (*[ShortValue]byte)(from))
		} else {
			copy(to, from[:count])
		}
		to = to[count:]
	}
	return offsets, values, nil
}

// gatherLists returns the offsets of the selected rows and the selection of their elements.
func (a *Arena) gatherLists(sources []arrow.ArrayData, selection Selection) ([]byte, Selection, error) {
	runs := make([]int32, 2*len(selection.Spans))
	offsets, _, err := a.gatherOffsets(sources, selection, runs)
	elements := Selection{Spans: make([]Span, 0, len(selection.Spans))}
	for i, span := range selection.Spans {
		elements.AddRun(int(span.Source), int(runs[2*i]), int(runs[2*i+1]))
	}
	return offsets, elements, err
}

// gatherOffsets returns the offsets of the selected rows and the count of their
// elements. For each span it puts in runs where its elements start, and how many they are.
func (a *Arena) gatherOffsets(sources []arrow.ArrayData, selection Selection, runs []int32) (offsets []byte, elements int, err error) {
	stored := make([][]int32, len(sources))
	for i, source := range sources {
		if source.Len() > 0 {
			stored[i] = arrow.GetData[int32](BufferBytes(source, 1))[source.Offset():]
		}
	}
	offsets = a.Bytes(4 * (selection.Rows + 1))
	clear(offsets[:4])
	out := arrow.GetData[int32](offsets)[1:]
	for i, span := range selection.Spans {
		bounds := stored[span.Source][span.Start : span.Start+span.Len+1]
		shift, count := int32(elements)-bounds[0], bounds[span.Len]-bounds[0]
		for row, end := range bounds[1:] {
			out[row] = end + shift
		}
		runs[2*i], runs[2*i+1], out = bounds[0], count, out[span.Len:]
		if elements += int(count); elements > math.MaxInt32 {
			return nil, 0, ErrTooLarge
		}
	}
	return offsets, elements, nil
}
