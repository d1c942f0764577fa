package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"unsafe"

	"github.com/parkalake/parka/internal/text"
)

// JSON parses one JSON value. If t is not nil, values get their types from it, and
// those that it calls bytes are decoded. A value that disagrees with t is kept as it is.
func (p *Parser) JSON(source string, t *Type) (Tree, error) {
	s, start := &p.scanner, p.begin(len(source))
	s.Reset(source)
	err := p.jsonValue(source, "", t, 0)
	if err == nil && !s.Done() {
		s.Expected("the end")
	}
	if err == nil && s.Fault() != "" {
		err = errors.New(s.Fault())
	}
	if err != nil {
		return nil, fmt.Errorf("broken JSON: %w", err)
	}
	return p.since(start), nil
}

func (p *Parser) jsonValue(source, name string, t *Type, depth int) error {
	s := &p.scanner
	first := s.Peek()
	if t != nil && t.Kind == Union {
		t = t.sole()
	}
	switch first {
	case '"':
		p.jsonString(name, t, p.stable(source, s.Text()))
	case '{', '[':
		return p.jsonContainer(source, name, t, depth)
	default:
		switch literal := s.Literal(); first {
		case 'n':
			p.add(Null, name, t, "", 0)
		case 't':
			p.add(Bool, name, t, "", 1)
		case 'f':
			p.add(Bool, name, t, "", 0)
		default:
			p.add(Number, name, t, literal, 0)
		}
	}
	return nil
}

// stable copies text that lies in the scanner's own buffer, which its next string overwrites.
func (p *Parser) stable(source, scanned string) string {
	if uintptr(unsafe.Pointer(unsafe.StringData(scanned)))-uintptr(unsafe.Pointer(unsafe.StringData(source))) < uintptr(len(source)) {
		return scanned
	}
	start := len(p.spare)
	p.spare = append(p.spare, scanned...)
	return p.kept(start)
}

func (p *Parser) jsonString(name string, t *Type, content string) {
	if t != nil && t.Kind == Bytes {
		start := len(p.spare)
		if decoded, err := AppendBase64(p.spare, content); err == nil {
			p.spare = decoded
			p.add(Bytes, name, t, p.kept(start), 0)
			return
		}
	}
	p.add(String, name, t, content, 0)
}

// AppendBase64 appends the bytes that padded, standard Base64 text stands for.
func AppendBase64(dst []byte, encoded string) ([]byte, error) {
	return base64.StdEncoding.AppendDecode(dst, BytesOf(encoded))
}

// BytesOf returns a string's bytes without a copy. They must not be written to.
func BytesOf(content string) []byte { return unsafe.Slice(unsafe.StringData(content), len(content)) }

func (p *Parser) jsonContainer(source, name string, t *Type, depth int) (err error) {
	if err := p.room(depth); err != nil {
		return err
	}
	s := &p.scanner
	kind, closer, start := Object, byte('}'), s.Offset()
	if s.Peek() == '[' {
		kind, closer = Array, ']'
	}
	at, next := p.open(kind, name, t), 0
	for more := s.Enter(closer); more && err == nil; more = s.Next(closer) {
		var member string
		var child *Type
		if kind == Object {
			member = p.stable(source, s.Key())
		}
		switch {
		case t == nil:
		case t.Kind != Object:
			child = t.Elem
		case kind == Object:
			child, next = t.member(member, next)
		case next < len(t.Fields): // a map's entry, as a pair
			member, child = t.Fields[next].Name, t.Fields[next].Type
			next++
		}
		if err = p.jsonValue(source, member, child, depth+1); len(p.values) > p.limit {
			err = errLarge
		}
	}
	if err == nil && s.Fault() == "" {
		p.values[at].Text = source[start:s.Offset()]
	}
	p.close(at)
	return err
}

// sole returns the one branch of a union that is not null, or else the union.
func (t *Type) sole() *Type {
	var found *Type
	for _, branch := range t.Fields {
		if branch.Type.Kind == Null {
			continue
		}
		if found != nil {
			return t
		}
		found = branch.Type
	}
	if found == nil {
		return t
	}
	return found
}

// Resolved sees through a union with null.
func (t *Type) Resolved() *Type {
	if t != nil && t.Kind == Union {
		return t.sole()
	}
	return t
}

var connectKinds = map[string]Kind{
	"boolean": Bool, "int8": Int, "int16": Int, "int32": Int, "int64": Long, "float": Float, "float32": Float, "double": Double,
	"float64": Double, "bytes": Bytes, "string": String, "array": Array, "map": Map, "struct": Object,
}

// ConnectType reads the schema that Kafka Connect's JsonConverter sends with a message.
func ConnectType(definition string) (*Type, error) {
	root, err := parseSchemaText(definition)
	if err != nil {
		return nil, err
	}
	return connectType(root)
}

func connectType(node Tree) (t *Type, err error) {
	kind, known := connectKinds[node.Member("type").Text()]
	if !known {
		return nil, fmt.Errorf("%s is not one of Kafka Connect's types", text.Quote(node.Member("type").Text()))
	}
	t = &Type{Kind: kind}
	switch kind {
	case Array:
		t.Elem, err = connectType(node.Member("items"))
	case Map:
		key, keyErr := connectType(node.Member("keys"))
		t.Elem, err = connectType(node.Member("values"))
		if err = errors.Join(keyErr, err); err == nil && key.Kind != String {
			t = entriesOf(key, t.Elem)
		}
	case Object:
		for field := range node.Member("fields").Children() {
			member, err := connectType(field)
			if err != nil {
				return nil, err
			}
			t.Fields = append(t.Fields, Field{Name: field.Member("field").Text(), Type: member})
		}
	}
	t.called(node.Member("name").Text(), parametersIn(node.Member("parameters")))
	return t, err
}
