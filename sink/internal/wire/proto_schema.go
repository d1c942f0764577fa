package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// ProtoFile is a compiled .proto file.
type ProtoFile struct{ file protoreflect.FileDescriptor }

// builtInProtos are the imports that a registry does not hold, beside google/protobuf's.
// They have only the names and numbers that messages and their options need.
var builtInProtos = map[string]string{
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/type/variant.proto": `syntax = "proto3"; package confluent.type; message Variant { bytes metadata = 1; bytes value = 2; }`,
	"google/type/date.proto":       `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto":  `syntax = "proto3"; package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/decimal.proto":    `syntax = "proto3"; package google.type; message Decimal { string value = 1; }`,
	"google/type/latlng.proto":     `syntax = "proto3"; package google.type; message LatLng { double latitude = 1; double longitude = 2; }`,
	"google/type/money.proto":      `syntax = "proto3"; package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
}

// CompileProto compiles .proto text. Its imports are the references and the well-known
// files, and never files of this machine.
func CompileProto(ctx context.Context, definition string, references []Reference) (*ProtoFile, error) {
	const root = "<schema>"
	sources := maps.Clone(builtInProtos)
	for _, r := range references {
		sources[r.Name] = r.Definition
	}
	sources[root] = definition
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}),
		MaxParallelism: 1,
	}
	files, err := compiler.Compile(ctx, root)
	if err != nil {
		return nil, fmt.Errorf("the Protobuf schema: %w", err)
	}
	return &ProtoFile{files[0]}, nil
}

// Message returns the message that a registry's indexes lead to, through the order of declaration.
func (f *ProtoFile) Message(indexes []int) (*Type, error) {
	messages := f.file.Messages()
	var found protoreflect.MessageDescriptor
	for _, index := range indexes {
		found = nil
		// The entries of maps are messages too, but are not declared and do not count.
		for i, seen := 0, 0; i < messages.Len() && found == nil; i++ {
			if !messages.Get(i).IsMapEntry() {
				if seen++; seen == index+1 {
					found = messages.Get(i)
				}
			}
		}
		if found == nil {
			return nil, fmt.Errorf("the Protobuf schema has no message at indexes %v", indexes)
		}
		messages = found.Messages()
	}
	return markCycles(protoTypes{}.message(found)), nil
}

// DescribedType returns the named message of a serialized FileDescriptorSet.
func DescribedType(descriptorSet []byte, name string) (*Type, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(descriptorSet, &set); err != nil {
		return nil, fmt.Errorf("the Protobuf descriptors: %w", err)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, fmt.Errorf("the Protobuf descriptors: %w", err)
	}
	found, _ := files.FindDescriptorByName(protoreflect.FullName(name))
	message, ok := found.(protoreflect.MessageDescriptor)
	if !ok {
		return nil, errors.New("the Protobuf descriptors have no message " + name)
	}
	return markCycles(protoTypes{}.message(message)), nil
}

type protoTypes map[protoreflect.FullName]*Type

func (known protoTypes) message(m protoreflect.MessageDescriptor) *Type {
	if t := known[m.FullName()]; t != nil {
		return t
	}
	t := &Type{Kind: Object, numbers: map[int32]int{}}
	t.called(string(m.FullName()), func(string) string { return "" })
	known[m.FullName()] = t
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		t.numbers[int32(f.Number())] = i
		t.Fields = append(t.Fields, known.field(f, m.IsMapEntry()))
	}
	return t
}

var protoKinds = map[protoreflect.Kind]Type{
	protoreflect.BoolKind: {Kind: Bool}, protoreflect.FloatKind: {Kind: Float}, protoreflect.DoubleKind: {Kind: Double},
	protoreflect.StringKind: {Kind: String}, protoreflect.BytesKind: {Kind: Bytes}, protoreflect.EnumKind: {Kind: String},
	protoreflect.Int32Kind: {Kind: Int}, protoreflect.Sint32Kind: {Kind: Int}, protoreflect.Sfixed32Kind: {Kind: Int},
	protoreflect.Int64Kind: {Kind: Long}, protoreflect.Sint64Kind: {Kind: Long}, protoreflect.Sfixed64Kind: {Kind: Long},
	protoreflect.Uint32Kind: {Kind: Long}, protoreflect.Fixed32Kind: {Kind: Long},
	protoreflect.Uint64Kind: {Kind: Long, Logical: Decimal, Precision: 20}, protoreflect.Fixed64Kind: {Kind: Long, Logical: Decimal, Precision: 20},
}

func (known protoTypes) field(d protoreflect.FieldDescriptor, ofEntry bool) Field {
	f := Field{Name: string(d.Name()), Type: new(protoKinds[d.Kind()]), proto: protoField{
		kind: d.Kind(), repeated: d.Cardinality() == protoreflect.Repeated, nullable: d.HasPresence() && (!ofEntry || d.Message() != nil),
	}}
	if oneof := d.ContainingOneof(); oneof != nil {
		f.proto.oneof = oneof.Index() + 1
	}
	if enum := d.Enum(); enum != nil {
		f.Type.Name, f.Type.symbols = string(enum.FullName()), map[int64]string{}
		for i := enum.Values().Len() - 1; i >= 0; i-- {
			f.Type.symbols[int64(enum.Values().Get(i).Number())] = string(enum.Values().Get(i).Name())
		}
	}
	if d.Message() != nil {
		f.Type = known.message(d.Message())
		if scalar := scalarFor(f.Type); scalar != nil {
			f.Type, f.proto.sent = scalar, f.Type
		}
	}
	if f.proto.repeated {
		if f.Type = (&Type{Kind: Array, Elem: f.Type}); d.IsMap() {
			f.Type.Logical = Entries
		}
	}
	if parameters := connectParameters(d); f.Type.Kind != Object {
		f.Type.called(parameters["connect.name"], func(name string) string { return parameters[name] })
	}
	return f
}

// connectParameters returns the params of a field's confluent.field_meta option.
func connectParameters(d protoreflect.FieldDescriptor) map[string]string {
	const fieldMeta, params, key, value = 1088, 2, 1, 2
	options, _ := proto.Marshal(d.Options()) // without them the field is a plain one
	parameters := map[string]string{}
	for _, meta := range payloads(options, fieldMeta) {
		for _, entry := range payloads(meta, params) {
			if keys, values := payloads(entry, key), payloads(entry, value); len(keys) > 0 && len(values) > 0 {
				parameters[string(keys[0])] = string(values[0])
			}
		}
	}
	return parameters
}

func payloads(message []byte, wanted protowire.Number) (all [][]byte) {
	for {
		number, wireType, n := protowire.ConsumeTag(message)
		if n < 0 {
			return all
		}
		found, size := consume(message[n:], number, wireType)
		if size < 0 {
			return all
		}
		if message = message[n+size:]; number == wanted {
			all = append(all, found.bytes)
		}
	}
}

// wellKnown lists the messages that stand for a date or a time.
var wellKnown = map[string]struct {
	Type
	convert func(part func(name string) int64) (Value, bool)
}{
	"google.protobuf.Timestamp": {Type{Kind: Long, Logical: TimestampMicros}, func(part func(string) int64) (Value, bool) {
		const limit = 1 << 40
		seconds, nanos := part("seconds"), part("nanos")
		if nanos%1000 != 0 && -9e9 < seconds && seconds < 9e9 {
			return Value{Kind: Long, Int: seconds*1e9 + nanos, Type: nanosType}, true
		}
		return Value{Kind: Long, Int: seconds*1e6 + nanos/1000}, -limit < seconds && seconds < limit
	}},
	"google.type.Date": {Type{Kind: Int, Logical: Date}, func(part func(string) int64) (Value, bool) {
		day := time.Date(int(part("year")), time.Month(part("month")), int(part("day")), 0, 0, 0, 0, time.UTC)
		return Value{Kind: Int, Int: day.Unix() / 86400}, int64(day.Day()) == part("day") && int64(day.Month()) == part("month")
	}},
	"google.type.TimeOfDay": {Type{Kind: Long, Logical: TimeNanos}, func(part func(string) int64) (Value, bool) {
		seconds := (part("hours")*60+part("minutes"))*60 + part("seconds")
		return Value{Kind: Long, Int: seconds*1e9 + part("nanos")}, 0 <= seconds && seconds <= 86400
	}},
}

// nanosType lets a timestamp that is finer than its column say so.
var nanosType = &Type{Kind: Long, Logical: TimestampNanos}

// scalarFor returns the type that a well-known message stands for, or nil.
func scalarFor(message *Type) *Type {
	if len(message.Fields) == 0 {
		return nil
	}
	if known, ok := wellKnown[message.Name]; ok {
		return &known.Type
	}
	only := message.Fields[0]
	if len(message.Fields) == 1 && only.Name == "value" && only.Type.Kind < Array && strings.HasPrefix(message.Name, "google.protobuf.") {
		return new(*only.Type)
	}
	return nil
}
