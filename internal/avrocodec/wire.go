package avrocodec

import (
	"encoding/binary"
	"math/bits"

	"github.com/parkalake/parka/internal/columns"
)

// bad is the position that the readers here return for bytes that break the format.
const bad = -1

// Long reads an Avro int or long at b[p:], and returns the position after it. That
// is negative if the number is malformed or p was negative.
func Long(b []byte, p int) (value int64, next int) {
	var n uint64
	for shift := uint(0); uint(p) < uint(len(b)); shift += 7 {
		c := b[p]
		if p++; shift == 63 && c > 1 {
			break
		}
		if n |= uint64(c&0x7f) << (shift & 63); c < 0x80 {
			return int64(n>>1) ^ -int64(n&1), p
		}
	}
	return 0, bad
}

// Span reads the length of Avro bytes or a string at b[p:], and returns where the
// content lies. The end is negative if that is not within b.
func Span(b []byte, p int) (start, end int) {
	length, start := Long(b, p)
	if start < 0 || uint64(length) > uint64(len(b)-start) {
		return bad, bad
	}
	return start, start + int(length)
}

// BlockCount reads how many items the next block of an array or map holds, of at
// least a byte each. The last block holds none.
func BlockCount(b []byte, p int) (count, next int) {
	n, p := Long(b, p)
	if n < 0 {
		n = -n
		p, _ = Span(b, p)
	}
	if p < 0 || uint64(n) > uint64(len(b)-p) {
		return 0, bad
	}
	return int(n), p
}

// AppendLong appends an Avro int or long.
func AppendLong(dst []byte, value int64) []byte {
	n := uint64(value<<1) ^ uint64(value>>63)
	for ; n >= 0x80; n >>= 7 {
		dst = append(dst, byte(n)|0x80)
	}
	return append(dst, byte(n))
}

// putArrowDecimal turns big-endian two's complement into Arrow's 16 bytes.
func putArrowDecimal(dst, stored []byte) (ok bool) {
	low, high, ok := columns.BigEndian128(stored)
	binary.LittleEndian.PutUint64(dst, low)
	binary.LittleEndian.PutUint64(dst[8:], high)
	return ok && len(stored) > 0
}

// appendAvroDecimal is the reverse. Size 0 asks for the fewest bytes, after their length.
func appendAvroDecimal(dst, value []byte, size int) (_ []byte, ok bool) {
	low, high := binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint64(value[8:])
	sign := uint64(int64(high) >> 63)
	needed := bits.Len64(low^sign)/8 + 1
	if high != sign {
		needed = bits.Len64(high^sign)/8 + 9
	}
	if size == 0 {
		size, dst = needed, AppendLong(dst, int64(needed))
	}
	for ; size > decimalWidth; size-- {
		dst = append(dst, byte(sign))
	}
	var stored [decimalWidth]byte
	binary.BigEndian.PutUint64(stored[:], high)
	binary.BigEndian.PutUint64(stored[8:], low)
	return append(dst, stored[decimalWidth-size:]...), needed <= size
}

// skip passes over one value of each node.
func skip(nodes []node, b []byte, p int) int {
	for i := range nodes {
		if uint(p) >= uint(len(b)) {
			return bad
		}
		n := &nodes[i]
		if n.nullable {
			if p++; b[p-1] == n.nullTag {
				continue
			} else if b[p-1] != n.valueTag || p == len(b) {
				return bad
			}
		}
		switch {
		case n.op == opBytes && b[p]&0x81 == 0:
			p += 1 + int(b[p]>>1)
		case n.op == opLong || n.op == opInt || n.op == opEnum || n.op == opBool:
			_, p = Long(b, p)
		case n.size > 0:
			p += n.size
		case n.op == opStruct:
			p = skip(n.children, b, p)
		case n.op == opList:
			p = skipList(n.children, b, p)
		default:
			_, p = Span(b, p)
		}
	}
	if p > len(b) {
		return bad
	}
	return p
}

func skipList(element []node, b []byte, p int) int {
	for {
		var count int
		if count, p = BlockCount(b, p); count == 0 {
			return p
		}
		for ; count > 0 && p >= 0; count-- {
			p = skip(element, b, p)
		}
	}
}
