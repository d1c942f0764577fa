package rows

import (
	"cmp"
	"encoding/base64"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
)

// appendText spells a value for a text column or a map's key: a scalar bare, and any other as JSON.
func appendText(dst []byte, value wire.Tree) ([]byte, error) {
	switch v := &value[0]; {
	case isVariableDecimal(value):
		return appendVariableDecimal(dst, value)
	case v.Kind == wire.Object && v.Logical() == wire.SparseVector:
		return appendSparse(dst, value)
	case v.Kind == wire.Array || v.Kind == wire.Object:
		return appendJSON(dst, value)
	default:
		dst, _, err := appendScalar(dst, value)
		return dst, err
	}
}

// appendScalar also reports whether JSON needs quotes around the text.
func appendScalar(dst []byte, value wire.Tree) (_ []byte, quoted bool, err error) {
	v := &value[0]
	switch logical := v.Logical(); {
	case v.Kind == wire.Null:
		return append(dst, "null"...), false, nil
	case v.Kind == wire.Bool:
		return strconv.AppendBool(dst, v.Int != 0), false, nil
	case v.Kind == wire.String || v.Kind == wire.Raw:
		return append(dst, v.Text...), true, nil
	case v.Kind == wire.Bytes && logical == wire.Decimal:
		dst, err = appendUnscaled(dst, v.Text, int64(v.Type.Scale))
		return dst, false, err
	case v.Kind == wire.Bytes:
		return base64.StdEncoding.AppendEncode(dst, wire.BytesOf(v.Text)), true, nil
	case v.Kind == wire.Float:
		return text.AppendFloat(dst, v.Float(), 32), math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0), nil
	case v.Kind == wire.Double:
		return text.AppendFloat(dst, v.Float(), 64), math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0), nil
	}
	n, whole := value.Integer()
	switch logical, unit := v.Logical(), unitOf(v.Logical()); {
	case !whole:
		last := v.Text[len(v.Text)-1]
		return append(dst, v.Text...), last < '0' || last > '9', nil // NaN and Infinity
	case logical == wire.Date && firstDay <= n && n <= lastDay:
		return text.AppendDate(dst, n), true, nil
	case unit != 0 && logical < wire.Timestamp:
		return appendClock(dst, n, unit), true, nil
	case unit != 0 && logical > wire.Timestamp:
		return text.AppendTimestamp(dst, n, unit, logical < wire.LocalTimestamp), true, nil
	default:
		return strconv.AppendInt(dst, n, 10), false, nil
	}
}

// appendClock spells a time of day, which in MySQL may be negative or longer than a day.
func appendClock(dst []byte, count, unit int64) []byte {
	perHour := 3600e9 / unit
	hours, rest := count/perHour, count%perHour
	if count < 0 {
		dst, hours, rest = append(dst, '-'), -hours, -rest
	}
	if hours < 10 {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, hours, 10)
	start := len(dst)
	return slices.Delete(text.AppendTime(dst, rest*unit), start, start+len("00"))
}

func appendQuoted(dst []byte, content string) []byte {
	dst, _ = jsontext.AppendQuote(dst, content) // what is not UTF-8 is replaced, as JSON has no way to hold it
	return dst
}

// appendJSON spells a value as the JSON that it stands for, without the wrapping of its encoding.
func appendJSON(dst []byte, value wire.Tree) (_ []byte, err error) {
	if value = unwrapped(value); value.IsNull() {
		return append(dst, "null"...), nil
	}
	switch v := &value[0]; {
	case v.Kind == wire.String && v.Logical() == wire.JSONText && jsontext.Value(wire.BytesOf(v.Text)).IsValid():
		return append(dst, v.Text...), nil
	case v.Kind == wire.String || v.Kind == wire.Raw:
		return appendQuoted(dst, v.Text), nil
	case v.Kind != wire.Array && v.Kind != wire.Object:
		start := len(dst)
		dst, quoted, err := appendScalar(dst, value)
		if quoted {
			dst = append(slices.Insert(dst, start, '"'), '"')
		}
		return dst, err
	case v.Type == nil && v.Text != "":
		return append(dst, v.Text...), nil
	case v.Logical() == wire.VariableDecimal:
		return appendVariableDecimal(dst, value)
	case v.Logical() == wire.Variant:
		encoded, err := variantOf(value)
		if err != nil {
			return dst, err
		}
		return encoded.AppendJSON(dst)
	default:
		return appendContainer(dst, value)
	}
}

