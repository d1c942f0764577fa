package chunk

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

// hybrid decodes Parquet's mix of runs and bit packing a piece at a time, so
// that a long run costs nothing and a false length allocates nothing.
type hybrid struct {
	src   []byte
	width int

	run      int // repeats of value that are still to come
	value    int32
	packed   int // values still packed at the start of src
	unpacked []int32
	buffer   [512]int32
}

// reset starts on src, which has padding behind it.
func (h *hybrid) reset(src []byte, width int) {
	h.src, h.width, h.run, h.packed, h.unpacked = src, width, 0, 0, nil
}

// next returns from 1 to limit values: as a list, or if that is nil as repeats of h.value.
func (h *hybrid) next(limit int) (list []int32, n int, err error) {
	for {
		switch {
		case h.run > 0:
			n = min(limit, h.run)
			h.run -= n
			return nil, n, nil
		case len(h.unpacked) > 0:
			n = min(limit, len(h.unpacked))
			list, h.unpacked = h.unpacked[:n], h.unpacked[n:]
			return list, n, nil
		case h.packed > 0:
			n = min(h.packed, len(h.buffer))
			h.unpacked = h.buffer[:n]
			bitpack.Unpack(h.unpacked, h.src, uint(h.width))
			h.packed, h.src = h.packed-n, h.src[(n*h.width+7)/8:]
		default:
			if err := h.readHeader(); err != nil {
				return nil, 0, err
			}
		}
	}
}

func (h *hybrid) readHeader() error {
	header, size := binary.Uvarint(h.src)
	if size <= 0 || header > math.MaxUint32 {
		return errShortPage
	}
	h.src = h.src[size:]
	count := int(header >> 1)
	switch size = (h.width + 7) / 8; {
	case header&1 == 1 && h.width == 0:
		h.run, h.value = count*8, 0
	case header&1 == 1:
		// Some writers leave out the padding of the last group.
		h.packed = min(count*8, len(h.src)*8/h.width)
	case size > len(h.src):
		return errShortPage
	default:
		var value [4]byte
		copy(value[:], h.src[:size])
		h.run, h.value, h.src = count, int32(binary.LittleEndian.Uint32(value[:])), h.src[size:]
	}
	return nil
}

// skip passes over n values if they are one run of the given value.
func (h *hybrid) skip(n int, value uint8) bool {
	if h.run == 0 && h.packed == 0 && len(h.unpacked) == 0 && h.readHeader() != nil {
		h.src = nil
	}
	if h.run < n || h.value != int32(value) {
		return false
	}
	h.run -= n
	return true
}

// appendBytes appends n values, none of which may exceed limit.
func (h *hybrid) appendBytes(dst []uint8, n int, limit uint8) ([]uint8, error) {
	dst, out := extend(dst, n)
	for len(out) > 0 {
		list, count, err := h.next(len(out))
		if err != nil {
			return nil, err
		}
		var highest uint32
		if list == nil {
			highest = uint32(h.value)
			appendRun(out[:0], uint8(h.value), count)
		}
		for i, value := range list {
			out[i], highest = uint8(value), max(highest, uint32(value))
		}
		if highest > uint32(limit) {
			return nil, corrupt("a page holds level %d, and the highest is %d", highest, limit)
		}
		out = out[count:]
	}
	return dst, nil
}

func levelWidth(highest uint8) int { return bits.Len8(highest) }

// appendHybrid encodes values of the given bit width.
func appendHybrid[T uint8 | int32](dst []byte, values []T, width int) []byte {
	const minRun = 24
	start := 0
	// Bits are packed in groups of eight, so a run can begin only between groups.
	for at := 0; at < len(values); {
		end := at + 1
		for end < len(values) && values[end] == values[at] {
			end++
		}
		if end-at < minRun {
			at += 8
			continue
		}
		dst = appendPacked(dst, values[start:at], width)
		dst = appendHybridRun(dst, uint32(values[at]), end-at, width)
		start, at = end, end
	}
	return appendPacked(dst, values[start:], width)
}

func appendHybridRun(dst []byte, value uint32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
}

func appendPacked[T uint8 | int32](dst []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	end := len(dst) + groups*width
	dst = appendBits(dst, values, width)
	return appendRun(dst, 0, end-len(dst))
}

// appendBits packs values from the lowest bit up.
func appendBits[T uint8 | int32](dst []byte, values []T, width int) []byte {
	var word uint64
	filled := 0
	for _, value := range values {
		word |= uint64(value) << (filled & 63)
		if filled += width; filled >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
			word, filled = word>>32, filled-32
		}
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(word))[:len(dst)+(filled+7)/8]
}
