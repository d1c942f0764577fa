package variant

import (
	"encoding/binary"
	"math"
)

// The low two bits of a value's first byte.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
	basicMask = 3
)

// The upper six bits of a primitive's first byte.
const (
	typeNull = iota
	typeTrue
	typeFalse
	typeInt8
	typeInt16
	typeInt32
	typeInt64
	typeDouble
	typeDecimal4
	typeDecimal8
	typeDecimal16
	typeDate
	typeTimestamp
	typeLocalTimestamp
	typeFloat
	typeBinary
	typeString
	typeTime
	typeTimestampNanos
	typeLocalTimestampNanos
	typeUUID
)

const (
	metadataVersion = 1
	maxShortString  = 63
	maxSmallCount   = 255
	// maxSize keeps offsets within the signed 32 bits of Arrow and Java.
	maxSize = math.MaxInt32
	// prefixed is the size of a primitive that states its own length.
	prefixed = -1
)

var primitives = [64]struct {
	kind Kind
	size int8
}{
	typeNull: {KindNull, 0}, typeTrue: {KindBool, 0}, typeFalse: {KindBool, 0},
	typeInt8: {KindInt, 1}, typeInt16: {KindInt, 2}, typeInt32: {KindInt, 4}, typeInt64: {KindInt, 8},
	typeFloat: {KindFloat, 4}, typeDouble: {KindFloat, 8},
	typeDecimal4: {KindDecimal, 5}, typeDecimal8: {KindDecimal, 9}, typeDecimal16: {KindDecimal, 17},
	typeDate: {KindDate, 4}, typeTime: {KindTime, 8},
	typeTimestamp: {KindTimestamp, 8}, typeTimestampNanos: {KindTimestamp, 8},
	typeLocalTimestamp: {KindLocalTimestamp, 8}, typeLocalTimestampNanos: {KindLocalTimestamp, 8},
	typeBinary: {KindBinary, prefixed}, typeString: {KindString, prefixed}, typeUUID: {KindUUID, 16},
}

// scalar is a value that has no parts. A short string has the type typeString.
type scalar struct {
	payload []byte
	size    int // of the whole value
	typ     byte
}

func (s scalar) kind() Kind { return primitives[s.typ].kind }

func readScalar(data []byte) (scalar, bool) {
	if len(data) == 0 || data[0]&basicMask > basicShortString {
		return scalar{}, false
	}
	typ, start := data[0]>>2, 1
	length := int(primitives[typ].size)
	switch {
	case data[0]&basicMask == basicShortString:
		typ, length = typeString, int(typ)
	case primitives[typ].kind == KindInvalid:
		return scalar{}, false
	case length == prefixed && len(data) >= 5:
		start, length = 5, readUint(data[1:], 4)
	}
	if length < 0 || length > len(data)-start {
		return scalar{}, false
	}
	end := start + length
	return scalar{payload: data[start:end:end], size: end, typ: typ}, true
}

// container is an array or an object whose tables lie within bounds.
type container struct {
	ids, offsets, body   []byte
	count, size          int
	idWidth, offsetWidth int // idWidth is 0 for an array
}

func (c *container) read(data []byte) bool {
	if len(data) == 0 || data[0]&basicMask < basicObject {
		return false
	}
	header := int(data[0] >> 2)
	large := header >> 2 & 1
	c.idWidth, c.offsetWidth = 0, header&3+1
	if data[0]&basicMask == basicObject {
		c.idWidth, large = header>>2&3+1, header>>4&1
	}
	start := 2 + 3*large
	if len(data) < start {
		return false
	}
	c.count = readUint(data[1:], start-1)
	if int64(c.count)*int64(c.idWidth+c.offsetWidth)+int64(c.offsetWidth) > int64(len(data)-start) {
		return false
	}
	offsets := start + c.count*c.idWidth
	body := offsets + (c.count+1)*c.offsetWidth
	length := readUint(data[body-c.offsetWidth:], c.offsetWidth)
	if length > len(data)-body {
		return false
	}
	c.size = body + length
	c.ids, c.offsets, c.body = data[start:offsets], data[offsets:body], data[body:c.size]
	return true
}

func (c *container) isObject() bool { return c.idWidth > 0 }

func (c *container) id(i int) int { return readUint(c.ids[i*c.idWidth:], c.idWidth) }

// from returns the bytes that begin with part i, or none if its offset is wrong.
func (c *container) from(i int) []byte {
	return c.body[min(readUint(c.offsets[i*c.offsetWidth:], c.offsetWidth), len(c.body)):]
}

// dictionary is metadata whose offsets lie within bounds.
type dictionary struct {
	offsets, names []byte
	count, width   int
}

func (d *dictionary) read(metadata []byte) bool {
	if len(metadata) == 0 || metadata[0]&0x0f != metadataVersion {
		return false
	}
	d.width = int(metadata[0]>>6) + 1
	start := 1 + d.width
	if len(metadata) < start {
		return false
	}
	d.count = readUint(metadata[1:], d.width)
	if (int64(d.count)+1)*int64(d.width) > int64(len(metadata)-start) {
		return false
	}
	names := start + (d.count+1)*d.width
	d.offsets, d.names = metadata[start:names], metadata[names:]
	return true
}

func (d *dictionary) name(id int) ([]byte, bool) {
	if id >= d.count {
		return nil, false
	}
	start, end := readUint(d.offsets[id*d.width:], d.width), readUint(d.offsets[(id+1)*d.width:], d.width)
	if start > end || end > len(d.names) {
		return nil, false
	}
	return d.names[start:end], true
}

// readUint stops at maxSize, so that the result is never negative in 32 bits.
func readUint(b []byte, width int) int {
	switch width {
	case 1:
		return int(b[0])
	case 2:
		return int(binary.LittleEndian.Uint16(b))
	case 3:
		return int(b[0]) | int(b[1])<<8 | int(b[2])<<16
	default:
		return int(min(binary.LittleEndian.Uint32(b), maxSize))
	}
}

// readInt reads a signed integer of 1, 2, 4 or 8 bytes.
func readInt(b []byte) int64 {
	switch len(b) {
	case 1:
		return int64(int8(b[0]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	default:
		return int64(binary.LittleEndian.Uint64(b))
	}
}

func appendUint(dst []byte, n, width int) []byte {
	if width == 1 {
		return append(dst, byte(n))
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(n))[:len(dst)+width]
}

// widthOf returns the fewest bytes that hold n.
func widthOf(n int) int {
	switch {
	case n < 1<<8:
		return 1
	case n < 1<<16:
		return 2
	case n < 1<<24:
		return 3
	default:
		return 4
	}
}
