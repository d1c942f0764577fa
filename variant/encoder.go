package variant

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/jsonspan"
)

// ParseJSON encodes one JSON value, as [Encoder.Encode] does, into memory of its own.
func ParseJSON(text []byte) (Value, error) {
	return encodeOnce(func(e *Encoder) (Value, error) { return e.Encode(text) })
}

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

func encodeOnce(encode func(*Encoder) (Value, error)) (Value, error) {
	e := encoders.Get().(*Encoder)
	defer encoders.Put(e)
	v, err := encode(e)
	if err != nil {
		return Value{}, err
	}
	both, split := slices.Concat(v.Metadata, v.Data), len(v.Metadata)
	return Value{Metadata: both[:split:split], Data: both[split:]}, nil
}

// Encoder turns JSON into Values, reusing its memory: each result is valid until
// the next call. The zero Encoder is ready. It is not safe for concurrent use.
type Encoder struct {
	out builder
	// json is the input at hand, text the same bytes, and fault why a variant cannot hold it.
	json  []byte
	text  string
	fault error
}

// Encode encodes one JSON value, which must be UTF-8, nested no deeper than
// MaxDepth, and followed by nothing but white space.
//
// A whole number takes the narrowest integer type. One too large for that, or with
// a fraction, takes the narrowest decimal. One with an exponent or more than 38
// digits becomes a double, and is an error if no double is near it. Of fields
// with one name the last is kept.
func (e *Encoder) Encode(json []byte) (Value, error) {
	e.out.reset()
	if err := e.document(json, 0); err != nil {
		return Value{}, err
	}
	return e.out.finish()
}

// EncodeFirst is Encode for a value that more text may follow. It also returns where the value ends.
func (e *Encoder) EncodeFirst(json []byte) (v Value, end int, err error) {
	e.out.reset()
	if end, err = e.first(json, 0); err == nil {
		v, err = e.out.finish()
	}
	return v, end, err
}

// EncodeString encodes s as a string, or as binary if it is not UTF-8.
func (e *Encoder) EncodeString(s string) Value {
	typ := byte(typeString)
	if !utf8.ValidString(s) {
		typ = typeBinary
	}
	e.out.reset()
	e.out.data = appendBytes(e.out.data, typ, s)
	size := len(e.out.data)
	e.out.data = e.out.names.appendMetadata(e.out.data)
	return Value{Metadata: slices.Clip(e.out.data[size:]), Data: e.out.data[:size:size]}
}

const jsonSpace = " \t\r\n"

func (e *Encoder) document(json []byte, depth int) error {
	end, err := e.first(json, depth)
	if err == nil && len(bytes.TrimLeft(json[end:], jsonSpace)) > 0 {
		return syntaxError(json)
	}
	return err
}

func (e *Encoder) first(json []byte, depth int) (end int, err error) {
	e.json, e.text, e.fault = slices.Clip(json), unsafe.String(unsafe.SliceData(json), len(json)), nil
	end = e.value(0, depth)
	switch e.json, e.text = nil, ""; {
	case end != jsonspan.Broken:
		return end, nil
	case e.fault != nil:
		return 0, e.fault
	default:
		return 0, syntaxError(json)
	}
}

// syntaxError has a slower parser say what is wrong.
func syntaxError(json []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(json), jsontext.AllowDuplicateNames(true))
	_, err := decoder.ReadValue()
	if errors.Is(err, io.EOF) {
		return errs.New(errs.ErrBadInput, "invalid JSON: the text is empty")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errs.New(errs.ErrBadInput, "invalid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	rest := bytes.TrimLeft(json[decoder.InputOffset():], jsonSpace)
	return errs.New(errs.ErrBadInput, "invalid JSON at byte %d: text follows the value", len(json)-len(rest)+1)
}

// value encodes the value that starts at or after at, and returns the position after it.
func (e *Encoder) value(at, depth int) (end int) {
	if at = jsonspan.Space(e.text, at); at == len(e.text) {
		return jsonspan.Broken
	}
	switch rest := e.text[at:]; {
	case rest[0] == '"':
		var content []byte
		content, end = e.unquote(at)
		e.out.data = appendBytes(e.out.data, typeString, content)
		return end
	case rest[0] == '{' || rest[0] == '[':
		return e.container(at, depth)
	case strings.HasPrefix(rest, "null"):
		e.out.primitive(typeNull)
		return at + len("null")
	case strings.HasPrefix(rest, "true"):
		e.out.bool(true)
		return at + len("true")
	case strings.HasPrefix(rest, "false"):
		e.out.bool(false)
		return at + len("false")
	}
	if end = jsonspan.Number(e.text, at); end != jsonspan.Broken {
		if e.fault = e.number(e.json[at:end]); e.fault != nil {
			return jsonspan.Broken
		}
	}
	return end
}

func (e *Encoder) container(start, depth int) int {
	if depth >= MaxDepth {
		e.fault = errTooDeep
		return jsonspan.Broken
	}
	text, opened := e.text, e.out.open()
	closer := text[start] + 2 // as ] is to [, so } is to {
	at := jsonspan.Space(text, start+1)
	for more := at == len(text) || text[at] != closer; more; {
		if closer == ']' {
			e.out.element()
		} else if at = e.field(at); at == jsonspan.Broken {
			return at
		}
		if at = e.value(at, depth+1); at == jsonspan.Broken {
			return at
		}
		if at = jsonspan.Space(text, at); at == len(text) || text[at] != ',' && text[at] != closer {
			return jsonspan.Broken
		}
		if more = text[at] == ','; more {
			at++
		}
	}
	if closer == ']' {
		e.out.closeArray(opened)
	} else {
		e.out.closeObject(opened)
	}
	return at + 1
}

// field reads a name and its colon.
func (e *Encoder) field(at int) int {
	if at = jsonspan.Space(e.text, at); at == len(e.text) || e.text[at] != '"' {
		return jsonspan.Broken
	}
	name, at := e.unquote(at)
	if at == jsonspan.Broken {
		return at
	}
	if at = jsonspan.Space(e.text, at); at == len(e.text) || e.text[at] != ':' {
		return jsonspan.Broken
	}
	e.out.field(name)
	return at + 1
}

func (e *Encoder) unquote(at int) (content []byte, end int) {
	if end = jsonspan.Plain(e.text, at+1); end < len(e.text) && e.text[end] == '"' {
		return e.json[at+1 : end], end + 1
	}
	e.out.scratch, end = jsonspan.Unquote(e.out.scratch[:0], e.text, at)
	return e.out.scratch, end
}

func (e *Encoder) number(text []byte) error {
	switch d, exact := parseDecimal(text); {
	case exact && d.Scale == 0 && d.High == int64(d.Low)>>63:
		e.out.int(int64(d.Low))
	case exact:
		e.out.decimal(d)
	default:
		f, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			return errs.New(errs.ErrBadInput, "the number %.40s is too large for a double", text)
		}
		e.out.double(f)
	}
	return nil
}
