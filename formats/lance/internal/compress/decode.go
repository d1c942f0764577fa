package compress

import (
	"encoding/binary"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Chunk decodes count values from the buffers of a mini-block chunk. The result may share their memory.
func (c *Codec) Chunk(buffers [][]byte, count int, limit *budget.Budget) (values.Values, error) {
	if len(buffers) != c.buffers() {
		return values.Values{}, wire.Corrupt("a chunk has %d buffers, not %d", len(buffers), c.buffers())
	}
	return c.decode(buffers, count, false, limit)
}

// Block decodes count levels or dictionary entries, which are stored in one
// buffer whatever their encoding. The result may share its memory.
func (c *Codec) Block(data []byte, count int, limit *budget.Budget) (values.Values, error) {
	return c.decode([][]byte{data}, count, true, limit)
}

func (c *Codec) buffers() int {
	switch {
	case c.inner != nil:
		return c.inner.buffers()
	case c.arm == armRunLength || c.validity:
		return 2
	default:
		return 1
	}
}

func (c *Codec) decode(buffers [][]byte, count int, block bool, limit *budget.Budget) (v values.Values, err error) {
	v = values.Values{Len: count, Width: values.BitmapSize(c.Bits)}
	if err := limit.Allow(count * v.Width); err != nil {
		return v, err
	}
	data := buffers[0]
	switch c.arm {
	case armGeneral:
		if data, err = c.scheme.Decompress(data, limit); err != nil {
			return v, err
		}
		return c.inner.decode(append([][]byte{data}, buffers[1:]...), count, block, limit)
	case armFSST:
		if v, err = c.inner.decode(buffers, count, block, limit); err != nil {
			return v, err
		}
		return c.symbols.Expand(v, limit)
	case armVariable:
		v.Offsets, v.Data, err = variable(data, c.partBits/8, count, block)
	case armFixedSizeList:
		v.Data, v.Gaps, err = c.fixedSizeList(buffers, count)
	case armInlinePacking:
		v.Data, err = inlineBitpacked(data, c.Bits, count)
	case armOutOfLinePacking:
		v.Data, err = outOfLineBitpacked(data, c.Bits, c.partBits, count)
	case armRunLength:
		v.Data, err = runLength(buffers, v.Width, c.partBits/8, count)
	case armByteStreamSplit:
		v.Data, err = byteStreamSplit(data, v.Width, count)
	default:
		v.Data, err = flat(data, c.Bits, count)
	}
	return v, err
}

func flat(data []byte, bits, count int) ([]byte, error) {
	size := values.BitmapSize(count * bits)
	if len(data) < size {
		return nil, wire.Corrupt("%d bytes cannot hold %d values of %d bits", len(data), count, bits)
	}
	if bits > 1 {
		return data[:size], nil
	}
	flags := make([]byte, count)
	values.UnpackBits(flags, data, 0)
	return flags, nil
}

// variable reads count+1 offsets. In a chunk they count from the start of the
// buffer; a block has a header that says where the bytes start.
func variable(data []byte, width, count int, block bool) (offsets []int32, content []byte, err error) {
	stored, content := data, data
	if block {
		if len(data) < 2*width || values.Uint(data, width) != uint64(8*width) || values.Uint(data[width:], width) > uint64(len(data)) {
			return nil, nil, wire.Corrupt("a block of variable-width values has a malformed header")
		}
		stored, content = data[2*width:], data[values.Uint(data[width:], width):]
	}
	if count == 0 {
		return []int32{0}, nil, nil
	}
	if len(stored) < (count+1)*width {
		return nil, nil, wire.Corrupt("%d bytes cannot hold the offsets of %d values", len(stored), count)
	}
	offsets = make([]int32, count+1)
	var previous uint64
	for i := range offsets {
		offset := values.Uint(stored[i*width:], width)
		if offset < previous || offset > uint64(len(content)) {
			return nil, nil, wire.Corrupt("the offsets of variable-width values are out of order")
		}
		offsets[i], previous = int32(offset), offset
	}
	return offsets, content, nil
}

func (c *Codec) fixedSizeList(buffers [][]byte, count int) (data []byte, gaps []bool, err error) {
	if data, err = flat(buffers[len(buffers)-1], c.Bits, count); err != nil || !c.validity {
		return data, nil, err
	}
	if len(buffers) < 2 || len(buffers[0]) < values.BitmapSize(count*c.dimension) {
		return nil, nil, wire.Corrupt("the validity of a fixed-size list is cut short")
	}
	return data, values.GapsOf(buffers[0], 0, count, c.dimension), nil
}

// runLength takes the values and the lengths of the runs as two buffers, or as
// one that starts with the size of the values.
func runLength(buffers [][]byte, width, lengthWidth, count int) ([]byte, error) {
	runs, lengths := buffers[0], buffers[len(buffers)-1]
	if len(buffers) == 1 {
		if len(runs) < 8 || binary.LittleEndian.Uint64(runs) > uint64(len(runs)-8) {
			return nil, wire.Corrupt("a run-length block is cut short")
		}
		end := 8 + binary.LittleEndian.Uint64(runs)
		runs, lengths = runs[8:end], runs[end:]
	}
	runCount, total := min(len(runs)/width, len(lengths)/lengthWidth), 0
	for i := 0; i < runCount && total <= count; i++ {
		total += int(min(values.Uint(lengths[i*lengthWidth:], lengthWidth), wire.MaxCount))
	}
	if total != count {
		return nil, wire.Corrupt("runs do not add up to %d values", count)
	}
	out := make([]byte, count*width)
	rest := out
	for i := range runCount {
		run := rest[:int(values.Uint(lengths[i*lengthWidth:], lengthWidth))*width]
		for filled := copy(run, runs[i*width:][:width]); filled < len(run); {
			filled += copy(run[filled:], run[:filled])
		}
		rest = rest[len(run):]
	}
	return out, nil
}

func byteStreamSplit(data []byte, width, count int) ([]byte, error) {
	if len(data) != count*width {
		return nil, wire.Corrupt("%d bytes are not %d split values of %d bytes", len(data), count, width)
	}
	out := make([]byte, len(data))
	for stream := range width {
		for i, b := range data[stream*count:][:count] {
			out[i*width+stream] = b
		}
	}
	return out, nil
}
