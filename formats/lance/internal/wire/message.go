// Package wire reads and builds the protobuf messages of a Lance file, and
// words the two kinds of error that stored bytes can cause.
//
// Lance's messages hold only varints and length-delimited fields, so they are
// read by field number and need no generated code.
package wire

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/internal/errs"
)

// MaxCount bounds every stored count, so that a count times a width cannot overflow.
const MaxCount = min(1<<38, math.MaxInt)

// Corrupt returns an error for bytes that break the format.
func Corrupt(format string, args ...any) error {
	return errs.New(errs.ErrCorrupt, "damaged Lance file: "+format, args...)
}

// Unsupported returns an error that names a feature of the format.
func Unsupported(format string, args ...any) error {
	return errs.New(errs.ErrUnsupported, "unsupported Lance feature: "+format, args...)
}

// Message is a parsed message. A field that is absent or malformed reads as
// zero; Err reports the first fault in the message or in any reached from it.
type Message struct {
	fields []field
	err    *error
}

type field struct {
	number    protowire.Number
	delimited bool
	varint    uint64
	bytes     []byte
}

// Parse splits a message into fields, which share memory with data.
func Parse(data []byte) Message { return parse(data, new(error)) }

func parse(data []byte, err *error) Message {
	m := Message{err: err}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeTag(data)
		if size < 0 {
			return m.fail("a malformed protobuf tag")
		}
		data = data[size:]
		f := field{number: number, delimited: kind != protowire.VarintType}
		switch kind {
		case protowire.VarintType:
			f.varint, size = protowire.ConsumeVarint(data)
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(data)
		default:
			size = protowire.ConsumeFieldValue(number, kind, data)
		}
		if size < 0 {
			return m.fail("a malformed protobuf field")
		}
		data = data[size:]
		m.fields = append(m.fields, f)
	}
	return m
}

func (m Message) fail(fault string) Message {
	if *m.err == nil {
		*m.err = Corrupt("its metadata has %s", fault)
	}
	return Message{err: m.err}
}

// Err returns the first fault met so far.
func (m Message) Err() error { return *m.err }

// Or returns the first fault met so far, or else err. A fault comes first
// because the zeros that it leaves behind may be what caused err.
func (m Message) Or(err error) error {
	if *m.err != nil {
		return *m.err
	}
	return err
}

func (m Message) find(number protowire.Number, delimited bool) field {
	var found field
	for _, f := range m.fields {
		if f.number != number {
			continue
		}
		if f.delimited != delimited {
			m.fail("a protobuf field of the wrong type")
		}
		found = f
	}
	return found
}

// Has reports whether the field is present.
func (m Message) Has(number protowire.Number) bool {
	for _, f := range m.fields {
		if f.number == number {
			return true
		}
	}
	return false
}

// Uint returns a varint field.
func (m Message) Uint(number protowire.Number) uint64 { return m.find(number, false).varint }

// Count returns a varint field that may be at most MaxCount.
func (m Message) Count(number protowire.Number) int {
	value := m.Uint(number)
	if value > MaxCount {
		m.fail("an impossible count")
		return 0
	}
	return int(value)
}

// Bytes returns a length-delimited field.
func (m Message) Bytes(number protowire.Number) []byte { return m.find(number, true).bytes }

// Text returns a string field.
func (m Message) Text(number protowire.Number) string { return string(m.Bytes(number)) }

// Child returns a field that is a message.
func (m Message) Child(number protowire.Number) Message { return parse(m.Bytes(number), m.err) }

// Children returns a repeated field of messages.
func (m Message) Children(number protowire.Number) []Message {
	var children []Message
	for _, f := range m.fields {
		if f.number == number {
			children = append(children, parse(f.bytes, m.err))
		}
	}
	return children
}

// Arm returns the number and content of the field that a oneof of messages has set.
func (m Message) Arm() (protowire.Number, Message) {
	if len(m.fields) == 0 {
		return 0, m.fail("an empty encoding")
	}
	number := m.fields[len(m.fields)-1].number
	return number, m.Child(number)
}

// Uints returns a repeated varint field, packed or not.
func (m Message) Uints(number protowire.Number) []uint64 {
	var all []uint64
	for _, f := range m.fields {
		if f.number != number {
			continue
		}
		if !f.delimited {
			all = append(all, f.varint)
		}
		for packed := f.bytes; len(packed) > 0; {
			value, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				m.fail("a malformed protobuf varint")
				return nil
			}
			all, packed = append(all, value), packed[size:]
		}
	}
	return all
}
