package variant

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/errs"
)

// Of encodes a Go value.
//
// Booleans, numbers, strings, []byte, [time.Time], uuid.UUID, [Decimal] and Value
// keep their types, also within slices, pointers and maps with string keys. A time
// is stored in microseconds unless it needs nanoseconds and lies within their
// range, the years 1678 to 2261. Nil is JSON null. Anything else, such as a struct
// or a json.Number, is encoded as the JSON that encoding/json makes of it.
func Of(goValue any) (Value, error) {
	if v, ok := goValue.(Value); ok && v.IsZero() {
		return Value{}, nil
	}
	return encodeOnce(func(e *Encoder) (Value, error) {
		e.out.reset()
		if err := e.goValue(goValue, 0); err != nil {
			return Value{}, err
		}
		return e.out.finish()
	})
}

var errNotUTF8 = errs.New(errs.ErrBadInput, "a string or name in a variant must be UTF-8; use []byte for other data")

func (e *Encoder) goValue(value any, depth int) error {
	switch value := value.(type) {
	case nil:
		e.out.primitive(typeNull)
	case Value:
		return e.embed(value, depth)
	case Decimal:
		if !value.valid() {
			return errs.New(errs.ErrBadInput, "the decimal %s needs more than %d digits", value, maxDigits)
		}
		e.out.decimal(value)
	case time.Time:
		return e.timestamp(value)
	case uuid.UUID:
		e.out.data = append(append(e.out.data, typeUUID<<2), value[:]...)
	case *Value, *Decimal, *time.Time, *uuid.UUID:
		return e.reflected(reflect.ValueOf(value), depth)
	case json.Number, json.Marshaler, encoding.TextMarshaler:
		return e.marshaled(value, depth)
	default:
		return e.reflected(reflect.ValueOf(value), depth)
	}
	return nil
}

func (e *Encoder) timestamp(t time.Time) error {
	switch {
	case t.Nanosecond()%1000 != 0 && time.Unix(0, t.UnixNano()).Equal(t):
		e.out.fixed(typeTimestampNanos, uint64(t.UnixNano()))
	case time.UnixMicro(t.UnixMicro()).Unix() == t.Unix():
		e.out.fixed(typeTimestamp, uint64(t.UnixMicro()))
	default:
		return errs.New(errs.ErrBadInput, "the time %s is beyond the range of a variant", t)
	}
	return nil
}

func (e *Encoder) marshaled(value any, depth int) error {
	text, err := json.Marshal(value)
	if err != nil {
		return errs.New(errs.ErrBadInput, "cannot make a variant of a %T: %w", value, err)
	}
	return e.document(text, depth)
}

func (e *Encoder) reflected(v reflect.Value, depth int) error {
	switch kind := v.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		e.out.primitive(typeNull)
	case kind == reflect.Bool:
		e.out.bool(v.Bool())
	case v.CanInt():
		e.out.int(v.Int())
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		e.out.int(int64(v.Uint()))
	case v.CanUint():
		e.out.decimal(Decimal{Low: v.Uint()})
	case kind == reflect.Float32:
		e.out.fixed(typeFloat, uint64(math.Float32bits(float32(v.Float()))))
	case kind == reflect.Float64:
		e.out.double(v.Float())
	case kind == reflect.String:
		if !utf8.ValidString(v.String()) {
			return errNotUTF8
		}
		e.out.data = appendBytes(e.out.data, typeString, v.String())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		e.out.data = appendBytes(e.out.data, typeBinary, v.Bytes())
	default:
		return e.composite(v, depth)
	}
	return nil
}

func (e *Encoder) composite(v reflect.Value, depth int) error {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return e.pointer(v, depth)
	case depth >= MaxDepth:
		return errTooDeep
	case kind == reflect.Slice || kind == reflect.Array:
		at := e.out.open()
		for i := range v.Len() {
			e.out.element()
			if err := e.goValue(v.Index(i).Interface(), depth+1); err != nil {
				return err
			}
		}
		e.out.closeArray(at)
		return nil
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return e.goMap(v, depth)
	default:
		return e.marshaled(v.Interface(), depth)
	}
}

// pointer leaves to encoding/json a struct, whose fields may have methods on
// their pointers, and a chain of pointers, which may be a cycle.
func (e *Encoder) pointer(v reflect.Value, depth int) error {
	target := v.Elem().Interface()
	switch target.(type) {
	case Value, Decimal, time.Time:
	default:
		if kind := reflect.ValueOf(target).Kind(); kind == reflect.Struct || kind == reflect.Pointer {
			return e.marshaled(v.Interface(), depth)
		}
	}
	return e.goValue(target, depth)
}

// goMap goes by name, so that equal maps give equal bytes.
func (e *Encoder) goMap(v reflect.Value, depth int) error {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	at := e.out.open()
	for _, key := range keys {
		if !utf8.ValidString(key.String()) {
			return errNotUTF8
		}
		e.out.field([]byte(key.String()))
		if err := e.goValue(v.MapIndex(key).Interface(), depth+1); err != nil {
			return err
		}
	}
	e.out.closeObject(at)
	return nil
}

func (e *Encoder) embed(v Value, depth int) error {
	if v.IsZero() {
		e.out.primitive(typeNull)
		return nil
	}
	if err := v.Validate(); err != nil {
		return err
	}
	var d dictionary
	d.read(v.Metadata)
	return e.copyValid(&d, v.Data, depth)
}

// copyValid writes a value again under this encoder's field numbers.
func (e *Encoder) copyValid(d *dictionary, data []byte, depth int) error {
	var c container
	if !c.read(data) {
		s, _ := readScalar(data)
		e.out.data = append(e.out.data, data[:s.size]...)
		return nil
	}
	if depth >= MaxDepth {
		return errTooDeep
	}
	at := e.out.open()
	for i := range c.count {
		if c.isObject() {
			name, _ := d.name(c.id(i))
			e.out.field(name)
		} else {
			e.out.element()
		}
		if err := e.copyValid(d, c.from(i), depth+1); err != nil {
			return err
		}
	}
	if c.isObject() {
		e.out.closeObject(at)
	} else {
		e.out.closeArray(at)
	}
	return nil
}
