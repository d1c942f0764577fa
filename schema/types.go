package schema

import (
	"fmt"
	"math"
	"slices"
)

// Kind tells the types apart.
type Kind uint8

// The kinds, each with its Arrow form.
const (
	Boolean        Kind = iota + 1 // bool
	Int                            // int32
	Long                           // int64
	Float                          // float32
	Double                         // float64
	String                         // utf8
	Bytes                          // binary
	Fixed                          // fixed_size_binary
	Enum                           // utf8
	Decimal                        // decimal128
	Date                           // date32
	Time                           // time32[ms] or time64[us]
	Timestamp                      // timestamp in UTC
	LocalTimestamp                 // timestamp without a zone
	Array                          // list
	Map                            // map with utf8 keys
	Struct                         // struct
	Vector                         // fixed_size_list of float32, float64 or int8
	Variant                        // struct<metadata: binary, value: binary>
)

var kindNames = [...]string{
	Boolean: "boolean", Int: "int", Long: "long", Float: "float", Double: "double", String: "string",
	Bytes: "bytes", Fixed: "fixed", Enum: "enum", Decimal: "decimal", Date: "date", Time: "time",
	Timestamp: "timestamp", LocalTimestamp: "local-timestamp", Array: "array", Map: "map",
	Struct: "struct", Vector: "vector", Variant: "variant",
}

func (k Kind) String() string {
	if k == 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// Unit is the resolution of a time or timestamp.
type Unit uint8

// The units that Hudi stores.
const (
	Micros Unit = iota
	Millis
)

func (u Unit) String() string {
	if u == Millis {
		return "millis"
	}
	return "micros"
}

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// Type is the type of a value. Only the fields that belong to its Kind are set.
type Type struct {
	Kind Kind
	// Unit belongs to Time, Timestamp and LocalTimestamp.
	Unit Unit
	// Precision and Scale belong to Decimal.
	Precision, Scale int
	// Size is the bytes in a Fixed, or in the Avro fixed behind a Decimal.
	// A Decimal of size 0 is stored in Avro as bytes.
	Size int
	// Symbols are the values of an Enum.
	Symbols []string
	// Elem is the element of an Array or the value of a Map.
	Elem *Field
	// Fields are the members of a Struct. A Variant that was parsed from Avro has
	// its parts here, in the order in which Avro stores them.
	Fields []Field
	// Dimension and Element belong to Vector.
	Dimension int
	Element   Element
	// Name is the full name of the Avro record, fixed or enum. When it is empty
	// the type is named after its place, as Spark does it.
	Name string

	// annotation is an Avro logical type that does not change how values are
	// held, such as uuid or blob.
	annotation string
	// doc is that of the Avro record, fixed or enum.
	doc string
}

// DecimalOf returns a decimal stored in the fewest bytes, as Spark stores it.
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale, Size: decimalSize(precision)}
}

func decimalSize(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// ArrayOf returns an array whose elements may be null.
func ArrayOf(element Type) Type {
	return Type{Kind: Array, Elem: &Field{Type: element, Nullable: true}}
}

// MapOf returns a map from strings to values that may be null.
func MapOf(value Type) Type {
	return Type{Kind: Map, Elem: &Field{Type: value, Nullable: true}}
}

// StructOf returns a struct of the given members.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// Scalar reports whether a value of this type has no parts.
func (t Type) Scalar() bool {
	switch t.Kind {
	case Array, Map, Struct, Vector, Variant:
		return false
	default:
		return true
	}
}

// Equal reports whether both types hold the same values in the same Arrow form.
// It disregards Avro's names, defaults, union order and decimal sizes.
func (t Type) Equal(other Type) bool {
	if t.Kind != other.Kind {
		return false
	}
	switch t.Kind {
	case Time, Timestamp, LocalTimestamp:
		return t.Unit == other.Unit
	case Decimal:
		return t.Precision == other.Precision && t.Scale == other.Scale
	case Fixed:
		return t.Size == other.Size
	case Enum:
		return slices.Equal(t.Symbols, other.Symbols)
	case Array, Map:
		return t.Elem.Nullable == other.Elem.Nullable && t.Elem.Type.Equal(other.Elem.Type)
	case Struct:
		return slices.EqualFunc(t.Fields, other.Fields, equalFields)
	case Vector:
		return t.Dimension == other.Dimension && t.Element == other.Element
	default:
		return true
	}
}

// String spells the type for people. A vector is spelled as Hudi's descriptor.
func (t Type) String() string {
	switch t.Kind {
	case Time, Timestamp, LocalTimestamp:
		if t.Unit == Millis {
			return t.Kind.String() + "-millis"
		}
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Fixed:
		return fmt.Sprintf("fixed(%d)", t.Size)
	case Array:
		return "array<" + t.Elem.typeText() + ">"
	case Map:
		return "map<string, " + t.Elem.typeText() + ">"
	case Struct:
		return "struct<" + joinFields(t.Fields, ": ") + ">"
	case Vector:
		return t.vectorDescriptor()
	case Variant:
		return variantDescriptor
	}
	return t.Kind.String()
}
