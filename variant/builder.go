package variant

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parkalake/parka/internal/errs"
)

var (
	errTooDeep  = errs.New(errs.ErrBadInput, "a variant cannot be nested more than %d deep", MaxDepth)
	errTooLarge = errs.New(errs.ErrBadInput, "a variant cannot be larger than 2 GiB")
)

// builder writes one value. The parts of a container are written first; its
// header, whose size depends on them, is then slid in before them.
type builder struct {
	data    []byte
	names   nameTable
	parts   []part // of every open container, outermost first
	scratch []byte
}

// part is a field or an element, at data[start:end].
type part struct {
	id, start, end int
}

// opening is the state of a builder where a container began.
type opening struct {
	parts, start int
}

func (b *builder) reset() {
	b.data, b.parts = b.data[:0], b.parts[:0]
	b.names.reset()
}

// finish returns a value that shares the builder's memory.
func (b *builder) finish() (Value, error) {
	size := len(b.data)
	if b.data = b.names.appendMetadata(b.data); len(b.data) > maxSize {
		return Value{}, errTooLarge
	}
	return Value{Metadata: slices.Clip(b.data[size:]), Data: b.data[:size:size]}, nil
}

func (b *builder) primitive(typ byte) { b.data = append(b.data, typ<<2) }

// fixed writes as many of the low bytes of bits as the type holds.
func (b *builder) fixed(typ byte, bits uint64) {
	end := len(b.data) + 1 + int(primitives[typ].size)
	b.data = binary.LittleEndian.AppendUint64(append(b.data, typ<<2), bits)[:end]
}

func (b *builder) bool(value bool) {
	if value {
		b.primitive(typeTrue)
	} else {
		b.primitive(typeFalse)
	}
}

func (b *builder) int(n int64) {
	switch n {
	case int64(int8(n)):
		b.fixed(typeInt8, uint64(n))
	case int64(int16(n)):
		b.fixed(typeInt16, uint64(n))
	case int64(int32(n)):
		b.fixed(typeInt32, uint64(n))
	default:
		b.fixed(typeInt64, uint64(n))
	}
}

func (b *builder) double(f float64) { b.fixed(typeDouble, math.Float64bits(f)) }

// decimal counts the scale as digits too, because Spark refuses to read a
// decimal whose scale exceeds the precision of its width.
func (b *builder) decimal(d Decimal) {
	switch high, low := d.magnitude(); {
	case high == 0 && low < 1e9 && d.Scale <= decimal4Digits:
		b.data = binary.LittleEndian.AppendUint32(append(b.data, typeDecimal4<<2, byte(d.Scale)), uint32(d.Low))
	case high == 0 && low < 1e18 && d.Scale <= decimal8Digits:
		b.data = binary.LittleEndian.AppendUint64(append(b.data, typeDecimal8<<2, byte(d.Scale)), d.Low)
	default:
		b.data = binary.LittleEndian.AppendUint64(append(b.data, typeDecimal16<<2, byte(d.Scale)), d.Low)
		b.data = binary.LittleEndian.AppendUint64(b.data, uint64(d.High))
	}
}

// appendBytes writes a value of typeString or typeBinary.
func appendBytes[T string | []byte](dst []byte, typ byte, value T) []byte {
	if typ == typeString && len(value) <= maxShortString {
		dst = append(dst, byte(len(value))<<2|basicShortString)
	} else {
		dst = appendUint(append(dst, typ<<2), len(value), 4)
	}
	return append(dst, value...)
}

func (b *builder) open() opening { return opening{parts: len(b.parts), start: len(b.data)} }

// element and field announce the value that is written next.
func (b *builder) element() { b.parts = append(b.parts, part{start: len(b.data)}) }

func (b *builder) field(name []byte) {
	b.parts = append(b.parts, part{id: b.names.id(name), start: len(b.data)})
}

func (b *builder) closeArray(at opening) {
	elements := b.parts[at.parts:]
	header := byte(basicArray)
	if len(elements) > maxSmallCount {
		header |= 1 << 4
	}
	b.insertHeader(at, header, elements, 0)
}

func (b *builder) closeObject(at opening) {
	fields := b.parts[at.parts:]
	maxID, end := 0, len(b.data)
	for i := len(fields) - 1; i >= 0; i-- {
		fields[i].end, end, maxID = end, fields[i].start, max(maxID, fields[i].id)
	}
	b.sort(fields)
	for i := 1; i < len(fields); i++ {
		if fields[i-1].id == fields[i].id {
			fields = b.dropRepeats(at, fields)
			break
		}
	}
	idWidth := widthOf(maxID)
	header := byte(idWidth-1)<<4 | basicObject
	if len(fields) > maxSmallCount {
		header |= 1 << 6
	}
	b.insertHeader(at, header, fields, idWidth)
}

// sort orders fields by name, and those of one name as they were written.
func (b *builder) sort(fields []part) {
	const insertionLimit = 24
	if len(fields) > insertionLimit {
		slices.SortFunc(fields, func(x, y part) int { return cmp.Or(b.names.compare(x.id, y.id), x.start-y.start) })
		return
	}
	for i, field := range fields {
		for ; i > 0 && b.names.compare(fields[i-1].id, field.id) > 0; i-- {
			fields[i] = fields[i-1]
		}
		fields[i] = field
	}
}

// dropRepeats keeps the last field of each name, and removes the others' bytes.
func (b *builder) dropRepeats(at opening, fields []part) []part {
	b.scratch = append(b.scratch[:0], b.data[at.start:]...)
	b.data = b.data[:at.start]
	kept := fields[:0]
	for i, field := range fields {
		if i+1 == len(fields) || fields[i+1].id != field.id {
			kept = append(kept, part{id: field.id, start: len(b.data)})
			b.data = append(b.data, b.scratch[field.start-at.start:field.end-at.start]...)
		}
	}
	return kept
}

func (b *builder) insertHeader(at opening, first byte, parts []part, idWidth int) {
	size := len(b.data) - at.start
	width, countWidth := widthOf(size), 1
	if len(parts) > maxSmallCount {
		countWidth = 4
	}
	header := appendUint(append(b.scratch[:0], first|byte(width-1)<<2), len(parts), countWidth)
	if idWidth > 0 {
		for _, p := range parts {
			header = appendUint(header, p.id, idWidth)
		}
	}
	for _, p := range parts {
		header = appendUint(header, p.start-at.start, width)
	}
	b.scratch = appendUint(header, size, width)
	b.data = append(b.data, b.scratch...)
	copy(b.data[at.start+len(b.scratch):], b.data[at.start:at.start+size])
	copy(b.data[at.start:], b.scratch)
	b.parts = b.parts[:at.parts]
}
