package hfile

import (
	"encoding/binary"
	"math/bits"
)

// pointer leads to a block that holds no key below its own.
type pointer struct {
	offset, size int64
	key          []byte
}

const pointerHead = 8 + 4

var errIndex = corrupt("an index block is malformed")

func readPointer(head, cell []byte) (pointer, bool) {
	key, ok := rowOf(cell)
	return pointer{offset: int64(binary.BigEndian.Uint64(head)), size: int64(binary.BigEndian.Uint32(head[8:])), key: key}, ok
}

// parseRoot reads pointers that each give the length of their key.
func parseRoot(payload []byte, count uint64) ([]pointer, error) {
	if count == 0 && len(payload) > 0 {
		return nil, errIndex
	}
	var pointers []pointer
	for range count {
		if len(payload) < pointerHead {
			return nil, errIndex
		}
		length, rest, ok := cutVInt(payload[pointerHead:])
		if !ok || length < 0 || length > int64(len(rest)) {
			return nil, errIndex
		}
		p, ok := readPointer(payload, rest[:length])
		if !ok {
			return nil, errIndex
		}
		pointers, payload = append(pointers, p), rest[length:]
	}
	return pointers, nil
}

// parseBranch reads an index block below the root: a count, where each pointer
// starts and the last ends, and the pointers.
func parseBranch(payload []byte) ([]pointer, error) {
	number := func(i int64) int64 { return int64(binary.BigEndian.Uint32(payload[4*i:])) }
	if len(payload) < 4 || number(0) == 0 || 4*(number(0)+2) > int64(len(payload)) {
		return nil, errIndex
	}
	pointers := make([]pointer, number(0))
	body := payload[4*(len(pointers)+2):]
	for i := range number(0) {
		start, end := number(i+1), number(i+2)
		ok := start+pointerHead <= end && end <= int64(len(body))
		if ok {
			pointers[i], ok = readPointer(body[start:], body[start+pointerHead:end])
		}
		if !ok {
			return nil, errIndex
		}
	}
	return pointers, nil
}

// cellSuffix makes a key an HBase cell's: no family, the latest time, and a put.
const cellSuffix = "\x00\x7f\xff\xff\xff\xff\xff\xff\xff\x04"

func cellSize(key []byte) int { return 2 + len(key) + len(cellSuffix) }

func appendCell(dst, key []byte) []byte {
	return append(append(binary.BigEndian.AppendUint16(dst, uint16(len(key))), key...), cellSuffix...)
}

// rowOf returns the key in a cell's, which may lack the suffix.
func rowOf(cell []byte) ([]byte, bool) {
	if len(cell) < 2 {
		return nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(cell))
	if end > len(cell) {
		return nil, false
	}
	return cell[2:end:end], true
}

// cutVInt reads Hadoop's variable-length integer: a small value itself, or a
// first byte that gives the sign and the length of a big-endian one.
func cutVInt(b []byte) (value int64, rest []byte, ok bool) {
	if len(b) == 0 {
		return 0, nil, false
	}
	first := int(int8(b[0]))
	if first >= -112 {
		return int64(first), b[1:], true
	}
	length, flip := -112-first, int64(0)
	if first < -120 {
		length, flip = -120-first, -1
	}
	if length >= len(b) {
		return 0, nil, false
	}
	for _, digit := range b[1 : 1+length] {
		value = value<<8 | int64(digit)
	}
	return value ^ flip, b[1+length:], true
}

func appendVInt(dst []byte, value uint32) []byte {
	if value < 128 {
		return append(dst, byte(value))
	}
	length := (bits.Len32(value) + 7) / 8
	return append(append(dst, byte(-112-length)), binary.BigEndian.AppendUint32(nil, value)[4-length:]...)
}
