package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/segmentio/asm/base64"

	"github.com/parkalake/parka/internal/jsonspan"
)

// Parsing JSON is most of what a sink does, so it has a parser that keeps its position in a
// register. Saying what is wrong is left to text.Scanner.

const broken = jsonspan.Broken

// JSON parses one JSON value. If t is not nil, values get their types from it, and
// those that it calls bytes are decoded. A value that disagrees with t is kept as it is.
func (p *Parser) JSON(source string, t *Type) (Tree, error) {
	start := p.begin(len(source))
	p.source = source
	if end := p.jsonValue(0, "", t, 0); end != broken && jsonspan.Space(source, end) == len(source) {
		return p.since(start), nil
	}
	s := &p.scanner
	s.Reset(source)
	if s.Skip(); !s.Done() {
		s.Expected("the end")
	}
	fault := errDeep
	if s.Fault() != "" {
		fault = errors.New(s.Fault())
	} else if len(p.values) > p.limit {
		fault = errLarge
	}
	return nil, fmt.Errorf("broken JSON: %w", fault)
}

// jsonValue returns the position after the value that starts at or after at.
func (p *Parser) jsonValue(at int, name string, t *Type, depth int) int {
	source := p.source
	if at = jsonspan.Space(source, at); at == len(source) {
		return broken
	}
	switch t = t.Resolved(); source[at] {
	case '"':
		content, end := p.jsonText(at)
		if t != nil && t.Kind == Bytes {
			p.jsonBytes(name, t, content)
		} else {
			p.add(String, name, t, content, 0)
		}
		return end
	case '{':
		return p.jsonContainer(at, Object, name, t, depth)
	case '[':
		return p.jsonContainer(at, Array, name, t, depth)
	default:
		return p.jsonLiteral(at, name, t)
	}
}

func (p *Parser) jsonLiteral(at int, name string, t *Type) int {
	switch rest := p.source[at:]; {
	case rest[0] > '9':
		if strings.HasPrefix(rest, "null") {
			p.add(Null, name, t, "", 0)
			return at + len("null")
		}
		if strings.HasPrefix(rest, "true") {
			p.add(Bool, name, t, "", 1)
			return at + len("true")
		}
		if strings.HasPrefix(rest, "false") {
			p.add(Bool, name, t, "", 0)
			return at + len("false")
		}
	default:
		if end := jsonspan.Number(rest, 0); end != broken {
			p.add(Number, name, t, rest[:end], 0)
			return at + end
		}
	}
	p.scanner.Reset(p.source[at:])
	if word := p.scanner.Literal(); word != "" { // NaN or an infinity
		p.add(Number, name, t, word, 0)
		return at + len(word)
	}
	return broken
}

// jsonText reads the string whose opening quote is at at.
func (p *Parser) jsonText(at int) (content string, end int) {
	source := p.source
	if end = jsonspan.Plain(source, at+1); end < len(source) && source[end] == '"' {
		return source[at+1 : end], end + 1
	}
	start := len(p.spare)
	p.spare, end = jsonspan.Unquote(p.spare, source, at)
	return p.kept(start), end
}

func (p *Parser) jsonBytes(name string, t *Type, encoded string) {
	start := len(p.spare)
	if decoded, err := AppendBase64(p.spare, encoded); err == nil {
		p.spare = decoded
		p.add(Bytes, name, t, p.kept(start), 0)
	} else {
		p.add(String, name, t, encoded, 0)
	}
}

// AppendBase64 appends the bytes that padded, standard Base64 text stands for.
func AppendBase64(dst []byte, encoded string) ([]byte, error) {
	const overrun = 32 // the decoder stores whole vectors
	dst = slices.Grow(dst, len(encoded)/4*3+overrun)
	n, err := base64.StdEncoding.Decode(dst[len(dst):cap(dst)], BytesOf(encoded))
	return dst[:len(dst)+n], err
}

// BytesOf returns a string's bytes without a copy. They must not be written to.
func BytesOf(content string) []byte { return unsafe.Slice(unsafe.StringData(content), len(content)) }

func (p *Parser) jsonContainer(start int, kind Kind, name string, t *Type, depth int) int {
	source, opened, next := p.source, p.open(kind, name, t), 0
	closer := source[start] + 2 // as ] is to [, so } is to {
	at := jsonspan.Space(source, start+1)
	for more := at == len(source) || source[at] != closer; more; {
		var member string
		var child *Type
		if kind == Object {
			// Nearly every name is plain, with nothing between it and its colon.
			if end := jsonspan.Plain(source, at+1); end+1 < len(source) && source[at] == '"' && source[end:end+2] == `":` {
				member, at = source[at+1:end], end+2
			} else {
				member, at = p.jsonKey(at)
			}
		}
		if at == broken || p.room(depth) != nil {
			return broken
		}
		if t != nil {
			member, child, next = t.child(kind, member, next)
		}
		if at = p.jsonValue(at, member, child, depth+1); at == broken {
			return broken
		}
		if at = jsonspan.Space(source, at); at == len(source) || source[at] != ',' && source[at] != closer {
			return broken
		}
		if more = source[at] == ','; more {
			at++
		}
	}
	p.values[opened].Text = source[start : at+1]
	p.close(opened)
	return at + 1
}

// jsonKey reads a member's name and its colon.
func (p *Parser) jsonKey(at int) (name string, end int) {
	source := p.source
	if at = jsonspan.Space(source, at); at == len(source) || source[at] != '"' {
		return "", broken
	}
	if name, at = p.jsonText(at); at == broken {
		return "", broken
	}
	if at = jsonspan.Space(source, at); at == len(source) || source[at] != ':' {
		return "", broken
	}
	return name, at + 1
}

// child returns the name and type of the next part of an array or object.
func (t *Type) child(of Kind, name string, next int) (_ string, child *Type, after int) {
	switch {
	case t.Kind != Object:
		return name, t.Elem, next
	case of == Object:
		child, after = t.member(name, next)
		return name, child, after
	case next < len(t.Fields): // a map's entry, as a pair
		return t.Fields[next].Name, t.Fields[next].Type, next + 1
	default:
		return name, nil, next
	}
}
