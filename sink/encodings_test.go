package sink_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/table"
)

type object = map[string]any

// registry serves replies by their paths, after failing once.
func registry(t *testing.T, replies map[string]object) (url string, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, known := replies[r.URL.EscapedPath()]
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if !known {
			w.WriteHeader(http.StatusNotFound)
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(server.Close)
	return server.URL, calls
}

func frame(id byte, body string) string { return "\x00\x00\x00\x00" + string([]byte{id}) + body }

func avroOf(t *testing.T, definition string, value any) string {
	s, err := avro.Parse(definition)
	if err != nil {
		t.Fatal(err)
	}
	data, err := s.Encode(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAvroThroughARegistry(t *testing.T) {
	const place = `{"type":"record","name":"geo.Place","fields":[{"name":"city","type":"string"}]}`
	const row = `{"type":"record","name":"Row","fields":[
		{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.Timestamp"}},
		{"name":"doc","type":["null",{"type":"string","connect.name":"io.debezium.data.Json"}]},
		{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["A","B"]}},
		{"name":"either","type":["null","long","string"]},
		{"name":"counts","type":{"type":"array","items":{"type":"record","name":"MapEntry","fields":[{"name":"key","type":"int"},{"name":"value","type":"double"}]}}},
		{"name":"tree","type":{"type":"record","name":"Node","fields":[{"name":"n","type":"int"},{"name":"below","type":{"type":"array","items":"Node"}}]}},
		{"name":"place","type":PLACE}]}`
	url, calls := registry(t, map[string]object{
		"/schemas/ids/1":                   {"schema": `"long"`},
		"/schemas/ids/2":                   {"schema": strings.Replace(row, "PLACE", `"geo.Place"`, 1), "references": []object{{"name": "geo.Place", "subject": "geo/place", "version": 3}}},
		"/subjects/geo%2Fplace/versions/3": {"schema": place},
		"/schemas/guids/61616161-6161-6161-6161-616161616161": {"schema": `"long"`},
	})
	value := avroOf(t, strings.Replace(row, "PLACE", place, 1), object{
		"at": int64(1720631224939), "doc": `{"a": 1}`, "kind": "B", "either": int64(5), "counts": []any{object{"key": int32(7), "value": 0.5}},
		"tree": object{"n": int32(1), "below": []any{object{"n": int32(2), "below": []any{}}}}, "place": object{"city": "Oslo"},
	})
	records := []sink.Record{
		record(frame(1, "\x02"), frame(2, value)),
		record("\x01aaaaaaaaaaaaaaaa\x04", value, "__value_schema_id", frame(2, "")),
		record(frame(1, "\x06"), frame(2, value)), record(frame(1, "\x06"), ""),
	}
	l := newLake(t, sink.Options{SchemaRegistry: url, Variant: true, VariantTypes: []string{"io.debezium.data.Json"}})
	const rest = `"at":"2024-07-10T17:07:04.939","doc":{"a":1},"kind":"B","either":5,"counts":{"7":0.5},"tree":{"below":[{"below":[],"n":2}],"n":1},"place":{"city":"Oslo"}}`
	l.apply(records...).want(`{"_key":1,`+rest, `{"_key":2,`+rest)
	if calls.Load() != 5 {
		t.Errorf("%d calls for four schemas and a retry", calls.Load())
	}
	wantError(t, l.run(append(records, record(frame(1, "\x02"), frame(9, "")))...), "offset 4", "schema 9: the schema registry does not have it")
	wantError(t, l.run(append(records, record(frame(1, "\x02"), frame(2, value[:9])))...), "offset 4", "cut short")

	l = newLake(t, sink.Options{SchemaRegistry: url, VariantTypes: []string{"io.debezium.data.Json"}})
	l.apply(records[0]).wantOf(table.Query{Columns: []string{"doc", "tree"}}, `{"doc":"{\"a\": 1}","tree":"{\"n\":1,\"below\":[{\"n\":2,\"below\":[]}]}"}`)
}

func TestARegistryThatRefusesSendsNothingToTheDeadLetter(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	var got letters
	l := newLake(t, sink.Options{SchemaRegistry: strings.Replace(server.URL, "//", "//user:secret@", 1), DeadLetter: got.take})
	err := l.run(record("a", frame(1, "")))
	if wantError(t, err, "401"); len(got) > 0 || errors.Is(err, table.ErrBadInput) || strings.Contains(err.Error(), "secret") {
		t.Errorf("error %v, dead letters %v", err, got)
	}
}

var protoFiles = map[string]string{
	"place.proto": `syntax = "proto3"; package geo; message Place { string city = 1; sint32 height = 2; }`,
	"shop.proto": `syntax = "proto3";
		import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "place.proto";
		message First { int32 n = 1; }
		message Outer { message Row {
			enum Kind { A = 0; B = 1; }
			message Tags { repeated string names = 1; }
			int64 id = 9; google.protobuf.Struct extra = 1; uint64 big = 2; repeated sfixed32 sizes = 3; map<int32, string> names = 4;
			google.protobuf.Timestamp at = 5; google.protobuf.StringValue note = 6; Kind kind = 7; geo.Place place = 8;
			oneof pay { string card = 10; float cash = 11; }
			Tags tags = 12; bool zero = 13;
		} }`,
}

func protoOf(t *testing.T, name, value string) (data string, file protoreflect.FileDescriptor) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(protoFiles)})}
	files, err := compiler.Compile(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	descriptor := files[0].Messages().Get(files[0].Messages().Len() - 1)
	if descriptor.Messages().Len() > 0 {
		descriptor = descriptor.Messages().Get(0)
	}
	message := dynamicpb.NewMessage(descriptor)
	err = protojson.Unmarshal([]byte(value), message)
	encoded, encodeErr := proto.Marshal(message)
	if err = errors.Join(err, encodeErr); err != nil {
		t.Fatal(err)
	}
	return string(encoded), files[0]
}

