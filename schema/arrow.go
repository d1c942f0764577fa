package schema

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
)

// typeKey is the field metadata by which Hudi marks a VECTOR or a VARIANT.
const typeKey = "hudi_type"

// Arrow returns the schema in its Arrow form.
func (s *Schema) Arrow() *arrow.Schema { return arrow.NewSchema(arrowFields(s.Fields), nil) }

// Arrow returns the field in its Arrow form. A VECTOR or VARIANT carries its
// descriptor in the metadata key "hudi_type", as it does in Spark.
func (f Field) Arrow() arrow.Field {
	field := arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: f.Nullable}
	if f.Type.Kind == Vector || f.Type.Kind == Variant {
		field.Metadata = arrow.NewMetadata([]string{typeKey}, []string{f.Type.String()})
	}
	return field
}

func arrowFields(fields []Field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = f.Arrow()
	}
	return converted
}

var (
	plainArrowTypes = map[Kind]arrow.DataType{
		Boolean: arrow.FixedWidthTypes.Boolean,
		Int:     arrow.PrimitiveTypes.Int32,
		Long:    arrow.PrimitiveTypes.Int64,
		Float:   arrow.PrimitiveTypes.Float32,
		Double:  arrow.PrimitiveTypes.Float64,
		String:  arrow.BinaryTypes.String,
		Enum:    arrow.BinaryTypes.String,
		Bytes:   arrow.BinaryTypes.Binary,
		Date:    arrow.FixedWidthTypes.Date32,
		Variant: arrow.StructOf(
			arrow.Field{Name: variantParts[0].Name, Type: arrow.BinaryTypes.Binary},
			arrow.Field{Name: variantParts[1].Name, Type: arrow.BinaryTypes.Binary}),
	}
	arrowElements = map[Element]arrow.DataType{
		Float32: arrow.PrimitiveTypes.Float32,
		Float64: arrow.PrimitiveTypes.Float64,
		Int8:    arrow.PrimitiveTypes.Int8,
	}
	arrowUnits = map[Unit]arrow.TimeUnit{Micros: arrow.Microsecond, Millis: arrow.Millisecond}
)

// Arrow returns the one Arrow type in which Parka holds values of this type.
func (t Type) Arrow() arrow.DataType {
	switch t.Kind {
	case Fixed:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Size}
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Time:
		if t.Unit == Millis {
			return arrow.FixedWidthTypes.Time32ms
		}
		return arrow.FixedWidthTypes.Time64us
	case Timestamp:
		return &arrow.TimestampType{Unit: arrowUnits[t.Unit], TimeZone: "UTC"}
	case LocalTimestamp:
		return &arrow.TimestampType{Unit: arrowUnits[t.Unit]}
	case Array:
		element := t.Elem.Arrow()
		element.Name = "element"
		return arrow.ListOfField(element)
	case Map:
		value := t.Elem.Arrow()
		value.Name = "value"
		return arrow.MapOfFields(arrow.Field{Name: "key", Type: arrow.BinaryTypes.String}, value)
	case Struct:
		return arrow.StructOf(arrowFields(t.Fields)...)
	case Vector:
		return arrow.FixedSizeListOfField(int32(t.Dimension), arrow.Field{Name: "element", Type: arrowElements[t.Element]})
	default:
		return plainArrowTypes[t.Kind]
	}
}

// FromArrow returns the schema that best holds rows of an Arrow schema. Types
// that Hudi lacks take the nearest one that it has: small integers become int,
// uint64 a decimal, nanoseconds microseconds, and a dictionary its values.
func FromArrow(s *arrow.Schema) (*Schema, error) {
	fields, err := fromArrowFields(s.Fields(), "")
	if err != nil {
		return nil, err
	}
	return &Schema{Fields: fields}, nil
}

