// Package variant reads and writes the Parquet Variant binary encoding, in which
// Hudi and Spark store JSON-like values.
//
// [ParseJSON] and [Of] make a [Value]; an [Encoder] makes many without
// allocating. [Value.Get] follows a path without decoding the rest, the typed
// accessors read what it finds, and [Value.AppendJSON] and [Value.Decode] convert
// a whole value.
//
// Nothing here panics on malformed bytes: accessors report false, and conversions
// return an error. Use [Value.Validate] to tell a missing field from a damaged value.
package variant

import "fmt"

// MaxDepth is how many arrays and objects may enclose one another. It is also the
// limit of Spark's JSON parser.
const MaxDepth = 1000

// Value is an encoded Variant. The zero Value stands for SQL null, whereas JSON
// null is a Value of kind KindNull.
type Value struct {
	// Metadata is the dictionary of field names. The parts of a value share it.
	Metadata []byte
	// Data is what the format calls the value.
	Data []byte
}

// IsZero reports whether v is SQL null.
func (v Value) IsZero() bool { return len(v.Metadata) == 0 && len(v.Data) == 0 }

// Kind is the type of a Value, regardless of the width in which it is stored.
type Kind uint8

// The kinds of Value.
const (
	KindInvalid        Kind = iota // the zero Value, or a type that the format lacks
	KindNull                       // JSON null
	KindBool                       // true or false
	KindInt                        // 8 to 64 bits
	KindDecimal                    // up to 38 digits
	KindFloat                      // 32 or 64 bits
	KindString                     // UTF-8
	KindBinary                     // any bytes
	KindUUID                       // 16 bytes
	KindDate                       // a day
	KindTime                       // a time of day, without a zone
	KindTimestamp                  // an instant
	KindLocalTimestamp             // a day and time, without a zone
	KindObject                     // named fields
	KindArray                      // ordered elements
)

var kindNames = [...]string{
	"invalid", "null", "bool", "int", "decimal", "float", "string", "binary", "uuid",
	"date", "time", "timestamp", "local-timestamp", "object", "array",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// Kind returns the type of v, from its first byte alone.
func (v Value) Kind() Kind {
	if len(v.Data) == 0 {
		return KindInvalid
	}
	switch v.Data[0] & basicMask {
	case basicShortString:
		return KindString
	case basicObject:
		return KindObject
	case basicArray:
		return KindArray
	default:
		return primitives[v.Data[0]>>2].kind
	}
}

// String returns v as JSON, or says what is wrong with it.
func (v Value) String() string {
	text, err := v.AppendJSON(nil)
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return string(text)
}

// MarshalJSON is [Value.AppendJSON] for encoding/json.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil) }

// UnmarshalJSON is [ParseJSON] for encoding/json. The text null gives JSON null,
// so only an absent field leaves the zero Value.
func (v *Value) UnmarshalJSON(text []byte) error {
	parsed, err := ParseJSON(text)
	if err == nil {
		*v = parsed
	}
	return err
}
