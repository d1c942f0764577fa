package wire

import (
	"slices"
	"strconv"
	"strings"
)

// Type is a node of a schema. Any value may be null. Types may form cycles.
type Type struct {
	Kind    Kind
	Logical Logical
	// Name is the Connect name, or else the full name of the record or message.
	Name string
	// Precision and Scale belong to a Decimal. Precision is 0 if it is not stated.
	Precision, Scale int
	// Fields are an Object's members or a Union's branches.
	Fields []Field
	// Elem is the element of an Array or the value of a Map.
	Elem *Type
	// Recursive marks an Object that holds itself.
	Recursive bool

	// size is that of an Avro fixed, and symbols are an enum's, by number.
	size    int
	fixed   bool
	symbols map[int64]string
	// numbers finds a Protobuf message's fields.
	numbers map[int32]int
}

// Field is a member of an Object.
type Field struct {
	Name string
	Type *Type

	proto protoField
}

// Logical is what a value means, beyond its kind.
type Logical uint8

// The logical types.
const (
	Plain Logical = iota
	// Date, Time, Timestamp and LocalTimestamp without a unit are days or ISO 8601 text.
	Date
	Time
	TimeMillis
	TimeMicros
	TimeNanos
	Timestamp
	TimestampMillis
	TimestampMicros
	TimestampNanos
	LocalTimestamp
	LocalMillis
	LocalMicros
	LocalNanos
	// Decimal is the bytes of a count of Scale's units, or a number.
	Decimal
	// VariableDecimal is an object of such bytes, "value", and their "scale".
	VariableDecimal
	// JSONText is a string that holds JSON.
	JSONText
	// Variant is an object of "metadata" and "value".
	Variant
	// Vector is Debezium's array of floats, and SparseVector its object of "dimensions" and "vector".
	Vector
	SparseVector
	// Entries is an array of pairs, or of objects of "key" and "value", that stands for a map.
	Entries
)

const connectData, debezium = "org.apache.kafka.connect.data.", "io.debezium."

var logicalNames = map[string]Logical{
	connectData + "Date": Date, connectData + "Time": TimeMillis, connectData + "Timestamp": TimestampMillis,
	connectData + "Decimal": Decimal, connectData + "Variant": Variant,
	debezium + "time.Date": Date, debezium + "time.IsoDate": Date, debezium + "time.IsoTime": Time,
	debezium + "time.Time": TimeMillis, debezium + "time.MicroTime": TimeMicros, debezium + "time.NanoTime": TimeNanos,
	debezium + "time.Timestamp": LocalMillis, debezium + "time.MicroTimestamp": LocalMicros, debezium + "time.NanoTimestamp": LocalNanos,
	debezium + "time.IsoTimestamp": LocalTimestamp, debezium + "time.ZonedTimestamp": Timestamp,
	debezium + "data.Json": JSONText, debezium + "data.VariableScaleDecimal": VariableDecimal,
	debezium + "data.FloatVector": Vector, debezium + "data.DoubleVector": Vector,
	debezium + "data.SparseDoubleVector": SparseVector, debezium + "data.SparseVector": SparseVector,
	"confluent.type.Variant": Variant, "confluent.type.Decimal": VariableDecimal,
}

// called gives a type its name, and the meaning that the name has in Kafka Connect.
func (t *Type) called(name string, parameter func(name string) string) {
	if name == "" {
		return
	}
	t.Name = strings.Clone(name)
	if logical, known := logicalNames[name]; known && t.Logical == Plain {
		t.Logical = logical
	}
	if scale, err := strconv.Atoi(parameter("scale")); err == nil && name == connectData+"Decimal" {
		t.Scale = scale
		t.Precision, _ = strconv.Atoi(parameter("connect.decimal.precision")) // 0 if it is not stated
	}
}

// parametersIn reads a JSON object of Connect's parameters.
func parametersIn(object Tree) func(string) string {
	return func(name string) string { return object.Member(name).Text() }
}

// member finds a field. They usually come in order, so next is tried first.
func (t *Type) member(name string, next int) (found *Type, after int) {
	if next < len(t.Fields) && t.Fields[next].Name == name {
		return t.Fields[next].Type, next + 1
	}
	for at := range t.Fields {
		if t.Fields[at].Name == name {
			return t.Fields[at].Type, at + 1
		}
	}
	return nil, next
}

// entriesOf returns the type of a map that is sent as an array.
func entriesOf(key, value *Type) *Type {
	return &Type{Kind: Array, Logical: Entries, Elem: &Type{Kind: Object, Fields: []Field{{Name: "key", Type: key}, {Name: "value", Type: value}}}}
}

// IsEntry reports whether a type has the members of a map's entry.
func (t *Type) IsEntry() bool {
	return t.Kind == Object && len(t.Fields) == 2 && t.Fields[0].Name == "key" && t.Fields[1].Name == "value"
}

// IsProtobufJSON reports whether t is google.protobuf.Struct, Value or ListValue.
// Kafka Connect may shorten their names, which others have too, so the members decide.
func (t *Type) IsProtobufJSON() bool {
	if t.Kind != Object || len(t.Fields) == 0 {
		return false
	}
	only := len(t.Fields) == 1
	switch first := t.Fields[0].Name; t.Name[strings.LastIndexByte(t.Name, '.')+1:] {
	case "Struct":
		return only && first == "fields"
	case "ListValue":
		return only && first == "values"
	default:
		return t.IsProtobufValue() || only && (first == "kind" || first == "kind_0") && t.Fields[0].Type.IsProtobufValue()
	}
}

var valueKinds = []string{"null_value", "number_value", "string_value", "bool_value", "struct_value", "list_value"}

// IsProtobufValue reports whether t has the members of google.protobuf.Value, of which one is set.
func (t *Type) IsProtobufValue() bool {
	return t.Kind == Object && len(t.Fields) >= 4 && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !slices.Contains(valueKinds, f.Name) })
}

// markCycles marks at least one Object on each cycle, and those that the walk finds it within.
func markCycles(root *Type) *Type {
	const onPath, done = 1, 2
	state := map[*Type]int{}
	var path []*Type
	var walk func(t *Type)
	walk = func(t *Type) {
		switch {
		case t == nil || state[t] == done:
			return
		case state[t] == onPath:
			for _, member := range path[slices.Index(path, t):] {
				member.Recursive = true
			}
			return
		}
		state[t], path = onPath, append(path, t)
		walk(t.Elem)
		for _, f := range t.Fields {
			walk(f.Type)
		}
		state[t], path = done, path[:len(path)-1]
	}
	walk(root)
	return root
}

// parseSchemaText parses the JSON of a schema, into memory that types may keep.
func parseSchemaText(definition string) (Tree, error) { return new(Parser).JSON(definition, nil) }

// sole returns the one branch of a union that is not null, or else the union.
func (t *Type) sole() *Type {
	var found *Type
	for _, branch := range t.Fields {
		if branch.Type.Kind == Null {
			continue
		}
		if found != nil {
			return t
		}
		found = branch.Type
	}
	if found == nil {
		return t
	}
	return found
}

// Resolved sees through a union with null.
func (t *Type) Resolved() *Type {
	if t != nil && t.Kind == Union {
		return t.sole()
	}
	return t
}
