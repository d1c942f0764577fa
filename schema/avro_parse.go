package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// maxNodes bounds a schema whose named types refer to each other many times over.
const maxNodes = 200_000

// ParseAvro reads the JSON text of an Avro record schema.
//
// It takes what Hudi writes even where strict Avro parsers do not, such as a
// bare name that refers to the null namespace. Unions of several types and
// recursive types are refused by name.
func ParseAvro(text string) (*Schema, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var root any
	if err := decoder.Decode(&root); err != nil {
		return nil, errs.New(errs.ErrInvalid, "the Avro schema is not JSON: %w", err)
	}
	parser := avroParser{named: map[string]*namedType{}}
	top, err := parser.field(root, avroPlace{})
	if err != nil {
		return nil, err
	}
	if top.Type.Kind != Struct {
		return nil, errs.New(errs.ErrInvalid, "the Avro schema is a %s, not a record", top.Type)
	}
	return &Schema{Name: top.Type.Name, Fields: top.Type.Fields}, nil
}

type avroParser struct {
	named map[string]*namedType // nil while the definition is being read
	nodes int
}

type namedType struct {
	Type
	nodes int
}

type avroPlace struct {
	namespace, path string
	depth           int
}

func (p avroPlace) fail(kind error, format string, args ...any) error {
	if p.path == "" {
		return errs.New(kind, "Avro schema: %s", fmt.Sprintf(format, args...))
	}
	return errs.New(kind, "Avro schema, column %q: %s", p.path, fmt.Sprintf(format, args...))
}

type avroObject map[string]any

func (o avroObject) text(key string) string {
	text, _ := o[key].(string)
	return text
}

// number also takes a numeric string, as Hudi does for a vector's dimension.
func (o avroObject) number(key string) int {
	n, err := json.Number(fmt.Sprint(o[key])).Int64()
	if err != nil || n < 0 || n > 1<<30 {
		return 0
	}
	return int(n)
}

func (p *avroParser) field(node any, at avroPlace) (field Field, err error) {
	if branches, ok := node.([]any); ok {
		switch {
		case len(branches) == 1:
			node = branches[0]
		case len(branches) == 2 && isAvroNull(branches[0]):
			node, field.Nullable = branches[1], true
		case len(branches) == 2 && isAvroNull(branches[1]):
			node, field.Nullable, field.NullLast = branches[0], true, true
		default:
			return field, at.fail(errs.ErrUnsupported, "a union of several types is not supported")
		}
	}
	field.Type, err = p.parseType(node, at)
	return field, err
}

func isAvroNull(node any) bool {
	if object, ok := node.(map[string]any); ok {
		node = object["type"]
	}
	return node == "null"
}

func (p *avroParser) parseType(node any, at avroPlace) (Type, error) {
	if p.nodes++; p.nodes > maxNodes || at.depth > maxDepth {
		return Type{}, at.fail(errs.ErrUnsupported, "more than %d types or %d levels", maxNodes, maxDepth)
	}
	switch node := node.(type) {
	case string:
		return p.reference(node, at)
	case map[string]any:
		return p.object(node, at)
	default:
		return Type{}, at.fail(errs.ErrInvalid, "%v is not a type", node)
	}
}

var avroPrimitives = map[string]Kind{
	"boolean": Boolean, "int": Int, "long": Long, "float": Float, "double": Double, "string": String, "bytes": Bytes,
}

func (p *avroParser) reference(name string, at avroPlace) (Type, error) {
	if kind, ok := avroPrimitives[name]; ok {
		return Type{Kind: kind}, nil
	}
	if name == "null" {
		return Type{}, at.fail(errs.ErrUnsupported, "the null type is not supported")
	}
	for _, candidate := range []string{joinPath(at.namespace, name), name} {
		if known, ok := p.named[candidate]; ok {
			if known == nil {
				return Type{}, at.fail(errs.ErrUnsupported, "the recursive type %q is not supported", name)
			}
			p.nodes += known.nodes
			return known.Type, nil
		}
	}
	return Type{}, at.fail(errs.ErrInvalid, "unknown type %q", name)
}

func (p *avroParser) object(node avroObject, at avroPlace) (t Type, err error) {
	at.depth++
	switch name := node.text("type"); name {
	case "array":
		return p.container(Array, node["items"], at)
	case "map":
		return p.container(Map, node["values"], at)
	case "record", "fixed", "enum":
		return p.define(node, at)
	default:
		if t, err = p.parseType(node["type"], at); err != nil {
			return t, err
		}
		return withLogicalType(t, node, at)
	}
}

func (p *avroParser) container(kind Kind, element any, at avroPlace) (Type, error) {
	elem, err := p.field(element, at)
	return Type{Kind: kind, Elem: &elem}, err
}

func (p *avroParser) define(node avroObject, at avroPlace) (t Type, err error) {
	t.Name, t.doc = node.text("name"), node.text("doc")
	if namespace, ok := node["namespace"].(string); ok {
		at.namespace = namespace
	}
	if !strings.Contains(t.Name, ".") {
		t.Name = joinPath(at.namespace, t.Name)
	}
	at.namespace, _ = splitName(t.Name)
	p.named[t.Name] = nil
	name, before := t.Name, p.nodes
	switch node.text("type") {
	case "record":
		t.Kind = Struct
		t.Fields, err = p.fields(node, at)
	case "fixed":
		if t.Kind, t.Size = Fixed, node.number("size"); t.Size == 0 {
			err = at.fail(errs.ErrInvalid, "a fixed needs a size")
		}
	default:
		t.Kind = Enum
		symbols, _ := node["symbols"].([]any)
		for _, symbol := range symbols {
			t.Symbols = append(t.Symbols, fmt.Sprint(symbol))
		}
	}
	if err == nil {
		t, err = withLogicalType(t, node, at)
	}
	p.named[name] = &namedType{Type: t, nodes: p.nodes - before}
	return t, err
}

func (p *avroParser) fields(record avroObject, at avroPlace) ([]Field, error) {
	nodes, ok := record["fields"].([]any)
	if !ok {
		return nil, at.fail(errs.ErrInvalid, "a record needs fields")
	}
	fields := make([]Field, len(nodes))
	for i, raw := range nodes {
		object, _ := raw.(map[string]any)
		node, inner := avroObject(object), at
		inner.path = joinPath(at.path, node.text("name"))
		field, err := p.field(node["type"], inner)
		if err != nil {
			return nil, err
		}
		field.Name, field.Doc = node.text("name"), node.text("doc")
		if value := node["default"]; value != nil {
			field.Default = jsonText(value)
		}
		fields[i] = field
	}
	return fields, nil
}

// jsonText encodes values that came from JSON or are plain strings, which cannot fail.
func jsonText(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}

func splitName(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}
