package variant

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends v as compact JSON. The zero Value prints as null.
//
// Numbers are exact, and a decimal keeps its trailing zeros. What JSON lacks
// becomes a string: binary in base64, dates and times in ISO 8601 (with Z only on
// an instant), a UUID in its usual form, and "NaN", "Infinity" and "-Infinity".
// After an error dst is returned as it was.
func (v Value) AppendJSON(dst []byte) ([]byte, error) {
	if v.IsZero() {
		return append(dst, "null"...), nil
	}
	var w walker
	if err := w.start(v); err != nil {
		return dst, err
	}
	text, err := w.appendJSON(dst, v.Data, 0)
	if err != nil {
		return dst, err
	}
	return text, nil
}

func (w *walker) appendJSON(dst, data []byte, depth int) (_ []byte, err error) {
	if !isContainer(data) {
		s, err := w.scalar(data)
		if err != nil {
			return nil, err
		}
		return s.appendJSON(dst)
	}
	var c container
	if err := w.enter(&c, data, depth); err != nil {
		return nil, err
	}
	brackets := "[]"
	if c.isObject() {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := range c.count {
		if i > 0 {
			dst = append(dst, ',')
		}
		if c.isObject() {
			name, err := w.fieldName(&c, i)
			if err != nil {
				return nil, err
			}
			if dst, err = jsontext.AppendQuote(dst, name); err != nil {
				return nil, errUTF8
			}
			dst = append(dst, ':')
		}
		if dst, err = w.appendJSON(dst, c.from(i), depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, brackets[1]), nil
}

var timeLayouts = [...]string{
	KindDate:           `"2006-01-02"`,
	KindTime:           `"15:04:05.999999"`,
	KindTimestamp:      `"2006-01-02T15:04:05.999999999Z07:00"`,
	KindLocalTimestamp: `"2006-01-02T15:04:05.999999999"`,
}

func (s scalar) appendJSON(dst []byte) (_ []byte, err error) {
	switch s.kind() {
	case KindNull:
		return append(dst, "null"...), nil
	case KindBool:
		return strconv.AppendBool(dst, s.typ == typeTrue), nil
	case KindInt:
		return strconv.AppendInt(dst, readInt(s.payload), 10), nil
	case KindFloat:
		return appendFloat(dst, s.float(), 8*len(s.payload)), nil
	case KindDecimal:
		if d, ok := s.decimal(); ok {
			return d.appendText(dst), nil
		}
		return nil, errDecimal
	case KindString:
		if dst, err = jsontext.AppendQuote(dst, s.payload); err != nil {
			return nil, errUTF8
		}
		return dst, nil
	case KindBinary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), s.payload), '"'), nil
	case KindUUID:
		return appendUUID(dst, s.payload), nil
	default:
		if t, ok := s.time(); ok {
			return t.AppendFormat(dst, timeLayouts[s.kind()]), nil
		}
		return nil, errTimeOfDay
	}
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	default:
		return jsontext.AppendFloat(dst, f, bits)
	}
}

func appendUUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(append(dst, '"'), id[:4])
	for _, group := range [][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return append(dst, '"')
}
