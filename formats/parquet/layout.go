package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// layout spells a schema as Parquet's, depth first.
type layout struct {
	options  WriterOptions
	elements []format.SchemaElement
}

var variantParts = conform.VariantParts

func (l *layout) addFields(fields []schema.Field) error {
	for _, f := range fields {
		if err := l.addField(f.Name, f); err != nil {
			return err
		}
	}
	return nil
}

func (l *layout) addField(name string, f schema.Field) error {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Required)}
	if f.Nullable {
		e.RepetitionType.V = format.Optional
	}
	switch t := f.Type; {
	case t.Kind == schema.Array:
		l.addContainer(e, deprecated.List, "list", 1)
		return l.addField("element", *t.Elem)
	case t.Kind == schema.Map:
		l.addContainer(e, deprecated.Map, "key_value", 2)
		value := *t.Elem
		value.Name = "value"
		return l.addFields([]schema.Field{{Name: "key", Type: schema.Type{Kind: schema.String}}, value})
	case t.Kind == schema.Struct && len(t.Fields) > 0:
		l.addGroup(e, len(t.Fields))
		return l.addFields(t.Fields)
	case t.Kind == schema.Variant:
		if l.options.AnnotateVariant {
			e.LogicalType.Value = &format.VariantType{SpecificationVersion: 1}
		}
		l.addGroup(e, len(variantParts))
		return l.addFields(variantParts)
	case t.Kind == schema.Vector && l.options.VectorsAsLists:
		l.addContainer(e, deprecated.List, "list", 1)
		err := l.addField("element", schema.Field{Type: conform.ElementType(t)})
		if t.Element == schema.Int8 {
			annotate(&l.elements[len(l.elements)-1], deprecated.Int8)
		}
		return err
	case !describeScalar(&e, t):
		return errs.New(errs.ErrInvalid, "column %q: Parquet cannot store %s", name, t)
	default:
		l.elements = append(l.elements, e)
		return nil
	}
}

func (l *layout) addGroup(e format.SchemaElement, children int) {
	e.NumChildren.Set(int32(children))
	l.elements = append(l.elements, e)
}

func (l *layout) addContainer(e format.SchemaElement, annotation deprecated.ConvertedType, entryName string, members int) {
	annotate(&e, annotation)
	l.addGroup(e, 1)
	l.addGroup(format.SchemaElement{Name: entryName, RepetitionType: thrift.New(format.Repeated)}, members)
}

// annotate sets an annotation in both its older and its present form.
func annotate(e *format.SchemaElement, annotation deprecated.ConvertedType) {
	e.ConvertedType, e.LogicalType.Value = thrift.New(annotation), convertedTypes[annotation]
}

var (
	physicalTypes = map[schema.Kind]format.Type{
		schema.Boolean: format.Boolean, schema.Int: format.Int32, schema.Long: format.Int64,
		schema.Float: format.Float, schema.Double: format.Double,
		schema.String: format.ByteArray, schema.Enum: format.ByteArray, schema.Bytes: format.ByteArray,
		schema.Fixed: format.FixedLenByteArray, schema.Decimal: format.FixedLenByteArray, schema.Vector: format.FixedLenByteArray,
		schema.Date: format.Int32, schema.Time: format.Int64, schema.Timestamp: format.Int64, schema.LocalTimestamp: format.Int64,
	}
	timeAnnotations      = [...]deprecated.ConvertedType{schema.Micros: deprecated.TimeMicros, schema.Millis: deprecated.TimeMillis}
	timestampAnnotations = [...]deprecated.ConvertedType{schema.Micros: deprecated.TimestampMicros, schema.Millis: deprecated.TimestampMillis}
	timeUnits            = [...]format.TimeUnit{schema.Micros: micros, schema.Millis: millis}
)

// describeScalar gives a leaf its type, and reports whether there is one.
func describeScalar(e *format.SchemaElement, t schema.Type) bool {
	e.Type.V, e.Type.Valid = physicalTypes[t.Kind]
	switch t.Kind {
	case schema.String, schema.Enum: // Arrow readers would take an ENUM for bytes.
		annotate(e, deprecated.UTF8)
	case schema.Fixed:
		e.TypeLength.Set(int32(t.Size))
	case schema.Vector:
		e.TypeLength.Set(int32(vectorSize(t)))
	case schema.Decimal:
		// Hudi's Avro reader needs the size of the table's fixed, should that be larger than the least.
		e.TypeLength.Set(int32(max(t.Size, schema.DecimalOf(t.Precision, t.Scale).Size)))
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
		e.ConvertedType.Set(deprecated.Decimal)
		e.LogicalType.Value = &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case schema.Date:
		annotate(e, deprecated.Date)
	case schema.Time:
		e.Type.V = timeStorage(t.Unit)
		annotate(e, timeAnnotations[t.Unit])
	case schema.Timestamp:
		annotate(e, timestampAnnotations[t.Unit])
	case schema.LocalTimestamp: // The older annotation would mean UTC.
		e.LogicalType.Value = &format.TimestampType{Unit: timeUnits[t.Unit]}
	}
	return e.Type.Valid && (!e.TypeLength.Valid || e.TypeLength.V > 0)
}
