package variant

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/internal/errs"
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
	out     builder
	input   bytes.Buffer // which jsontext reads in place
	decoder jsontext.Decoder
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

var allowRepeats = jsontext.AllowDuplicateNames(true)

func (e *Encoder) document(json []byte, depth int) error {
	e.input = *bytes.NewBuffer(json)
	e.decoder.Reset(&e.input, allowRepeats)
	if err := e.value(e.decoder.PeekKind(), depth); err != nil {
		return describe(err)
	}
	if rest := bytes.TrimLeft(json[e.decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return errs.New(errs.ErrBadInput, "invalid JSON at byte %d: text follows the value", len(json)-len(rest)+1)
	}
	return nil
}

func describe(err error) error {
	if errors.Is(err, io.EOF) {
		return errs.New(errs.ErrBadInput, "invalid JSON: the text is empty")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errs.New(errs.ErrBadInput, "invalid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return err
}

func (e *Encoder) value(kind jsontext.Kind, depth int) error {
	if kind == '{' || kind == '[' {
		return e.container(kind, depth)
	}
	raw, err := e.decoder.ReadValue()
	if err != nil {
		return err
	}
	switch kind {
	case '"':
		e.out.data = appendBytes(e.out.data, typeString, e.unquote(raw))
	case '0':
		return e.number(raw)
	case 'n':
		e.out.primitive(typeNull)
	default:
		e.out.bool(kind == 't')
	}
	return nil
}

func (e *Encoder) container(kind jsontext.Kind, depth int) error {
	if depth >= MaxDepth {
		return errTooDeep
	}
	if _, err := e.decoder.ReadToken(); err != nil {
		return err
	}
	at := e.out.open()
	for next := e.decoder.PeekKind(); next != '}' && next != ']'; next = e.decoder.PeekKind() {
		if kind == '[' {
			e.out.element()
		} else {
			name, err := e.decoder.ReadValue()
			if err != nil {
				return err
			}
			e.out.field(e.unquote(name))
			next = e.decoder.PeekKind()
		}
		if err := e.value(next, depth+1); err != nil {
			return err
		}
	}
	if kind == '[' {
		e.out.closeArray(at)
	} else {
		e.out.closeObject(at)
	}
	_, err := e.decoder.ReadToken()
	return err
}

// unquote takes a string that the decoder has checked, so it cannot fail.
func (e *Encoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	e.out.scratch, _ = jsontext.AppendUnquote(e.out.scratch[:0], quoted)
	return e.out.scratch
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
