package sliceio

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

// Hudi names a key or ordering field inside a struct by a path, such as "source.lsn".

// Roots returns the columns in which paths begin.
func Roots(paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i], _, _ = strings.Cut(path, ".")
	}
	return names
}

// fieldAt returns the field at a path, with the path as its name.
func fieldAt(s *schema.Schema, path string) (field schema.Field, found bool) {
	for name := range strings.SplitSeq(path, ".") {
		if field, found = s.Field(name); !found {
			break
		}
		s = &schema.Schema{Fields: field.Type.Fields}
	}
	field.Name = path
	return field, found
}

// valuesAt returns the values at each path, or nil if the batch lacks one.
func valuesAt(batch arrow.RecordBatch, paths []string) []arrow.Array {
	values := make([]arrow.Array, len(paths))
	for i, path := range paths {
		names := strings.Split(path, ".")
		values[i] = columns.Named(batch, names[0])
		for _, name := range names[1:] {
			values[i] = member(values[i], name)
		}
		if values[i] == nil {
			return nil
		}
	}
	return values
}

func member(values arrow.Array, name string) arrow.Array {
	if structs, ok := values.(*array.Struct); ok {
		if at, found := structs.DataType().(*arrow.StructType).FieldIdx(name); found {
			return structs.Field(at)
		}
	}
	return nil
}