func TestProtobufThroughARegistry(t *testing.T) {
	url, _ := registry(t, map[string]object{
		"/schemas/ids/1":             {"schemaType": "PROTOBUF", "schema": protoFiles["shop.proto"], "references": []object{{"name": "place.proto", "subject": "place", "version": 1}}},
		"/subjects/place/versions/1": {"schemaType": "PROTOBUF", "schema": protoFiles["place.proto"]},
	})
	value, _ := protoOf(t, "shop.proto", `{"id":1,"extra":{"a":[1,{"b":null}]},"big":"18446744073709551615","sizes":[-1,2],"names":{"-3":"c"},
		"at":"2025-01-02T03:04:05.123456789Z","note":"","kind":"B","place":{"height":-7},"cash":0.1,"tags":{"names":["x"]}}`)
	options := defined(table.Definition{Key: []string{"id"}})
	options.SchemaRegistry, options.Variant, options.VariantFields = url, true, []string{"tags", "names"}
	l := newLake(t, options).apply(record("1", frame(1, "\x04\x02\x00"+value)))
	l.want(`{"id":1,"extra":{"a":[1,{"b":null}]},"big":18446744073709551615,"sizes":[-1,2],"names":{"-3":"c"},"at":"2025-01-02T03:04:05.123456Z",` +
		`"note":"","kind":"B","place":{"city":"","height":-7},"card":null,"cash":0.1,"tags":["x"],"zero":false}`)
	l.wantOf(table.Query{Columns: []string{"id"}, Where: "extra.a[0] = 1"}, `{"id":1}`)
	l.wantWarning("rounded down")

	options.Variant = false
	l = newLake(t, options).apply(record("1", frame(1, "\x04\x02\x00"+value)))
	l.wantOf(table.Query{Columns: []string{"extra", "tags"}}, `{"extra":"{\"a\":[1,{\"b\":null}]}","tags":{"names":["x"]}}`)
}

func TestJSONSchemaThroughARegistry(t *testing.T) {
	url, _ := registry(t, map[string]object{
		"/schemas/ids/1": {"schemaType": "JSON", "references": []object{{"name": "place.json", "subject": "place", "version": 1}}, "schema": `{"type":"object","properties":{
			"n":{"type":["integer","null"]}, "at":{"type":"string","format":"date-time"}, "place":{"oneOf":[{"type":"null"},{"$ref":"place.json#/definitions/Place"}]},
			"price":{"type":"number","title":"org.apache.kafka.connect.data.Decimal","connect.type":"bytes","connect.parameters":{"scale":"2"}},
			"parent":{"$ref":"#"}, "free":{}, "sizes":{"type":"object","additionalProperties":{"type":"number"}}}}`},
		"/subjects/place/versions/1": {"schema": `{"definitions":{"Place":{"properties":{"city":{"type":"string"}}}}}`},
	})
	l := newLake(t, sink.Options{SchemaRegistry: url, Variant: true})
	l.apply(record("a", frame(1, `{"at":"2025-01-02T03:04:05+01:00","price":1.5,"parent":{"n":2},"free":"1","sizes":{"w":1},"unlisted":true}`)))
	l.wantColumns("_key string, n long, at timestamp, place struct<city: string>, price decimal(38,2), parent VARIANT, free VARIANT, sizes map<string, double>, unlisted boolean")
	l.want(`{"_key":"a","n":null,"at":"2025-01-02T02:04:05Z","place":null,"price":1.50,"parent":{"n":2},"free":"1","sizes":{"w":1.0},"unlisted":true}`)
}

func connect(fields, payload string) string {
	return `{"schema":{"type":"struct","fields":[` + fields + `]},"payload":` + payload + `}`
}

