package wire

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/parkalake/parka/internal/text"
)

// Parsing JSON is most of what a sink does, so it has a parser that keeps its position in a
// register and reads strings eight bytes at a time. What is rare is left to text.Scanner:
// escapes, numbers other than integers, and saying what is wrong.

// broken is the position that the functions here return for what they cannot parse.
const broken = -1

// JSON parses one JSON value. If t is not nil, values get their types from it, and
// those that it calls bytes are decoded. A value that disagrees with t is kept as it is.
func (p *Parser) JSON(source string, t *Type) (Tree, error) {
	start := p.begin(len(source))
	p.source = source
	if end := p.jsonValue(0, "", t, 0); end != broken && skipSpace(source, end) == len(source) {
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

func skipSpace(source string, at int) int {
	for at < len(source) && source[at] <= ' ' && (source[at] == ' ' || source[at] == '\n' || source[at] == '\r' || source[at] == '\t') {
		at++
	}
	return at
}

// jsonValue returns the position after the value that starts at or after at.
func (p *Parser) jsonValue(at int, name string, t *Type, depth int) int {
	source := p.source
	if at = skipSpace(source, at); at == len(source) {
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
	rest := p.source[at:]
	if len(rest) >= 4 && rest[:4] == "null" {
		p.add(Null, name, t, "", 0)
		return at + 4
	}
	literal, after := text.CutDigits(rest)
	if literal == "" || literal[0] == '0' && len(literal) > 1 || after != "" && (after[0] == '.' || after[0]|0x20 == 'e') {
		p.scanner.Reset(rest)
		literal = p.scanner.Literal()
	}
	switch literal {
	case "":
		return broken
	case "true":
		p.add(Bool, name, t, "", 1)
	case "false":
		p.add(Bool, name, t, "", 0)
	default:
		p.add(Number, name, t, literal, 0)
	}
	return at + len(literal)
}

// jsonText reads the string whose opening quote is at at.
func (p *Parser) jsonText(at int) (content string, end int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	source := p.source
	for end = at + 1; end+8 <= len(source); end += 8 {
		word := binary.LittleEndian.Uint64(BytesOf(source[end : end+8]))
		// The lowest of these bits is that of the first quote, backslash, control character or byte past ASCII.
		if special := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ') | word) & highs; special != 0 {
			if end += bits.TrailingZeros64(special) / 8; source[end] == '"' {
				return source[at+1 : end], end + 1
			}
			break
		}
	}
	s, start := &p.scanner, len(p.spare)
	s.Reset(source[at:])
	if p.spare = append(p.spare, s.Text()...); s.Fault() != "" {
		return "", broken
	}
	return p.kept(start), at + s.Offset()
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
	return base64.StdEncoding.AppendDecode(dst, BytesOf(encoded))
}

// BytesOf returns a string's bytes without a copy. They must not be written to.
func BytesOf(content string) []byte { return unsafe.Slice(unsafe.StringData(content), len(content)) }

func (p *Parser) jsonContainer(start int, kind Kind, name string, t *Type, depth int) int {
	source, opened, next := p.source, p.open(kind, name, t), 0
	closer := source[start] + 2 // as ] is to [, so } is to {
	at := skipSpace(source, start+1)
	for more := at == len(source) || source[at] != closer; more; {
		var member string
		var child *Type
		if kind == Object {
			member, at = p.jsonKey(at)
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
		if at = skipSpace(source, at); at == len(source) || source[at] != ',' && source[at] != closer {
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
	if at = skipSpace(source, at); at == len(source) || source[at] != '"' {
		return "", broken
	}
	if name, at = p.jsonText(at); at == broken {
		return "", broken
	}
	if at = skipSpace(source, at); at == len(source) || source[at] != ':' {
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
