package input

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/output"
	"github.com/parkalake/parka/schema"
)

// plainer returns the type that stands for an inferred one under Options.PlainTypes.
func (s *Source) plainer(name string, t schema.Type) schema.Type {
	stored := t
	switch {
	case !s.options.PlainTypes:
	case t.Kind == schema.Vector:
		stored = schema.ArrayOf(conform.ElementType(t))
	case holds(t, schema.Variant) || holds(t, schema.Vector):
		stored = plain(schema.String)
	}
	if stored.Kind != t.Kind {
		s.warn(fmt.Sprintf("column %q is stored as %s, because the table's readers have no type %s", name, stored, t))
	}
	return stored
}

func holds(t schema.Type, kind schema.Kind) bool {
	found := t.Kind == kind || t.Elem != nil && holds(t.Elem.Type, kind)
	for _, member := range t.Fields {
		found = found || holds(member.Type, kind)
	}
	return found
}

// takesJSON reports whether a column holds, as JSON, the values that are not text.
func (p *plan) takesJSON(field schema.Field) bool {
	return p.source.options.PlainTypes && field.Type.Kind == schema.String
}

// conform gives a batch with the plan's names the plan's types.
func (p *plan) conform(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	for i, values := range batch.Columns() {
		field, _ := p.schema.Field(batch.ColumnName(i))
		storage := values.DataType()
		if extension, ok := storage.(arrow.ExtensionType); ok {
			storage = extension.StorageType()
		}
		if !p.takesJSON(field) || !arrow.IsNested(storage.ID()) {
			continue
		}
		variants, err := conform.Input(batch, &schema.Schema{Fields: []schema.Field{{Name: field.Name, Type: plain(schema.Variant), Nullable: true}}})
		if err != nil {
			return nil, err
		}
		arrays, fields := append([]arrow.Array(nil), batch.Columns()...), batch.Schema().Fields()
		if arrays[i], err = output.AsJSON(variants.Column(0), field.Name); err != nil {
			return nil, err
		}
		fields[i].Type = arrays[i].DataType()
		batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, batch.NumRows())
	}
	return conform.InputNoting(batch, p.schema, p.noteNotJSON)
}
