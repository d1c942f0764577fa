package rows_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/registry"
	"github.com/parkalake/parka/sink/internal/rows"
)

// decode takes messages all the way to Arrow. Whatever is accepted must be rows that a table takes.
func decode(t *testing.T, config message.Config, messages ...message.Message) {
	schemas, err := message.NewSchemas(config)
	placeholder, placeholderErr := rows.NewPlaceholder("")
	if err != nil || placeholderErr != nil {
		t.Fatal(err, placeholderErr)
	}
	reader := schemas.NewReader()
	for _, variant := range []bool{false, true} {
		layout := &rows.Layout{Rules: &rows.Rules{
			Variant: variant, VariantFields: []string{"doc"}, Placeholder: placeholder, NullKeeps: []string{"v"},
			Declared: []schema.Field{{Name: "v", Type: schema.VectorOf(2, schema.Float32)}},
		}}
		builder := rows.NewBuilder(layout, 2*len(messages))
		for _, m := range slices.Repeat(messages, 2) {
			change, err := reader.Read(t.Context(), &m)
			if err != nil {
				continue
			}
			if grown, err := builder.Add(&change); grown != nil && err == nil {
				check(t, builder.Chunk(), grown)
				layout, builder = grown, rows.NewBuilder(grown, 2*len(messages))
			}
		}
		check(t, builder.Chunk(), layout)
	}
}

func check(t *testing.T, chunk *rows.Chunk, layout *rows.Layout) {
	for _, column := range chunk.Rows.Columns() {
		if err := array.ValidateFull(column); err != nil || column.Len() != len(chunk.Marks) {
			t.Fatalf("%d rows for %d changes, and error %v", column.Len(), len(chunk.Marks), err)
		}
	}
	if err := chunk.Widen(layout); err != nil {
		t.Fatal(err)
	}
	if _, err := conform.Input(chunk.Rows, layout.Nullable()); err != nil {
		t.Fatal(err)
	}
	for row, mark := range chunk.Marks {
		if mark.Op == message.Upsert && len(layout.Keys(chunk.Rows)(nil, row)) == 0 {
			t.Fatalf("row %d has no key", row)
		}
	}
}

func FuzzJSON(f *testing.F) {
	const fields = `{"type":"int64","field":"id"},{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"d"},` +
		`{"type":"int64","name":"io.debezium.time.NanoTimestamp","field":"t"},{"type":"string","name":"io.debezium.time.ZonedTimestamp","field":"z"},` +
		`{"type":"map","keys":{"type":"int32"},"values":{"type":"double"},"field":"m"},{"type":"struct","name":"io.debezium.data.SparseVector","fields":[{"type":"int32","field":"dimensions"}],"field":"s"}`
	f.Add(`{"id":1}`, `{"before":null,"after":{"id":1,"a":[1.5],"v":[1,2],"doc":"{}","s":{"b":"\n"}},"source":{"lsn":1},"op":"u"}`, `{"a":"__debezium_unavailable_value","__deleted":"false"}`)
	f.Add(`k`, `{"schema":{"type":"struct","fields":[`+fields+`]},"payload":{"id":1,"d":"MDk=","t":1,"z":"infinity","m":[[1,"NaN"]],"s":{"dimensions":2,"vector":[[1,2]]}}}`, `null`)
	f.Fuzz(func(t *testing.T, key, first, second string) {
		moved := message.Message{Key: []byte(key), Value: []byte(second)}
		moved.AddHeader("__debezium.oldkey", []byte(key))
		decode(t, message.Config{}, message.Message{Key: []byte(key), Value: []byte(first)}, moved)
	})
}

func fuzzFormat(f *testing.F, format string) {
	f.Fuzz(func(t *testing.T, definition string, value []byte) {
		decode(t, message.Config{}, message.Message{Key: []byte("AAAAAAAAAAE="), Value: value, ValueSchema: message.Schema{Format: format, Definition: definition}})
	})
}

func FuzzAvro(f *testing.F) {
	f.Add(`{"type":"record","name":"R","fields":[{"name":"a","type":["null","long","string"]},{"name":"next","type":["null","R"]},`+
		`{"name":"m","type":{"type":"map","values":{"type":"array","items":"float"}}},{"name":"e","type":{"type":"enum","name":"E","symbols":["A"]}},`+
		`{"name":"d","type":{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":1}},{"name":"t","type":{"type":"int","logicalType":"time-millis"}}]}`,
		[]byte("\x02\x02\x00\x02\x02k\x02\x00\x00\x80\x3f\x00\x00\x00\x00\x01\x02"))
	f.Add(`{"type":"array","items":{"type":"record","name":"Empty","fields":[]}}`, []byte("\xfe\xff\xff\xff\x0f"))
	f.Add(`{"type":"record","name":"R","fields":[{"name":"again","type":"R"}]}`, []byte{})
	fuzzFormat(f, "avro")
}