func TestConnectJSON(t *testing.T) {
	const kinds = `{"type":"struct","field":"kind_0","fields":[{"type":"string","field":"null_value"},{"type":"double","field":"number_value"},` +
		`{"type":"string","field":"string_value"},{"type":"boolean","field":"bool_value"}]}`
	const fields = `{"type":"struct","name":"Struct","field":"extra","fields":[{"type":"array","field":"fields","items":{"type":"struct","fields":[` +
		`{"type":"string","field":"key"},{"type":"struct","name":"Value","field":"value","fields":[` + kinds + `]}]}}]},` +
		`{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"},` +
		`{"type":"map","keys":{"type":"int32"},"values":{"type":"bytes"},"field":"pairs"},` +
		`{"type":"string","field":"doc"},{"type":"int32","field":"first-count","default":7}`
	key := `{"payload":"k","schema":{"type":"string"}}`
	l := newLake(t, sink.Options{Variant: true, VariantFields: []string{"doc"}})
	l.apply(
		record(key, connect(fields, `{"extra":{"fields":[{"key":"a","value":{"kind_0":{"number_value":1.0}}},{"key":"b","value":{"kind_0":{"null_value":"NULL_VALUE"}}}]},`+
			`"price":"MDk=","pairs":[[1,"AP8="]],"doc":"not json","first-count":null}`)),
		record(`"m"`, connect(strings.Replace(fields, `"int32","field"`, `"int64","field"`, 1), `{"price":-0.5,"doc":"[1]","first-count":3000000000}`)),
		record("gone", connect(fields, `{}`)), record("gone", connect(fields, "null")))
	l.want(`{"_key":"k","extra":{"a":1,"b":null},"price":123.45,"pairs":{"1":"AP8="},"doc":"not json","first_count":null}`,
		`{"_key":"m","extra":null,"price":-0.50,"pairs":null,"doc":[1],"first_count":3000000000}`)
	l.wantWarning("kept as a variant string")
}

func TestATimeOfDayIsTextSoThatSparkCanReadTheTable(t *testing.T) {
	const fields = `{"type":"array","field":"at","items":{"type":"int64","name":"io.debezium.time.MicroTime"}}`
	l := newLake(t, sink.Options{}).apply(record("a", connect(fields, `{"at":[30600123456,86400000000,-3020399000000]}`)))
	l.wantColumns("_key string, at array<string>")
	l.want(`{"_key":"a","at":["08:30:00.123456","24:00:00","-838:59:59"]}`)
}

func TestPulsarSchemas(t *testing.T) {
	value, file := protoOf(t, "place.proto", `{"city":"Oslo","height":-7}`)
	set, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(file)}})
	info := `[{"number":1,"name":"city","type":"STRING","label":"LABEL_OPTIONAL"},{"number":2,"name":"height","type":"SINT32","label":"LABEL_OPTIONAL"}]`
	for _, c := range []struct {
		reply       object
		value, want string
	}{
		{object{"type": "PROTOBUF_NATIVE", "data": fmt.Sprintf(`{"fileDescriptorSet":%q,"rootMessageTypeName":"geo.Place"}`, base64.StdEncoding.EncodeToString(set))}, value, `"city":"Oslo","height":-7`},
		{object{"type": "PROTOBUF", "properties": object{"__PARSING_INFO__": info}}, value, `"city":"Oslo","height":-7`},
		{object{"type": "STRING"}, "text", `"_value":"text"`},
		{object{"type": "STRING"}, `{"n":1}`, `"n":1`},
		{object{"type": "INT16"}, "\xff\xfe", `"_value":-2`},
		{object{"type": "FLOAT"}, "\x3f\xc0\x00\x00", `"_value":1.5`},
		{object{"type": "INSTANT"}, "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x03\xe8", `"_value":"1970-01-01T00:00:01.000001Z"`},
		{object{"type": "LOCAL_DATE"}, "\x00\x00\x00\x00\x00\x00\x00\x02", `"_value":"1970-01-03"`},
	} {
		reply, _ := json.Marshal(c.reply)
		r := record("AAE=", c.value)
		r.KeyBase64, r.ValueSchema = true, &sink.Schema{Format: sink.Pulsar, Definition: string(reply)}
		newLake(t, sink.Options{}).apply(r).want(`{"_key":"AAE=",` + c.want + `}`)
	}
	newLake(t, sink.Options{KeyFormat: sink.Int32, LittleEndian: true}).apply(record("\x01\x02\x00\x00", `{"n":1}`)).want(`{"_key":513,"n":1}`)
}

func TestPlainJSON(t *testing.T) {
	atEachSize(t, defined(table.Definition{Key: []string{"id"}}), func(l *lake) {
		l.apply(record("9", ""), // before any row has shown the key's type
			record("1", `{"id":1,"op":"c","source":"web","big":123456789012345678901}`),
			record("2", `{"id":2,"s":{"a":[{"b":1}]}}`), record("3", `{"id":3}`), record("3", ""))
		l.want(`{"id":1,"op":"c","source":"web","big":123456789012345678901,"s":null}`, `{"id":2,"op":null,"source":null,"big":null,"s":{"a":[{"b":1}]}}`)
	})
	l := newLake(t, defined(table.Definition{Key: []string{"id"}}))
	l.apply(record("customer", `{"id":1}`)).wantWarning("would delete another row")
	newLake(t, sink.Options{}).apply(record("a", `{"tags":[]}`)).wantWarning("is stored as null until")
	wantError(t, newLake(t, sink.Options{}).run(record("", `{"id":1}`)), "--key")
	wantError(t, newLake(t, sink.Options{}).run(record("a", strings.Repeat(`{"a":`, 100000))), "nested more than")
}
