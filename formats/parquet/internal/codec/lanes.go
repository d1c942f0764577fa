package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Records says that a page holds values of one size, from Start to its end.
// The zero value says nothing.
type Records struct{ Start, Size int }

// The limits within which zstd's codes for a sequence need no further bits.
const (
	mostLiterals           = 15
	leastMatch, mostMatch  = 3, 34
	mostSequences          = 0x7F00 - 1
	mostRecord             = mostLiterals + mostMatch
	lastOffset, offsetBias = 1, 3
	// allAlike gives every sequence of a block the same three codes.
	allAlike = 0b01_01_01_00
)

// lanes is the stretch of a record outside which all of a page's records are
// equal: the low bytes of numbers, or the counter at the end of a text.
type lanes struct {
	Records
	from, to int
}

func findLanes(page []byte, r Records) (l lanes, found bool) {
	if r.Size <= leastMatch || r.Size > mostRecord || len(page) < trialPage || (len(page)-r.Start)%r.Size != 0 || len(page)-r.Start < 8*r.Size {
		return l, false
	}
	l = lanes{Records: r, from: r.Size}
	for word := 0; word < r.Size; word += 8 {
		if differing := differences(page[r.Start+word:], r.Size) & (1<<(8*min(8, r.Size-word)) - 1); differing != 0 {
			l.from, l.to = min(l.from, word+bits.TrailingZeros64(differing)/8), word+(bits.Len64(differing)+7)/8
		}
	}
	width := l.to - l.from
	return l, width > 0 && width <= mostLiterals && r.Size-width >= leastMatch && r.Size-width <= mostMatch
}

// differences returns the bits in which the words at every stride differ from the first.
func differences(data []byte, stride int) (differing uint64) {
	first, at := binary.LittleEndian.Uint64(data), 0
	for ; at+8 <= len(data); at += stride {
		differing |= binary.LittleEndian.Uint64(data[at:]) ^ first
	}
	for ; at < len(data); at += stride {
		var last [8]byte
		copy(last[:], data[at:])
		differing |= binary.LittleEndian.Uint64(last[:]) ^ first
	}
	return differing
}

// appendFrame appends a zstd frame in which each record is its lanes as literals
// and a match with the record before. That needs no search, and its sequences take no room.
func (l lanes) appendFrame(dst, page []byte) []byte {
	at := l.Start + l.Size + l.from
	dst = appendLiteralBlocks(appendFrameHeader(dst, len(page)), page[:at], 0)
	// The first sequence names the offset, which all the others repeat.
	offset, count := l.Size+offsetBias, 1
	for count > 0 {
		dst = l.appendBlock(dst, page[at:], count, offset)
		at += count * l.Size
		offset, count = lastOffset, min((len(page)-at)/l.Size, 2*blockSize/l.Size, mostSequences)
	}
	return appendLiteralBlocks(dst, page[at:], 1)
}

func (l lanes) appendBlock(dst, records []byte, count, offset int) []byte {
	c := coders.Get().(*coder)
	defer coders.Put(c)
	width := l.to - l.from
	literals := slices.Grow(c.literals[:0], count*width+16)[:count*width+16]
	for i := range count {
		if from := records[i*l.Size:]; len(from) >= 16 {
			*(*[16]byte)(literals[i*width:]) = [16]byte(from)
		} else {
			copy(literals[i*width:], from)
		}
	}
	c.literals = literals
	start := len(dst)
	dst = c.appendLiterals(append(dst, 0, 0, 0), literals[:count*width])
	if count < 0x80 {
		dst = append(dst, byte(count))
	} else {
		dst = append(dst, 0x80|byte(count>>8), byte(count))
	}
	// The bit that ends the stream of the offset's further bits is its own highest.
	dst = append(dst, allAlike, byte(width), byte(bits.Len(uint(offset))-1), byte(l.Size-width-leastMatch), byte(offset))
	return closeBlock(dst, start, 0)
}
