package conform

import (
	"slices"

	"github.com/parkalake/parka/schema"
)

// Inferred returns the type that a new table takes from input of type t. Timestamps
// become microseconds, since Spark will not write to a table with others unless told to.
func Inferred(t schema.Type) schema.Type {
	if t.Kind == schema.Timestamp || t.Kind == schema.LocalTimestamp {
		t.Unit = schema.Micros
	}
	if t.Elem != nil {
		t.Elem = new(*t.Elem)
		t.Elem.Type = Inferred(t.Elem.Type)
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = Inferred(t.Fields[i].Type)
	}
	return t
}
