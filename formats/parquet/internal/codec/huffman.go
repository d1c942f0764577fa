package codec

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// The parts of RFC 8878 that a frame without a search for matches needs.
const (
	zstdMagic = 0xFD2FB528
	// singleSegment is the descriptor of a frame that states its size in four bytes.
	singleSegment   = 0b10_1_00000
	blockHeader     = 3
	rawBlock        = 0
	compressedBlock = 2
	// rawLiterals have a size of 20 bits. Those in fourStreams bring a Huffman table and have two of 18.
	rawLiterals, fourStreams = 0b11_00, 0b11_10
	noSequences              = 0
	blockSize                = 64 << 10
	// minHuffmanBlock is the size below which a block is stored as it is.
	minHuffmanBlock = 1 << 10
)

// coder is the scratch memory for one block.
type coder struct {
	huffman  huff0.Scratch
	literals []byte
}

var coders = sync.Pool{New: func() any {
	// A block that would shrink by less than a sixteenth is not worth decoding.
	return &coder{huffman: huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 4}}
}}

// appendHuffmanFrame appends a zstd frame whose blocks hold only literals.
// Package zstd has no level that leaves out the search for matches.
func appendHuffmanFrame(dst, page []byte) []byte {
	return appendLiteralBlocks(appendFrameHeader(dst, len(page)), page, 1)
}

func appendFrameHeader(dst []byte, size int) []byte {
	return binary.LittleEndian.AppendUint32(append(binary.LittleEndian.AppendUint32(dst, zstdMagic), singleSegment), uint32(size))
}

// appendLiteralBlocks ends the frame if last is 1.
func appendLiteralBlocks(dst, data []byte, last uint64) []byte {
	c := coders.Get().(*coder)
	defer coders.Put(c)
	for len(data) > blockSize {
		dst, data = c.appendBlock(dst, data[:blockSize], 0), data[blockSize:]
	}
	return c.appendBlock(dst, data, last)
}

func (c *coder) appendBlock(dst, block []byte, last uint64) []byte {
	if coded, shrunk := c.appendCoded(append(dst, 0, 0, 0), block); shrunk {
		return closeBlock(append(coded, noSequences), len(dst), last)
	}
	return append(appendUint(dst, last|rawBlock<<1|uint64(len(block))<<3, blockHeader), block...)
}

func (c *coder) appendLiterals(dst, literals []byte) []byte {
	if coded, shrunk := c.appendCoded(dst, literals); shrunk {
		return coded
	}
	return append(appendUint(dst, rawLiterals|uint64(len(literals))<<4, 3), literals...)
}

func (c *coder) appendCoded(dst, literals []byte) (_ []byte, shrunk bool) {
	if len(literals) < minHuffmanBlock {
		return nil, false
	}
	coded, _, err := huff0.Compress4X(literals, &c.huffman)
	if err != nil { // the literals do not suit Huffman coding
		return nil, false
	}
	return append(appendUint(dst, fourStreams|uint64(len(literals))<<4|uint64(len(coded))<<22, 5), coded...), true
}

// closeBlock fills in the header of the compressed block that begins at start.
func closeBlock(dst []byte, start int, last uint64) []byte {
	header := last | compressedBlock<<1 | uint64(len(dst)-start-blockHeader)<<3
	dst[start], dst[start+1], dst[start+2] = byte(header), byte(header>>8), byte(header>>16)
	return dst
}

func appendUint(dst []byte, value uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, value)[:len(dst)+size]
}
