package conform

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

// VariantParts are the two fields in which a VARIANT is stored, in Arrow's order.
var VariantParts = func() (parts []schema.Field) {
	for _, part := range (schema.Type{Kind: schema.Variant}).Arrow().(*arrow.StructType).Fields() {
		parts = append(parts, schema.Field{Name: part.Name, Type: schema.Type{Kind: schema.Bytes}})
	}
	return parts
}()

// errNoBytes is for what package variant takes as SQL null, but other engines as damage.
var errNoBytes = errors.New("its metadata and value are empty, and yet it is not null")

func (c column) toVariant(values arrow.Array) (arrow.Array, *errs.InputError) {
	t, _ := values.DataType().(*arrow.StructType)
	switch encoded := t != nil && hasBytes(t, "metadata"); {
	case encoded && len(t.FieldIndices("typed_value")) > 0:
		return nil, &errs.InputError{Column: c.path, Cause: "the variant is shredded", Remedy: "give it unshredded, or as a Parquet file"}
	case encoded && hasBytes(t, "value") && t.NumFields() == 2:
		return c.checkVariants(values)
	case c.stored:
		return c.mismatch(values)
	default:
		return c.encodeVariants(values)
	}
}

func hasBytes(t *arrow.StructType, name string) bool {
	field, ok := t.FieldByName(name)
	if !ok {
		return false
	}
	own, err := typeOf(field.Type)
	return err == nil && own.Kind == schema.Bytes
}

// typeOf returns the type that holds values of an Arrow type.
func typeOf(t arrow.DataType) (schema.Type, error) {
	s, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{{Type: t}}, nil))
	if err != nil {
		return schema.Type{}, err
	}
	return s.Fields[0].Type, nil
}

func (c column) checkVariants(values arrow.Array) (arrow.Array, *errs.InputError) {
	converted, err := c.as(schema.StructOf(VariantParts...)).toStruct(values)
	if err != nil || c.stored || c.sound {
		return converted, err
	}
	for row := range converted.Len() {
		if !c.counts(converted, row) {
			continue
		}
		value := variantAt(converted, row)
		reason := value.Validate()
		if value.IsZero() {
			reason = errNoBytes
		}
		if reason != nil {
			return nil, at(row, text.Refusal(c.path, "these bytes", c.Type, reason))
		}
	}
	return converted, nil
}

func variantAt(values arrow.Array, row int) variant.Value {
	parts := values.(*array.Struct)
	return variant.Value{Metadata: parts.Field(0).(*array.Binary).Value(row), Data: parts.Field(1).(*array.Binary).Value(row)}
}

// encodeVariants makes variants of typed values.
func (c column) encodeVariants(values arrow.Array) (arrow.Array, *errs.InputError) {
	own, cause := typeOf(values.DataType())
	if unknown, ok := errors.AsType[*errs.InputError](cause); ok {
		unknown.Column = c.path
		return nil, unknown
	}
	plain, err := c.as(own).convert(values)
	if err != nil {
		return nil, err
	}
	get := getter(plain, own)
	return c.build(plain, func(b *text.Builder, row int) *errs.InputError {
		value, reason := variant.Of(get(row))
		if reason != nil {
			return text.Refusal(c.path, "the value", c.Type, reason)
		}
		return b.AppendVariant(value)
	})
}

// getter gives rows as the Go values that variant.Of takes.
func getter(values arrow.Array, t schema.Type) func(row int) any {
	get := valueGetter(values, t)
	return func(row int) any {
		if values.IsNull(row) {
			return nil
		}
		return get(row)
	}
}

func valueGetter(values arrow.Array, t schema.Type) func(row int) any {
	switch t.Kind {
	case schema.Variant:
		return func(row int) any { return variantAt(values, row) }
	case schema.Struct:
		return structGetter(values.(*array.Struct), t)
	case schema.Map:
		return mapGetter(values.(*array.Map), t)
	case schema.Array, schema.Vector:
		return listGetter(values.(array.ListLike), t)
	case schema.Date, schema.Time, schema.LocalTimestamp:
		spell := text.Appender(values, t)
		return func(row int) any { return string(spell(nil, row)) }
	}
	switch v := values.(type) {
	case *array.Int8:
		return func(row int) any { return v.Value(row) }
	case *array.Float32:
		return func(row int) any { return v.Value(row) }
	case *array.Float64:
		return func(row int) any { return v.Value(row) }
	case *array.Timestamp:
		return func(row int) any { return v.Value(row).ToTime(v.DataType().(*arrow.TimestampType).Unit) }
	case *array.Decimal128:
		return func(row int) any {
			return variant.Decimal{High: v.Value(row).HighBits(), Low: v.Value(row).LowBits(), Scale: t.Scale}
		}
	default:
		return values.GetOneForMarshal
	}
}

func structGetter(values *array.Struct, t schema.Type) func(row int) any {
	members := make([]func(int) any, len(t.Fields))
	for i, field := range t.Fields {
		members[i] = getter(values.Field(i), field.Type)
	}
	return func(row int) any {
		object := make(map[string]any, len(members))
		for i, member := range members {
			object[t.Fields[i].Name] = member(row)
		}
		return object
	}
}

func mapGetter(values *array.Map, t schema.Type) func(row int) any {
	keys, item := values.Keys().(*array.String), getter(values.Items(), t.Elem.Type)
	return func(row int) any {
		object := map[string]any{}
		for i, end := values.ValueOffsets(row); i < end; i++ {
			object[keys.Value(int(i))] = item(int(i))
		}
		return object
	}
}

func listGetter(values array.ListLike, t schema.Type) func(row int) any {
	elementType := ElementType(t)
	if t.Kind == schema.Array {
		elementType = t.Elem.Type
	}
	element := getter(values.ListValues(), elementType)
	return func(row int) any {
		list := []any{}
		for i, end := values.ValueOffsets(row); i < end; i++ {
			list = append(list, element(int(i)))
		}
		return list
	}
}

// SoundVariants marks, by being embedded, a batch whose VARIANT columns this module has encoded or checked.
type SoundVariants struct{}

func (SoundVariants) soundVariants() {}

// HasSoundVariants reports whether a batch has that mark, which no other module can give.
func HasSoundVariants(batch arrow.RecordBatch) bool {
	_, marked := batch.(interface{ soundVariants() })
	return marked
}

// InputWithSoundVariants is Input for the rows of such a batch. It does not walk their variants again.
func InputWithSoundVariants(batch arrow.RecordBatch, target *schema.Schema) (arrow.RecordBatch, error) {
	converted, err := convertBatch(batch, target, column{sound: true, notJSON: func(string) {}})
	if err != nil {
		return nil, err
	}
	return converted, nil
}
