package codec

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// The parts of RFC 8878 that a frame without matches needs.
const (
	zstdMagic = 0xFD2FB528
	// singleSegment is the descriptor of a frame that states its size in four bytes.
	singleSegment   = 0b10_1_00000
	rawBlock        = 0
	compressedBlock = 2
	// fourStreams marks literals that bring a Huffman table and have 18-bit sizes.
	fourStreams = 0b11_10
	blockSize   = 64 << 10
	// minHuffmanBlock is the size below which a block is stored as it is.
	minHuffmanBlock = 1 << 10
)

var huffmanScratch = sync.Pool{New: func() any {
	// A block that would shrink by less than a sixteenth is not worth decoding.
	return &huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 4}
}}

// appendHuffmanFrame appends a zstd frame whose blocks hold only literals.
// Package zstd has no level that leaves out the search for matches.
func appendHuffmanFrame(dst, page []byte) []byte {
	dst = append(binary.LittleEndian.AppendUint32(dst, zstdMagic), singleSegment)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(page)))
	for len(page) > blockSize {
		dst, page = appendBlock(dst, page[:blockSize], 0), page[blockSize:]
	}
	return appendBlock(dst, page, 1)
}

func appendBlock(dst, block []byte, last uint64) []byte {
	if len(block) >= minHuffmanBlock {
		scratch := huffmanScratch.Get().(*huff0.Scratch)
		defer huffmanScratch.Put(scratch)
		// Its errors say that the block does not suit Huffman coding.
		if coded, _, err := huff0.Compress4X(block, scratch); err == nil {
			const literalsHeader, noSequences = 5, 0
			dst = appendUint(dst, last|compressedBlock<<1|uint64(literalsHeader+len(coded)+1)<<3, 3)
			dst = appendUint(dst, fourStreams|uint64(len(block))<<4|uint64(len(coded))<<22, literalsHeader)
			return append(append(dst, coded...), noSequences)
		}
	}
	return append(appendUint(dst, last|rawBlock<<1|uint64(len(block))<<3, 3), block...)
}

func appendUint(dst []byte, value uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, value)[:len(dst)+size]
}