func appendContainer(dst []byte, value wire.Tree) (_ []byte, err error) {
	entries := value.Is(wire.Array) && isEntries(value[0].Type)
	brackets := "{}"
	if value.Is(wire.Array) && !entries {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	first := len(dst)
	for child := range value.Children() {
		if len(dst) > first {
			dst = append(dst, ',')
		}
		name := child[0].Name
		if entries {
			var key []byte
			if key, child, err = splitEntry(nil, child); err != nil {
				return dst, err
			}
			name = text.View(key)
		}
		if brackets == "{}" {
			dst = append(appendQuoted(dst, name), ':')
		}
		if dst, err = appendJSON(dst, child); err != nil {
			return dst, err
		}
	}
	return append(dst, brackets[1]), nil
}

// isEntries takes any array of keys and values for a map, since a converter may have lost the mark.
func isEntries(t *wire.Type) bool {
	return t != nil && (t.Logical == wire.Entries || t.Kind == wire.Array && t.Elem.Resolved().IsEntry())
}

// unwrapped sees through google.protobuf.Struct, Value and ListValue, and through an
// object whose only member is a collection or an object, or is called "value".
func unwrapped(value wire.Tree) wire.Tree {
	for value.Is(wire.Object) && value[0].Type != nil && value[0].Type.Kind == wire.Object {
		switch t := value[0].Type; {
		case t.IsProtobufValue():
			return unwrapped(chosen(value))
		case len(t.Fields) != 1 || value.Len() > 1:
			return value
		case t.Fields[0].Name != "value" && !t.IsProtobufJSON() && !isContainer(t.Fields[0].Type.Resolved()):
			return value
		}
		value = value.First()
	}
	return value
}

func isContainer(t *wire.Type) bool {
	return t.Kind == wire.Array || t.Kind == wire.Map || t.Kind == wire.Object && t.Logical == wire.Plain
}

// chosen returns the member of a google.protobuf.Value that is set. It has only
// doubles, of which the whole ones were integers.
func chosen(value wire.Tree) wire.Tree {
	for member := range value.Children() {
		if member.IsNull() || member[0].Name == "null_value" {
			continue
		}
		f := member[0].Float()
		if member.Is(wire.Number) {
			f, _ = strconv.ParseFloat(member.Text(), 64) // one out of range is infinite, and so is left as it is
		}
		if member[0].Name == "number_value" && !member.Is(wire.String) && f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
			return wire.Tree{{Kind: wire.Long, Int: int64(f)}}
		}
		return member
	}
	return nil
}

// appendSparse spells a sparse vector as pgvector does: {1:1.5,4:2}/5.
func appendSparse(dst []byte, value wire.Tree) ([]byte, error) {
	type element struct {
		index int64
		value float64
	}
	var elements []element
	for entry := range value.Member("vector").Children() {
		key, number, err := splitEntry(nil, entry)
		if err != nil || number.IsNull() {
			return dst, errShape
		}
		index, indexErr := strconv.ParseInt(string(key), 10, 64)
		spelled, textErr := appendText(nil, number)
		f, valueErr := strconv.ParseFloat(string(spelled), 64)
		if cmp.Or(indexErr, textErr, valueErr) != nil {
			return dst, errShape
		}
		elements = append(elements, element{index, f})
	}
	slices.SortFunc(elements, func(a, b element) int { return cmp.Compare(a.index, b.index) })
	dst = append(dst, '{')
	for i, e := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = strconv.AppendFloat(append(strconv.AppendInt(dst, e.index, 10), ':'), e.value, 'g', -1, 32)
	}
	dimensions, _ := value.Member("dimensions").Integer()
	return strconv.AppendInt(append(dst, "}/"...), dimensions, 10), nil
}
