package wire

import (
	"errors"
	"fmt"

	"github.com/parkalake/parka/internal/text"
)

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
