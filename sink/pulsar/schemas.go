package pulsar

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/sink"
)

// schemaTypes are by their numbers in the binary protocol, and spelt as in the admin API.
var schemaTypes = []string{
	"NONE", "STRING", "JSON", "PROTOBUF", "AVRO", "BOOLEAN", "INT8", "INT16", "INT32", "INT64", "FLOAT", "DOUBLE",
	"DATE", "TIME", "TIMESTAMP", "KEY_VALUE", "INSTANT", "LOCAL_DATE", "LOCAL_TIME", "LOCAL_DATE_TIME", "PROTOBUF_NATIVE",
}

// schema is what a version of a topic's schema means for its messages.
type schema struct {
	value    *sink.Schema
	keyValue bool
	// fault makes each of them a bad record.
	fault error
}

// fetchSchema fails only if the broker may answer otherwise later.
func (c *control) fetchSchema(ctx context.Context, topic string, version []byte) (schema, error) {
	reply, err := c.ask(ctx, getSchema, fields{}.number(1, 0).text(2, topic).text(3, string(version)), schemaReply)
	if err == nil && len(reply.values(2, protowire.VarintType)) > 0 {
		err = serverError{reply.numberAt(2), reply.textAt(3)}
	}
	if isNotFound(err) {
		return schema{fault: fmt.Errorf("the broker does not have version %x of the topic's schema", version)}, nil
	} else if err != nil {
		return schema{}, fmt.Errorf("the schema of %s: %w", topic, err)
	}
	return schemaOf(fields(reply.textAt(4))), nil
}

// schemaOf puts a schema in the form that the admin API gives, which the sink reads.
func schemaOf(stored fields) schema {
	kind, data, properties := fmt.Sprint("number ", stored.numberAt(4)), stored.textAt(3), map[string]string{}
	if number := stored.numberAt(4); number < uint64(len(schemaTypes)) {
		kind = schemaTypes[number]
	}
	for _, property := range stored.textsAt(5) {
		properties[fields(property).textAt(1)] = fields(property).textAt(2)
	}
	var err error
	if kind == "KEY_VALUE" {
		if data, err = keyValueJSON([]byte(data)); err != nil {
			return schema{fault: err}
		}
	}
	definition, err := json.Marshal(map[string]any{"type": kind, "data": data, "properties": properties})
	return schema{value: &sink.Schema{Format: sink.Pulsar, Definition: string(definition)}, keyValue: kind == "KEY_VALUE", fault: err}
}

// keyValueJSON takes two definitions, each after its length. A primitive's is empty or null.
func keyValueJSON(data []byte) (string, error) {
	malformed := errors.New("the topic's KeyValue schema is malformed")
	sides := map[string]json.RawMessage{}
	for _, side := range []string{"key", "value"} {
		if len(data) < 4 {
			return "", malformed
		}
		size := max(int(int32(binary.BigEndian.Uint32(data))), 0)
		if data = data[4:]; size > len(data) {
			return "", malformed
		}
		if sides[side], data = data[:size], data[size:]; size == 0 {
			sides[side] = []byte(`""`)
		}
	}
	text, err := json.Marshal(sides)
	if err != nil {
		return "", fmt.Errorf("%w: %w", malformed, err)
	}
	return string(text), nil
}
