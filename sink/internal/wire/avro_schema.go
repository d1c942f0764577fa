package wire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/text"
)

// Reference is a schema that another one names. Those that it needs come before it.
type Reference struct{ Name, Definition string }

// AvroType reads an Avro schema. Unlike a table's it may have any union, and may hold itself.
func AvroType(definition string, references []Reference) (t *Type, err error) {
	names := avroNames{}
	for _, part := range append(references[:len(references):len(references)], Reference{Definition: definition}) {
		root, err := parseSchemaText(part.Definition)
		if err == nil {
			t, err = names.typeOf(root, "")
		}
		if err != nil {
			return nil, fmt.Errorf("the Avro schema: %w", err)
		}
	}
	return markCycles(t), nil
}

// avroNames holds the named types by their full names.
type avroNames map[string]*Type

var avroPrimitives = map[string]Type{
	"null": {Kind: Null}, "int": {Kind: Int}, "long": {Kind: Long}, "string": {Kind: String}, "bytes": {Kind: Bytes},
	"boolean": {Kind: Bool, fixed: true, size: 1}, "float": {Kind: Float, fixed: true, size: 4}, "double": {Kind: Double, fixed: true, size: 8},
}

// avroLogical says on which kind each logical type counts. On another, Avro ignores it.
var avroLogical = map[string]struct {
	Kind
	Logical
}{
	"date": {Int, Date}, "time-millis": {Int, TimeMillis}, "time-micros": {Long, TimeMicros},
	"timestamp-millis": {Long, TimestampMillis}, "timestamp-micros": {Long, TimestampMicros}, "timestamp-nanos": {Long, TimestampNanos},
	"local-timestamp-millis": {Long, LocalMillis}, "local-timestamp-micros": {Long, LocalMicros}, "local-timestamp-nanos": {Long, LocalNanos},
	"decimal": {Bytes, Decimal}, "variant": {Object, Variant},
}

func (n avroNames) typeOf(node Tree, namespace string) (*Type, error) {
	switch {
	case node.Is(String):
		name := node.Text()
		if primitive, ok := avroPrimitives[name]; ok {
			return &primitive, nil
		}
		if named := cmp.Or(n[namespace+"."+name], n[name]); named != nil {
			return named, nil
		}
		return nil, fmt.Errorf("type %s is not defined", text.Quote(name))
	case node.Is(Array):
		return n.union(node, namespace)
	case !node.Is(Object):
		return nil, errors.New("a type is missing")
	}
	t, err := n.complex(node, namespace)
	if err != nil {
		return nil, err
	}
	if _, primitive := avroPrimitives[node.Member("type").Text()]; primitive || defines(node) {
		annotateAvro(t, node)
	}
	return t, nil
}

// defines reports whether an object makes a type of its own, and does not merely name one.
func defines(node Tree) bool {
	switch node.Member("type").Text() {
	case "record", "error", "enum", "fixed", "array", "map":
		return true
	default:
		return false
	}
}

func annotateAvro(t *Type, node Tree) {
	if logical, ok := avroLogical[node.Member("logicalType").Text()]; ok && logical.Kind == t.Kind {
		precision, _ := node.Member("precision").Integer()
		scale, _ := node.Member("scale").Integer()
		t.Logical, t.Precision, t.Scale = logical.Logical, int(precision), int(scale)
	}
	t.called(node.Member("connect.name").Text(), parametersIn(node.Member("connect.parameters")))
	if t.Kind != Array || !t.Elem.IsEntry() {
		return
	}
	if strings.HasSuffix(t.Elem.Name, "Entry") || node.Member("items").Member("connect.internal.type").Text() == "MapEntry" {
		t.Logical = Entries
	}
}

func (n avroNames) union(node Tree, namespace string) (*Type, error) {
	t := &Type{Kind: Union}
	for branch := range node.Children() {
		member, err := n.typeOf(branch, namespace)
		if err != nil {
			return nil, err
		}
		if member.Kind == Union {
			return nil, errors.New("a union holds a union")
		}
		t.Fields = append(t.Fields, Field{Type: member})
	}
	return t, nil
}

func (n avroNames) complex(node Tree, namespace string) (t *Type, err error) {
	switch node.Member("type").Text() {
	case "array":
		t = &Type{Kind: Array}
		t.Elem, err = n.typeOf(node.Member("items"), namespace)
	case "map":
		t = &Type{Kind: Map}
		t.Elem, err = n.typeOf(node.Member("values"), namespace)
	case "fixed":
		size, ok := node.Member("size").Integer()
		if !ok || size < 0 || size > 1<<30 {
			return nil, errors.New("a fixed has no size")
		}
		t, _ = n.define(&Type{Kind: Bytes, fixed: true, size: int(size)}, node, namespace)
	case "enum":
		t, _ = n.define(&Type{Kind: String, symbols: map[int64]string{}}, node, namespace)
		for symbol := range node.Member("symbols").Children() {
			t.symbols[int64(len(t.symbols))] = symbol.Text()
		}
	case "record", "error":
		t, namespace = n.define(&Type{Kind: Object}, node, namespace)
		for field := range node.Member("fields").Children() {
			member, err := n.typeOf(field.Member("type"), namespace)
			if err != nil {
				return nil, err
			}
			t.Fields = append(t.Fields, Field{Name: field.Member("name").Text(), Type: member})
		}
	default:
		return n.typeOf(node.Member("type"), namespace)
	}
	return t, err
}

// define names a type, and returns the namespace of those within it.
func (n avroNames) define(t *Type, node Tree, namespace string) (*Type, string) {
	if own := node.Member("namespace"); own.Is(String) {
		namespace = own.Text()
	}
	t.Name = node.Member("name").Text()
	if dot := strings.LastIndexByte(t.Name, '.'); dot >= 0 {
		namespace = t.Name[:dot]
	} else if namespace != "" {
		t.Name = namespace + "." + t.Name
	}
	n[t.Name] = t
	return t, namespace
}