func fromArrowFields(fields []arrow.Field, parent string) ([]Field, error) {
	converted := make([]Field, len(fields))
	for i, f := range fields {
		var err error
		if converted[i], err = fromArrowField(f, joinPath(parent, f.Name)); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func fromArrowField(f arrow.Field, path string) (field Field, err error) {
	field = Field{Name: f.Name, Nullable: f.Nullable || f.Type.ID() == arrow.NULL}
	descriptor, _ := f.Metadata.GetValue(typeKey)
	switch descriptor = strings.ToUpper(descriptor); {
	case descriptor == variantDescriptor:
		field.Type = Type{Kind: Variant}
	case strings.HasPrefix(descriptor, "VECTOR"):
		field.Type, err = ParseVector(descriptor)
	default:
		field.Type, err = fromArrowType(f.Type, path)
	}
	return field, err
}

var plainKinds = map[arrow.Type]Kind{
	arrow.BOOL: Boolean,
	arrow.INT8: Int, arrow.INT16: Int, arrow.INT32: Int, arrow.UINT8: Int, arrow.UINT16: Int,
	arrow.INT64: Long, arrow.UINT32: Long,
	arrow.FLOAT16: Float, arrow.FLOAT32: Float, arrow.FLOAT64: Double,
	arrow.STRING: String, arrow.LARGE_STRING: String, arrow.STRING_VIEW: String, arrow.NULL: String,
	arrow.BINARY: Bytes, arrow.LARGE_BINARY: Bytes, arrow.BINARY_VIEW: Bytes,
	arrow.DATE32: Date, arrow.DATE64: Date, arrow.TIME64: Time,
}

func fromArrowType(dataType arrow.DataType, path string) (Type, error) {
	if kind, ok := plainKinds[dataType.ID()]; ok {
		return Type{Kind: kind}, nil
	}
	switch t := dataType.(type) {
	case *arrow.Uint64Type:
		return DecimalOf(20, 0), nil
	case *arrow.FixedSizeBinaryType:
		return Type{Kind: Fixed, Size: t.ByteWidth}, nil
	case *arrow.Time32Type:
		return Type{Kind: Time, Unit: Millis}, nil
	case *arrow.TimestampType:
		return fromArrowTimestamp(t), nil
	case arrow.DecimalType:
		if t.GetPrecision() <= MaxPrecision && t.GetScale() >= 0 {
			return DecimalOf(int(t.GetPrecision()), int(t.GetScale())), nil
		}
	case *arrow.DictionaryType:
		return fromArrowType(t.ValueType, path)
	case arrow.ExtensionType:
		return fromArrowExtension(t, path)
	case *arrow.StructType:
		fields, err := fromArrowFields(t.Fields(), path)
		return StructOf(fields...), err
	case *arrow.MapType:
		if key, err := fromArrowType(t.KeyType(), path); err == nil && key.Kind == String {
			return fromArrowContainer(Map, t.ItemField(), path)
		}
	case arrow.ListLikeType:
		return fromArrowContainer(Array, t.ElemField(), path)
	}
	return Type{}, &errs.InputError{
		Column: path, Cause: "Hudi has no type for Arrow's " + dataType.String(), Remedy: "cast the column or leave it out",
	}
}

func fromArrowTimestamp(t *arrow.TimestampType) Type {
	converted := Type{Kind: Timestamp}
	if t.TimeZone == "" {
		converted.Kind = LocalTimestamp
	}
	if t.Unit == arrow.Millisecond {
		converted.Unit = Millis
	}
	return converted
}

func fromArrowExtension(t arrow.ExtensionType, path string) (Type, error) {
	switch t.ExtensionName() {
	case "arrow.parquet.variant", "parquet.variant":
		return Type{Kind: Variant}, nil
	case "arrow.bool8":
		return Type{Kind: Boolean}, nil
	case "arrow.uuid":
		return Type{Kind: String}, nil
	default:
		return fromArrowType(t.StorageType(), path)
	}
}

func fromArrowContainer(kind Kind, element arrow.Field, path string) (Type, error) {
	elem, err := fromArrowField(element, path)
	elem.Name = ""
	return Type{Kind: kind, Elem: &elem}, err
}
