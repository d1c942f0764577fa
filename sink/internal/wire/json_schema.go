package wire

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/text"
)

// JSONSchemaType reads the types out of a JSON Schema. Its other constraints are not checked.
func JSONSchemaType(definition string, references []Reference) (t *Type, err error) {
	s := jsonSchemas{documents: map[string]Tree{}, types: map[*Value]*Type{}}
	for _, part := range append(references[:len(references):len(references)], Reference{Definition: definition}) {
		if s.documents[part.Name], err = parseSchemaText(part.Definition); err != nil {
			return nil, fmt.Errorf("the JSON Schema: %w", err)
		}
	}
	if t, err = s.typeOf(s.documents[""], s.documents[""], 0); err != nil {
		return nil, fmt.Errorf("the JSON Schema: %w", err)
	}
	return markCycles(t), nil
}

type jsonSchemas struct {
	documents map[string]Tree
	// types holds each node's type, so that references to it share one.
	types map[*Value]*Type
}

var (
	jsonKinds   = map[string]Kind{"null": Null, "boolean": Bool, "integer": Long, "number": Double, "string": String, "array": Array, "object": Object}
	jsonFormats = map[string]Logical{"date-time": Timestamp, "date": Date}
)

func (s jsonSchemas) typeOf(node, document Tree, depth int) (t *Type, err error) {
	switch {
	case depth > maxDepth:
		return nil, errDeep
	case !node.Is(Object):
		return &Type{Kind: Any}, nil
	case s.types[&node[0]] != nil:
		return s.types[&node[0]], nil
	case node.Member("$ref").Is(String):
		if node, document, err = s.follow(node.Member("$ref").Text(), document); err != nil {
			return nil, err
		}
		return s.typeOf(node, document, depth+1)
	}
	t = &Type{Kind: jsonKind(node)}
	s.types[&node[0]] = t
	if t.Kind == String {
		t.Logical = jsonFormats[node.Member("format").Text()]
	}
	t.called(node.Member("title").Text(), parametersIn(node.Member("connect.parameters")))
	return t, s.addParts(t, node, document, depth+1)
}

func jsonKind(node Tree) Kind {
	if kind, ok := connectKinds[node.Member("connect.type").Text()]; ok && kind != Map {
		return kind
	}
	names := []string{node.Member("type").Text()}
	for name := range node.Member("type").Children() {
		names = append(names, name.Text())
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "null" })
	switch {
	case node.Member("properties").Len() > 0:
		return Object
	case node.Member("oneOf") != nil || node.Member("anyOf") != nil:
		return Union
	case node.Member("allOf") != nil:
		return Object
	case node.Member("type").Text() == "null":
		return Null
	case len(names) != 1 || jsonKinds[names[0]] == Null:
		return Any
	case names[0] != "object":
		return jsonKinds[names[0]]
	case node.Member("additionalProperties").Is(Object):
		return Map
	default:
		return Any
	}
}

func (s jsonSchemas) addParts(t *Type, node, document Tree, depth int) (err error) {
	switch t.Kind {
	case Array:
		if t.Elem, err = s.typeOf(node.Member("items"), document, depth); err == nil && t.Elem.IsEntry() && node.Member("connect.type").Text() == "map" {
			t.Logical = Entries
		}
	case Map:
		t.Elem, err = s.typeOf(node.Member("additionalProperties"), document, depth)
	case Union:
		for _, word := range []string{"oneOf", "anyOf"} {
			branches, branchErr := s.fieldsOf(node.Member(word), document, depth)
			t.Fields, err = append(t.Fields, branches...), cmp.Or(err, branchErr)
		}
	case Object:
		return s.addProperties(t, node, document, depth)
	}
	return err
}

func (s jsonSchemas) addProperties(t *Type, node, document Tree, depth int) error {
	parts, err := s.fieldsOf(node.Member("allOf"), document, depth)
	if err != nil {
		return err
	}
	own, err := s.fieldsOf(node.Member("properties"), document, depth)
	if len(own) == 0 && len(parts) == 1 && parts[0].Type.Kind != Object {
		t.Kind, t.Fields = Union, parts
		return err
	}
	seen := map[string]bool{}
	for _, part := range append(parts, Field{Type: &Type{Kind: Object, Fields: own}}) {
		for _, f := range part.Type.Fields {
			if part.Type.Kind == Object && !seen[f.Name] {
				seen[f.Name], t.Fields = true, append(t.Fields, f)
			}
		}
	}
	return err
}

// fieldsOf reads each child as a schema, in the order that Kafka Connect notes if it does.
func (s jsonSchemas) fieldsOf(parent, document Tree, depth int) (fields []Field, err error) {
	children := slices.SortedStableFunc(parent.Children(), func(a, b Tree) int {
		first, _ := a.Member("connect.index").Integer()
		second, _ := b.Member("connect.index").Integer()
		return cmp.Compare(first, second)
	})
	for _, child := range children {
		t, err := s.typeOf(child, document, depth)
		if err != nil {
			return nil, err
		}
		fields = append(fields, Field{Name: child[0].Name, Type: t})
	}
	return fields, nil
}

// follow finds what a $ref names, among the documents given. It fetches nothing.
func (s jsonSchemas) follow(reference string, document Tree) (node, itsDocument Tree, err error) {
	name, pointer, _ := strings.Cut(reference, "#")
	if name != "" {
		if document = s.documents[name]; document == nil {
			document = s.documents[path.Base(name)]
		}
	}
	node = document
	for step := range strings.SplitSeq(pointer, "/") {
		if unescaped, err := url.PathUnescape(step); err == nil {
			step = strings.NewReplacer("~1", "/", "~0", "~").Replace(unescaped)
		}
		if i, err := strconv.ParseUint(step, 10, 31); err == nil && node.Is(Array) && int(i) < node.Len() {
			node = slices.Collect(node.Children())[i]
		} else if step != "" {
			node = node.Member(step)
		}
	}
	if node == nil {
		return nil, nil, fmt.Errorf("$ref %s names nothing in it or its references", text.Quote(reference))
	}
	return node, document, nil
}
