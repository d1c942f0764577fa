package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/schema"
)

// declaredKey is the field metadata that keeps a type which Spark lacks. Such a
// field is stored as Spark would store it, and other readers need not know.
const declaredKey = "parka:type"

// Store returns the Lance schema that Hudi with Spark would write for s, which
// must hold no map, VARIANT or INT8 vector.
func Store(s *schema.Schema) []container.Field {
	var stored []container.Field
	for _, f := range s.Fields {
		stored = appendField(stored, f, -1)
	}
	return stored
}

func appendField(stored []container.Field, f schema.Field, parent int) []container.Field {
	id := len(stored)
	field := container.Field{Name: f.Name, LogicalType: logicalType(f.Type), ID: id, Parent: parent, Nullable: f.Nullable}
	if text := declaredText(f.Type); text != "" {
		field.Metadata = map[string]string{declaredKey: text}
	}
	stored = append(stored, field)
	switch f.Type.Kind {
	case schema.Array:
		element := *f.Type.Elem
		element.Name = "element"
		stored = appendField(stored, element, id)
	case schema.Struct:
		for _, member := range f.Type.Fields {
			stored = appendField(stored, member, id)
		}
	}
	return stored
}

// Declare returns the stored fields with the notes that Store would have made on
// those of the same path in s.
func Declare(stored []container.Field, s *schema.Schema) []container.Field {
	declared := slices.Clone(stored)
	types := map[int]schema.Type{-1: schema.StructOf(s.Fields...)}
	for i, f := range stored {
		switch parent := types[f.Parent]; parent.Kind {
		case schema.Array:
			types[f.ID] = parent.Elem.Type
		case schema.Struct:
			member, _ := (&schema.Schema{Fields: parent.Fields}).Field(f.Name)
			types[f.ID] = member.Type
		}
		if text := declaredText(types[f.ID]); text != "" {
			declared[i].Metadata = map[string]string{}
			maps.Copy(declared[i].Metadata, f.Metadata)
			declared[i].Metadata[declaredKey] = text
		}
	}
	return declared
}

var logicalTypes = map[schema.Kind]string{
	schema.Boolean: "bool", schema.Int: "int32", schema.Long: "int64", schema.Float: "float", schema.Double: "double",
	schema.String: "string", schema.Enum: "string", schema.Bytes: "binary", schema.Fixed: "binary",
	schema.Date: "date32:day", schema.Time: "int64",
	schema.Timestamp: "timestamp:us:UTC", schema.LocalTimestamp: "timestamp:us:-",
	schema.Array: "list", schema.Struct: "struct",
}

func logicalType(t schema.Type) string {
	switch {
	case t.Kind == schema.Decimal:
		return fmt.Sprintf("decimal:128:%d:%d", t.Precision, t.Scale)
	case t.Kind == schema.Vector:
		return fmt.Sprintf("fixed_size_list:%s:%d", strings.ToLower(t.Element.String()), t.Dimension)
	case t.Kind == schema.Time && t.Unit == schema.Millis:
		return "int32"
	case t.Kind == schema.Array && t.Elem.Type.Kind == schema.Struct:
		return "list.struct"
	default:
		return logicalTypes[t.Kind]
	}
}

var declaredTimes = map[string]schema.Type{
	"time-millis":            {Kind: schema.Time, Unit: schema.Millis},
	"time-micros":            {Kind: schema.Time},
	"timestamp-millis":       {Kind: schema.Timestamp, Unit: schema.Millis},
	"local-timestamp-millis": {Kind: schema.LocalTimestamp, Unit: schema.Millis},
}

// declaredText returns the value of declaredKey, or "" for a type that Spark has.
func declaredText(t schema.Type) string {
	switch t.Kind {
	case schema.Fixed:
		return "fixed:" + strconv.Itoa(t.Size)
	case schema.Enum:
		symbols, _ := json.Marshal(t.Symbols) // strings always encode
		return "enum:" + string(symbols)
	}
	for text, declared := range declaredTimes {
		if declared.Equal(t) {
			return text
		}
	}
	return ""
}

func parseDeclared(text string) (schema.Type, bool) {
	switch name, parameter, _ := strings.Cut(text, ":"); name {
	case "fixed":
		size, err := strconv.Atoi(parameter)
		return schema.Type{Kind: schema.Fixed, Size: size}, err == nil && size > 0
	case "enum":
		t := schema.Type{Kind: schema.Enum}
		err := json.Unmarshal([]byte(parameter), &t.Symbols)
		return t, err == nil && len(t.Symbols) > 0
	default:
		t, ok := declaredTimes[text]
		return t, ok
	}
}