func FuzzProtobuf(f *testing.F) {
	f.Add(`syntax="proto3"; import "google/protobuf/struct.proto"; import "google/type/date.proto"; import "confluent/meta.proto";
		message R { google.protobuf.Struct s=1; repeated sint32 n=2; map<int32,bytes> m=3; R next=4; google.type.Date d=5; oneof o { uint64 u=6; float f=7; }
		string doc=8 [(confluent.field_meta)={params:[{key:"connect.name",value:"io.debezium.data.Json"}]}]; }`,
		[]byte("\x0a\x09\x0a\x07\x0a\x01a\x12\x02\x20\x01\x12\x02\x01\x02\x1a\x05\x08\x01\x12\x01x\x22\x02\x30\x01\x2a\x06\x08\x01\x10\x01\x18\x01\x42\x011"))
	fuzzFormat(f, "protobuf")
}

func FuzzJSONSchema(f *testing.F) {
	f.Add(`{"properties":{"a":{"oneOf":[{"type":"null"},{"$ref":"#/$defs/a"}]},"up":{"$ref":"#"},"t":{"type":"string","format":"date"},`+
		`"m":{"type":"object","additionalProperties":{"allOf":[{"type":"integer"}]}}},"$defs":{"a":{"type":"array","items":{"type":["number","null"]}}}}`,
		[]byte(`{"a":[1,null],"up":{"a":[]},"t":"2025-01-01","m":{"k":1},"other":{}}`))
	f.Add(`{"$ref":"#"}`, []byte(`{}`))
	fuzzFormat(f, "json-schema")
}

func FuzzPulsar(f *testing.F) {
	f.Add(`{"type":"KEY_VALUE","data":"{\"key\":\"\",\"value\":\"\"}","properties":{"key.schema.type":"INT16","value.schema.type":"LOCAL_TIME"}}`,
		[]byte("\x00\x00\x00\x02\x00\x01\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x01"))
	f.Add(`{"type":"KEY_VALUE","data":"{\"value\":{\"type\":\"map\",\"values\":\"int\"}}","properties":{"kv.encoding.type":"SEPARATED","value.schema.type":"JSON"}}`, []byte(`{"a":1}`))
	f.Add(`{"type":"PROTOBUF","properties":{"__PARSING_INFO__":"[{\"number\":1,\"name\":\"a\",\"type\":\"ENUM\"}]"}}`, []byte("\x08\x01"))
	fuzzFormat(f, "pulsar")
}

// replies is a registry, without a socket, that has one reply for any schema and one for any reference.
type replies struct{ schema, reference string }

func (r replies) RoundTrip(request *http.Request) (*http.Response, error) {
	body := r.schema
	if strings.HasPrefix(request.URL.Path, "/subjects/") {
		body = r.reference
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// FuzzFramed has frames before the value and in a header, Protobuf's indexes, and references.
func FuzzFramed(f *testing.F) {
	reply := func(kind, definition, reference string) string {
		body, err := json.Marshal(map[string]any{"schemaType": kind, "schema": definition, "references": []any{map[string]any{"name": reference, "subject": "s", "version": 1}}})
		if err != nil {
			f.Fatal(err)
		}
		return string(body)
	}
	const frame = "\x00\x00\x00\x00\x07"
	f.Add(reply("AVRO", `{"type":"record","name":"R","fields":[{"name":"a","type":"A"}]}`, "A"), reply("AVRO", `{"type":"enum","name":"A","symbols":["X"]}`, "A"), []byte(frame), []byte{0})
	f.Add(reply("PROTOBUF", `syntax="proto3"; import "a.proto"; message O {} message R { message I { A a=1; } }`, "a.proto"),
		reply("PROTOBUF", `syntax="proto3"; message A { int32 n=1; }`, "a.proto"), []byte(frame+"\x04\x02\x00"), []byte("\x0a\x02\x08\x01"))
	f.Add(reply("JSON", `{"properties":{"a":{"$ref":"a.json"}}}`, "a.json"), reply("JSON", `{"type":"integer"}`, "a.json"), []byte("\x010123456789abcdef"), []byte(`{"a":1}`))
	f.Fuzz(func(t *testing.T, schema, reference string, frame, value []byte) {
		client, err := registry.New("http://127.0.0.1", &http.Client{Transport: replies{schema, reference}}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		client.Patience = 0
		leading, inHeader := slices.Concat(frame, value), message.Message{Key: []byte("k"), Value: value}
		inHeader.AddHeader("__value_schema_id", frame)
		decode(t, message.Config{Registry: client}, message.Message{Key: []byte("k"), Value: leading}, inHeader, message.Message{Key: leading, Value: []byte(`{"b":1}`)})
	})
}
