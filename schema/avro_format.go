package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// Avro returns the schema as Avro JSON, with the names and layout that Spark
// gives it. The schema must be valid.
func (s *Schema) Avro() string {
	formatter := avroFormatter{defined: map[string]Type{}}
	root := Type{Kind: Struct, Name: cmp.Or(s.Name, "record"), Fields: s.Fields}
	return jsonText(formatter.format(root, "", ""))
}

// avroNode lists attributes in the order in which Java prints them.
type avroNode struct {
	Type           string      `json:"type"`
	Name           string      `json:"name,omitempty"`
	Namespace      *string     `json:"namespace,omitempty"`
	Doc            string      `json:"doc,omitempty"`
	Fields         []avroField `json:"fields,omitempty"`
	Symbols        []string    `json:"symbols,omitempty"`
	Items          any         `json:"items,omitempty"`
	Values         any         `json:"values,omitempty"`
	Size           int         `json:"size,omitempty"`
	LogicalType    string      `json:"logicalType,omitempty"`
	Precision      int         `json:"precision,omitempty"`
	Scale          *int        `json:"scale,omitempty"`
	Dimension      int         `json:"dimension,omitempty"`
	ElementType    string      `json:"elementType,omitempty"`
	StorageBacking string      `json:"storageBacking,omitempty"`
}

type avroField struct {
	Name    string          `json:"name"`
	Type    any             `json:"type"`
	Doc     string          `json:"doc,omitempty"`
	Default json.RawMessage `json:"default,omitempty"`
}

type avroFormatter struct {
	defined map[string]Type
}

var variantParts = []Field{
	{Name: "metadata", Type: Type{Kind: Bytes}, Doc: "Variant metadata component"},
	{Name: "value", Type: Type{Kind: Bytes}, Doc: "Variant value component"},
}

// format takes the full name of the enclosing record, and the name of the field.
func (f avroFormatter) format(t Type, record, field string) any {
	for _, known := range avroTimeTypes {
		if known.kind == t.Kind && known.unit == t.Unit {
			return avroNode{Type: known.stored.String(), LogicalType: known.name}
		}
	}
	place := joinPath(record, field)
	node := avroNode{Type: t.Kind.String(), LogicalType: t.annotation}
	switch t.Kind {
	case Array:
		node.Items = f.union(*t.Elem, record, field)
	case Map:
		node.Values = f.union(*t.Elem, record, field)
	case Struct, Variant:
		return f.record(t, place)
	case Enum:
		node.Symbols = t.Symbols
		return f.named(node, t, place)
	case Fixed:
		node.Size = t.Size
		return f.named(node, t, place+".fixed")
	case Decimal:
		node = avroNode{Type: "bytes", LogicalType: "decimal", Precision: t.Precision, Scale: &t.Scale, Size: t.Size}
		if t.Size > 0 {
			node.Type = "fixed"
			return f.named(node, t, place+".fixed")
		}
	case Vector:
		// Each column defines the type in a namespace of its own, because hudi-rs
		// cannot read the bare reference that Spark writes for a second one.
		node = avroNode{
			Type: "fixed", Size: t.Dimension * t.Element.Width(), LogicalType: "vector",
			Dimension: t.Dimension, ElementType: t.Element.String(), StorageBacking: vectorBacking,
		}
		return f.named(node, t, fmt.Sprintf("%s.vector_%s_%d", place, strings.ToLower(t.Element.String()), t.Dimension))
	default:
		if t.annotation == "" {
			return node.Type
		}
	}
	return node
}

func (f avroFormatter) union(field Field, record, name string) any {
	node := f.format(field.Type, record, name)
	switch {
	case !field.Nullable:
		return node
	case field.NullLast:
		return []any{node, "null"}
	default:
		return []any{"null", node}
	}
}

func (f avroFormatter) record(t Type, place string) any {
	node, fields := avroNode{Type: "record", LogicalType: t.annotation}, t.Fields
	if t.Kind == Variant {
		if node.LogicalType = "variant"; len(fields) == 0 {
			fields = variantParts
		}
	}
	named := f.named(node, t, place)
	node, ok := named.(avroNode)
	if !ok {
		return named
	}
	full := joinPath(*node.Namespace, node.Name)
	for _, field := range fields {
		formatted := avroField{Name: field.Name, Type: f.union(field, full, field.Name), Doc: field.Doc}
		if field.Default != "" {
			formatted.Default = json.RawMessage(field.Default)
		} else if field.Nullable && !field.NullLast {
			formatted.Default = json.RawMessage("null")
		}
		node.Fields = append(node.Fields, formatted)
	}
	return node
}

// named gives a definition its name. Avro allows one definition of a name, so a
// repeat becomes a reference, or is named after its place if it cannot be one.
func (f avroFormatter) named(node avroNode, t Type, place string) any {
	full := cmp.Or(t.Name, place)
	for attempt := 0; ; attempt++ {
		earlier, taken := f.defined[full]
		if !taken {
			break
		}
		if t.Name == full && strings.Contains(full, ".") && earlier.Equal(t) && earlier.Size == t.Size {
			return full
		}
		full = place + strings.Repeat("_", attempt)
	}
	f.defined[full] = t
	namespace, name := splitName(full)
	node.Name, node.Namespace, node.Doc = name, &namespace, t.doc
	return node
}
