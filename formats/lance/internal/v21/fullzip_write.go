package v21

import (
	"math"
	"math/bits"

	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// lengthWidth is the bytes in the length of a zipped value, and in an offset in a chunk.
const lengthWidth = 4

func (w *leafWriter) fullZip(r run) {
	repetitionBits, definitionBits := bits.Len(uint(r.layers.lists)), bits.Len(uint(r.layers.maxDefinition()))
	layout := wire.New().Int(1, repetitionBits).Int(2, definitionBits)
	if r.values.Width > 0 {
		layout = layout.Int(3, 8*r.values.Width)
	} else {
		layout = layout.Int(4, 8*lengthWidth)
	}
	layout = layout.Int(5, r.levels.len).Int(6, r.values.Len).Bytes(7, w.valueEncoding()).Uints(8, r.layers.kinds)

	buffers := [][]byte{r.values.Data}
	if control := controlWidth(repetitionBits + definitionBits); control > 0 || r.values.Width == 0 {
		buffers = w.zip(r, control, definitionBits)
	}
	w.page(r.levels.rows(), wire.Arm(armFullZip, layout), buffers...)
}

// zip returns the entries and, unless all rows are of one size, the offset of each row.
func (w *leafWriter) zip(r run, control, definitionBits int) [][]byte {
	most := r.levels.len*control + r.values.Size()
	indexed, indexWidth := r.values.Width == 0 || r.layers.lists > 0, 4
	if uint64(most) > math.MaxUint32 {
		indexWidth = 8
	}
	var index []byte
	data, definitions, slot := values.Grow(w.scratch[:0], most+8), r.layers.definitions(), 0
	for entry := range r.levels.len {
		repeat, stop := r.levels.repeat(entry), r.levels.stop(entry)
		if indexed && repeat == 0 {
			index = values.AppendUint(values.Grow(index, 8), len(data), indexWidth)
		}
		data = values.AppendUint(data, (r.layers.lists-int(repeat))<<definitionBits|int(definitions[stop]), control)
		if stop < r.layers.slotStop {
			continue
		}
		value := r.values.At(slot)
		if slot++; r.values.Width == 0 && stop == present {
			data = values.AppendUint(data, len(value), lengthWidth)
		}
		data = append(data, value...)
	}
	if w.scratch = data; !indexed {
		return [][]byte{data}
	}
	return [][]byte{data, values.AppendUint(index, len(data), indexWidth)}
}
