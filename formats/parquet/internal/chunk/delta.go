package chunk

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// maxDeltaBlock is far above the 128 to 2048 values that writers put in a block.
const maxDeltaBlock = 1 << 16

// decodeDeltas reads at most limit DELTA_BINARY_PACKED integers into the memory
// of dst, and returns the bytes after them. src has padding behind it.
func decodeDeltas(dst []int64, src []byte, limit int) (values []int64, rest []byte, err error) {
	var header [4]uint64
	for i := range header {
		var size int
		if header[i], size = binary.Uvarint(src); size <= 0 {
			return nil, nil, errShortPage
		}
		src = src[size:]
	}
	block, parts, total, first := header[0], header[1], header[2], header[3]
	if block == 0 || block > maxDeltaBlock || parts == 0 || parts > block || block%(parts*8) != 0 || total > uint64(limit) {
		return nil, nil, corrupt("a delta page claims %d values in blocks of %d with %d parts", total, block, parts)
	}
	values = append(dst[:0], int64(first>>1)^-int64(first&1))
	for len(values) < int(total) {
		if values, src, err = decodeDeltaBlock(values, src, int(parts), int(block/parts), int(total)); err != nil {
			return nil, nil, err
		}
	}
	return values[:total], src, nil
}

func decodeDeltaBlock(values []int64, src []byte, parts, perPart, total int) ([]int64, []byte, error) {
	least, size := binary.Varint(src)
	if size <= 0 || len(src)-size < parts {
		return nil, nil, errShortPage
	}
	widths, src := src[size:size+parts], src[size+parts:]
	for _, width := range widths {
		count := min(perPart, total-len(values))
		if count == 0 {
			break
		}
		if width > 64 || (count*int(width)+7)/8 > len(src) {
			return nil, nil, errShortPage
		}
		last := values[len(values)-1]
		var deltas []int64
		if values, deltas = extend(values, count); width == 0 {
			clear(deltas)
		} else {
			bitpack.Unpack(deltas, src, uint(width))
		}
		for i, delta := range deltas {
			last += least + delta
			deltas[i] = last
		}
		src = src[min(len(src), perPart*int(width)/8):]
	}
	return values, src, nil
}
