package v21

import (
	"encoding/binary"
	"math/bits"

	"github.com/parkalake/parka/formats/lance/internal/compress"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// dictionary holds the distinct values of a run, in block form, and an index for each slot.
type dictionary struct {
	block   []byte
	entries int
	indices values.Values
}

// dictionaryOf returns nil if the values are better off without one.
func dictionaryOf(v values.Values) *dictionary {
	entries, indices, ok := values.Dictionary(v)
	if !ok {
		return nil
	}
	block := values.AppendUint(nil, 8*lengthWidth, lengthWidth)
	block = values.AppendUint(block, (2+len(entries.Offsets))*lengthWidth, lengthWidth)
	return &dictionary{block: appendVariable(block, entries, 0), entries: entries.Len, indices: indices}
}

// appendVariable appends offsets that start at first, then the bytes.
func appendVariable(data []byte, v values.Values, first int) []byte {
	for _, offset := range v.Offsets {
		data = binary.LittleEndian.AppendUint32(data, uint32(first)+uint32(offset-v.Offsets[0]))
	}
	return append(data, v.Bytes()...)
}

// miniBlock writes a page of as many leading rows as it can hold, and returns the number of their entries.
func (w *leafWriter) miniBlock(r run, d *dictionary) int {
	c := &chunker{run: r, bits: w.node.Bits, maxBytes: maxSmallChunkBytes}
	if d != nil {
		// The run is what is left of the values that the dictionary was made from.
		c.bits, c.values = 8, d.indices.Slice(d.indices.Len-r.values.Len, d.indices.Len)
	}
	sizeWidth := 2
	if w.out.Version >= container.V22 {
		sizeWidth, c.maxBytes = 4, maxLargeChunkBytes
	}
	ends := c.plan()
	if len(ends) == 0 {
		return 0
	}
	last := ends[len(ends)-1]
	page, _ := c.cut(last.entry)
	var words []byte
	data, from := values.Grow(w.scratch[:0], page.values.Size()+page.levels.size()+4*chunkAlignment*(len(ends)+1)), place{}
	for _, to := range ends {
		start := len(data)
		data = c.appendChunk(data, from, to, sizeWidth)
		word := ((len(data)-start)/chunkAlignment - 1) << 4
		if to != last {
			word |= bits.TrailingZeros(uint(to.slot - from.slot))
		}
		words, from = values.AppendUint(words, word, sizeWidth), to
	}
	w.scratch = data
	buffers := [][]byte{words, data}
	if d != nil {
		buffers = append(buffers, d.block)
	}
	if r.layers.lists > 0 {
		buffers = append(buffers, repetitionIndex(page.levels, ends))
	}
	w.page(page.levels.rows(), w.miniBlockLayout(page, d), buffers...)
	return last.entry
}

func (w *leafWriter) miniBlockLayout(page run, d *dictionary) wire.Built {
	layout := wire.New()
	if page.layers.lists > 0 {
		layout = layout.Bytes(1, compress.Flat(levelBits))
	}
	if page.layers.maxDefinition() > 0 {
		layout = layout.Bytes(2, compress.Flat(levelBits))
	}
	if d == nil {
		layout = layout.Bytes(3, w.valueEncoding())
	} else {
		layout = layout.Bytes(3, compress.Flat(8)).Bytes(4, compress.Variable()).Int(5, d.entries)
	}
	layout = layout.Uints(6, page.layers.kinds).Int(7, 1).Int(8, min(page.layers.lists, 1)).Int(9, page.values.Len)
	return wire.Arm(armMiniBlock, layout.Bool(10, w.out.Version >= container.V22))
}

func (c *chunker) appendChunk(data []byte, from, to place, sizeWidth int) []byte {
	l, v := c.levels.slice(from.entry, to.entry), c.values.Slice(from.slot, to.slot)
	if c.bits == 1 {
		v.Data = values.PackBits(v.Data)
	}
	size := v.Size()
	if v.Width == 0 {
		// Lance 4 aborts on fewer than 8 bytes, which is what a chunk without slots would have.
		size = max(padded(size, lengthWidth), chunkAlignment)
	}
	data = values.AppendUint(data, l.len*min(c.streams(), 1), 2)
	for range c.streams() {
		data = values.AppendUint(data, 2*l.len, 2)
	}
	data = align(values.AppendUint(data, size, sizeWidth))
	if c.layers.lists > 0 {
		for _, repeat := range l.repeats {
			data = append(data, uint8(c.layers.lists)-repeat, 0)
		}
		data = align(data)
	}
	if c.layers.maxDefinition() > 0 {
		definitions := c.layers.definitions()
		for entry := range l.len {
			data = append(data, definitions[l.stop(entry)], 0)
		}
		data = align(data)
	}
	if v.Width == 0 {
		return align(appendVariable(data, v, lengthWidth*len(v.Offsets)))
	}
	return align(append(data, v.Data...))
}

func align(data []byte) []byte {
	return append(data, make([]byte, padded(len(data), chunkAlignment)-len(data))...)
}

// repetitionIndex has, for each chunk, the rows that end in it and the entries of a row that does not.
func repetitionIndex(l levels, ends []place) []byte {
	var index []byte
	from := 0
	for _, to := range ends {
		inside := l.slice(from+1, to.entry)
		ended, unfinished := inside.rows(), 0
		if to.entry == l.len || l.repeats[to.entry] == 0 {
			ended++
		} else {
			chunk := l.slice(from, to.entry)
			unfinished = chunk.len - chunk.rowAround(chunk.len-1)
		}
		index, from = values.AppendUint(values.AppendUint(index, ended, 8), unfinished, 8), to.entry
	}
	return index
}
