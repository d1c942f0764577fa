package compress

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// blockValues is the number of values that FastLanes packs together.
const blockValues = 1024

// laneOrder is the order in which FastLanes visits groups of 16 values.
var laneOrder = [8]int{0, 4, 2, 6, 1, 5, 3, 7}

// inlineBitpacked decodes one block that starts with a word holding its packed width.
func inlineBitpacked(data []byte, bits, count int) ([]byte, error) {
	width := bits / 8
	if count == 0 {
		return nil, nil
	}
	if len(data) < width || count > blockValues {
		return nil, wire.Corrupt("a bit-packed block of %d bytes cannot hold %d values", len(data), count)
	}
	packed := values.Uint(data, width)
	if packed > uint64(bits) || len(data)-width < int(packed)*blockValues/8 {
		return nil, wire.Corrupt("a bit-packed block of %d bytes cannot hold values of %d bits", len(data), packed)
	}
	out := make([]byte, blockValues*width)
	unpackBlock(out, data[width:], bits, int(packed))
	return out[:count*width], nil
}

// outOfLineBitpacked decodes blocks of one packed width. The values after the
// last whole block are either raw or a padded block; only their size tells which.
func outOfLineBitpacked(data []byte, bits, packed, count int) ([]byte, error) {
	width, blockSize := bits/8, packed*blockValues/8
	blocks, rest := count/blockValues, count%blockValues
	rawTail := len(data) == blocks*blockSize+rest*width
	if !rawTail && rest > 0 {
		blocks++
	}
	if len(data) < blocks*blockSize {
		return nil, wire.Corrupt("%d bit-packed bytes cannot hold %d values", len(data), count)
	}
	out := make([]byte, max(count, blocks*blockValues)*width)
	for i := range blocks {
		unpackBlock(out[i*blockValues*width:], data[i*blockSize:], bits, packed)
	}
	if rawTail {
		copy(out[blocks*blockValues*width:], data[blocks*blockSize:])
	}
	return out[:count*width], nil
}

// unpackBlock writes 1024 values of the given bits over zeros.
func unpackBlock(out, block []byte, bits, packed int) {
	if packed == 0 {
		return
	}
	switch bits {
	case 8:
		unpackLanes(out, block, bits, packed)
	case 16:
		unpackLanes(arrow.GetData[uint16](out), arrow.GetData[uint16](block), bits, packed)
	case 32:
		unpackLanes(arrow.GetData[uint32](out), arrow.GetData[uint32](block), bits, packed)
	default:
		unpackLanes(arrow.GetData[uint64](out), arrow.GetData[uint64](block), bits, packed)
	}
}

// unpackLanes takes the same field of every lane at once: those are neighbours in both slices.
func unpackLanes[T uint8 | uint16 | uint32 | uint64](out, words []T, bits, packed int) {
	lanes, mask := blockValues/bits, ^T(0)>>(bits-packed)
	for field := range bits {
		word, shift := field*packed/bits, field*packed%bits
		into := out[laneOrder[field/8]*16+field%8*128:][:lanes]
		low := words[word*lanes:][:lanes]
		if shift+packed <= bits {
			for lane := range into {
				into[lane] = low[lane] >> shift & mask
			}
			continue
		}
		high := words[(word+1)*lanes:][:lanes]
		for lane := range into {
			into[lane] = (low[lane]>>shift | high[lane]<<(bits-shift)) & mask
		}
	}
}
