package catalog

import (
	"fmt"
	"strings"

	"github.com/parkalake/parka/schema"
)

// scalarNames holds each type's name in Hive, and in Spark.
var scalarNames = map[schema.Kind][2]string{
	schema.Boolean: {"boolean", "boolean"}, schema.Int: {"int", "integer"}, schema.Long: {"bigint", "long"},
	schema.Float: {"float", "float"}, schema.Double: {"double", "double"}, schema.Date: {"date", "date"},
	schema.String: {"string", "string"}, schema.Enum: {"string", "string"}, schema.Bytes: {"binary", "binary"},
	schema.Timestamp: {"bigint", "timestamp"}, schema.LocalTimestamp: {"bigint", "timestamp_ntz"},
}

// asStored replaces a type that catalogs lack by the one that holds its values in a file.
func asStored(t schema.Type) schema.Type {
	switch bytes := (schema.Type{Kind: schema.Bytes}); {
	case t.Kind == schema.Fixed || t.Kind == schema.Vector:
		return bytes
	case t.Kind == schema.Time && t.Unit == schema.Millis:
		return schema.Type{Kind: schema.Int}
	case t.Kind == schema.Time:
		return schema.Type{Kind: schema.Long}
	case t.Kind == schema.Variant && len(t.Fields) > 0:
		return schema.StructOf(t.Fields...)
	case t.Kind == schema.Variant:
		return schema.StructOf(schema.Field{Name: "metadata", Type: bytes}, schema.Field{Name: "value", Type: bytes})
	default:
		return t
	}
}

func hiveType(t schema.Type, timestamps bool) string {
	switch t = asStored(t); {
	case t.Kind == schema.Decimal:
		return t.String()
	case t.Kind == schema.Array:
		return "array<" + hiveType(t.Elem.Type, timestamps) + ">"
	case t.Kind == schema.Map:
		return "map<string," + hiveType(t.Elem.Type, timestamps) + ">"
	case t.Kind == schema.Struct:
		members := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			members[i] = strings.ToLower(f.Name) + ":" + hiveType(f.Type, timestamps)
		}
		return "struct<" + strings.Join(members, ",") + ">"
	case timestamps && (t.Kind == schema.Timestamp || t.Kind == schema.LocalTimestamp):
		return "timestamp"
	default:
		return scalarNames[t.Kind][0]
	}
}

// sparkType returns JSON with Hudi's own spacing, so that neither sync takes the other's for a change.
func sparkType(t schema.Type) string {
	switch t = asStored(t); t.Kind {
	case schema.Decimal:
		return `"` + t.String() + `"`
	case schema.Array:
		return fmt.Sprintf(`{"type":"array", "elementType":%s,"containsNull":%t}`, sparkType(t.Elem.Type), t.Elem.Nullable)
	case schema.Map:
		return fmt.Sprintf(`{"type":"map", "keyType":"string","valueType":%s,"valueContainsNull":%t}`, sparkType(t.Elem.Type), t.Elem.Nullable)
	case schema.Struct:
		members := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			members[i] = fmt.Sprintf(`{"name":%+q,"type":%s,"nullable":%t,"metadata":{}}`, f.Name, sparkType(f.Type), f.Nullable)
		}
		return `{"type":"struct","fields":[` + strings.Join(members, ",") + `]}`
	default:
		return `"` + scalarNames[t.Kind][1] + `"`
	}
}
