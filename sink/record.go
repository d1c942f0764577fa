package sink

import (
	"cmp"
	"fmt"
	"time"
)

// Record is one message, as the broker holds it.
type Record struct {
	Topic     string
	Partition int32
	// Position must rise within a partition. A record that is not past the last
	// one is passed over, so a source may deliver records again.
	Position Position
	// Time is when the record was produced, if that is known.
	Time time.Time
	// Key and Value are nil for null. A null value is a delete.
	Key, Value []byte
	// KeyBase64 means that Key is the Base64 text of the key's bytes, as Pulsar sends a binary key.
	KeyBase64 bool
	Headers   []Header
	// KeySchema and ValueSchema say how to read each side. Where one is nil the
	// [Options] do. Records that share a schema should share the pointer.
	KeySchema, ValueSchema *Schema
	// Err, if set, is why the source could not read the message. It is a bad record.
	Err error
}

// size is about the bytes that a record takes.
func (r *Record) size() int64 {
	size := 200 + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += 40 + len(h.Name) + len(h.Value)
	}
	return int64(size)
}

// place names the record in a message.
func place(topic string, partition int32, position Position) string {
	what := "offset"
	if position.Segment != 0 || position.Index != 0 {
		what = "message"
	}
	return fmt.Sprintf("topic %s, partition %d, %s %s", topic, partition, what, position)
}

// Header is a Kafka header or a Pulsar property.
type Header struct {
	Name  string
	Value []byte
}

// Position is a record's place in its partition. Kafka has only an Offset.
// Pulsar's ledger, entry and batch index are Segment, Offset and Index.
type Position struct {
	Segment int64 `json:"segment,omitempty"`
	Offset  int64 `json:"offset"`
	Index   int32 `json:"index,omitempty"`
}

// Compare returns -1, 0 or 1 as p is before other, equal to it or after it.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Segment, other.Segment), cmp.Compare(p.Offset, other.Offset), cmp.Compare(p.Index, other.Index))
}

// String gives the offset alone, or all three parts as in "23:4:0".
func (p Position) String() string {
	if p.Segment == 0 && p.Index == 0 {
		return fmt.Sprint(p.Offset)
	}
	return fmt.Sprintf("%d:%d:%d", p.Segment, p.Offset, p.Index)
}

// Positions holds the position of the last record applied from each partition of a topic.
type Positions map[int32]Position

// Schema says how a key or a value is encoded. It must not change once it is in use.
type Schema struct {
	Format Format `json:"format"`
	// Definition is the text of an Avro schema, a .proto file, whose first message is
	// meant, or a JSON Schema. With one, the bytes have no registry framing.
	// For [Pulsar] it is the admin API's reply for the message's schema version.
	Definition string `json:"definition,omitempty"`
}

// Format is an encoding of keys or values.
type Format string

// The formats. The zero Format tells JSON of both kinds, registry framing and,
// for a key, text and bytes apart by looking.
const (
	// JSON is plain JSON.
	JSON Format = "json"
	// ConnectJSON is what Kafka Connect's JsonConverter writes, with or without schemas.
	ConnectJSON Format = "connect-json"
	// Avro, Protobuf and JSONSchema are behind a schema registry's framing, unless
	// a [Schema] defines them.
	Avro       Format = "avro"
	Protobuf   Format = "protobuf"
	JSONSchema Format = "json-schema"
	// String is UTF-8 text, and Bytes is any bytes.
	String Format = "string"
	Bytes  Format = "bytes"
	// Int32 and Int64 are binary integers.
	Int32 Format = "int32"
	Int64 Format = "int64"
	// Pulsar is any of Pulsar's schemas, and is for a ValueSchema only. A KeyValue
	// schema, INLINE or SEPARATED, settles the key too.
	Pulsar Format = "pulsar"
)
