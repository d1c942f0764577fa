package variant

import (
	"encoding/binary"
	"math"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	microsPerDay  = secondsPerDay * 1e6
)

// Bool returns the value of a boolean.
func (v Value) Bool() (value, ok bool) {
	if v.Kind() != KindBool {
		return false, false
	}
	return v.Data[0]>>2 == typeTrue, true
}

// Int returns the value of an integer of any width.
func (v Value) Int() (int64, bool) {
	s, _ := readScalar(v.Data)
	if s.kind() != KindInt {
		return 0, false
	}
	return readInt(s.payload), true
}

// Float returns the float64 nearest to any number: integer, decimal or float.
func (v Value) Float() (float64, bool) {
	switch s, _ := readScalar(v.Data); s.kind() {
	case KindInt:
		return float64(readInt(s.payload)), true
	case KindDecimal:
		d, ok := s.decimal()
		return d.Float(), ok
	case KindFloat:
		return s.float(), true
	default:
		return 0, false
	}
}

// Decimal returns the exact value of a decimal or an integer.
func (v Value) Decimal() (Decimal, bool) {
	switch s, _ := readScalar(v.Data); s.kind() {
	case KindInt:
		return decimalOf(readInt(s.payload), 0), true
	case KindDecimal:
		return s.decimal()
	default:
		return Decimal{}, false
	}
}

// Text returns a copy of a string.
func (v Value) Text() (string, bool) {
	s, _ := readScalar(v.Data)
	if s.kind() != KindString {
		return "", false
	}
	return string(s.payload), true
}

// Bytes returns the bytes of a binary value, a string or a UUID, without copying.
func (v Value) Bytes() ([]byte, bool) {
	switch s, _ := readScalar(v.Data); s.kind() {
	case KindBinary, KindString, KindUUID:
		return s.payload, true
	default:
		return nil, false
	}
}

// Time returns a timestamp, a date or a time of day, in UTC. What has no zone
// keeps its clock reading, and a time of day falls on 1 January 1970.
func (v Value) Time() (time.Time, bool) {
	s, _ := readScalar(v.Data)
	return s.time()
}

func (s scalar) float() float64 {
	if s.typ == typeFloat {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(s.payload)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(s.payload))
}

func (s scalar) decimal() (Decimal, bool) {
	scale, digits := int(s.payload[0]), s.payload[1:]
	d := decimalOf(readInt(digits), scale)
	if s.typ == typeDecimal16 {
		d.High = readInt(digits[8:])
	}
	if !d.valid() {
		return Decimal{}, false
	}
	return d, true
}

func (s scalar) time() (time.Time, bool) {
	switch s.typ {
	case typeDate:
		return time.Unix(readInt(s.payload)*secondsPerDay, 0).UTC(), true
	case typeTimestamp, typeLocalTimestamp:
		return time.UnixMicro(readInt(s.payload)).UTC(), true
	case typeTimestampNanos, typeLocalTimestampNanos:
		return time.Unix(0, readInt(s.payload)).UTC(), true
	case typeTime:
		if micros := readInt(s.payload); micros >= 0 && micros < microsPerDay {
			return time.UnixMicro(micros).UTC(), true
		}
	}
	return time.Time{}, false
}
