package output

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/parkalake/parka/schema"
)

// markVariants returns the columns' Arrow form with Arrow's own extension name on each
// VARIANT. DuckDB then decodes the values, and a program that lacks the type sees a struct.
func markVariants(columns *schema.Schema) *arrow.Schema {
	fields := make([]arrow.Field, len(columns.Fields))
	for i, f := range columns.Fields {
		fields[i] = marked(f.Arrow(), f.Type)
	}
	return arrow.NewSchema(fields, nil)
}

func marked(field arrow.Field, t schema.Type) arrow.Field {
	switch t.Kind {
	case schema.Variant:
		field.Metadata = arrow.NewMetadata(
			slices.Concat(field.Metadata.Keys(), []string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName}),
			slices.Concat(field.Metadata.Values(), []string{"arrow.parquet.variant", ""}))
	case schema.Struct:
		field.Type = arrow.StructOf(markVariants(&schema.Schema{Fields: t.Fields}).Fields()...)
	case schema.Array:
		field.Type = arrow.ListOfField(marked(field.Type.(*arrow.ListType).ElemField(), t.Elem.Type))
	case schema.Map:
		entries := field.Type.(*arrow.MapType)
		field.Type = arrow.MapOfFields(entries.KeyField(), marked(entries.ItemField(), t.Elem.Type))
	}
	return field
}

// relabelled is a batch under a schema that differs from its own in metadata only.
type relabelled struct {
	arrow.RecordBatch
	schema *arrow.Schema
}

func (r relabelled) Schema() *arrow.Schema { return r.schema }
