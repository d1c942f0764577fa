package message

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/parkalake/parka/sink/internal/wire"
)

// pulsarSchema is the admin API's reply.
type pulsarSchema struct {
	Type       string
	Data       string
	Properties map[string]string
}

func (s *Schemas) pulsarCodec(ctx context.Context, reply string) (c *codec, err error) {
	var given pulsarSchema
	if err = json.Unmarshal([]byte(reply), &given); err == nil && given.Type == "KEY_VALUE" {
		c, err = s.keyValueCodec(ctx, given)
	} else if err == nil {
		c, err = s.pulsarSide(ctx, given)
	}
	if err != nil {
		return nil, fmt.Errorf("the Pulsar schema: %w", err)
	}
	return c, nil
}

func (s *Schemas) keyValueCodec(ctx context.Context, given pulsarSchema) (*codec, error) {
	var definitions map[string]json.RawMessage
	if err := json.Unmarshal([]byte(given.Data), &definitions); err != nil {
		return nil, err
	}
	var sides [2]*codec
	for i, name := range []string{"key", "value"} {
		side := pulsarSchema{Type: given.Properties[name+".schema.type"], Data: string(definitions[name])}
		err := json.Unmarshal([]byte(cmp.Or(given.Properties[name+".schema.properties"], "{}")), &side.Properties)
		if err == nil {
			sides[i], err = s.pulsarSide(ctx, side)
		}
		if err != nil {
			return nil, fmt.Errorf("its %s: %w", name, err)
		}
	}
	return &codec{format: pulsar, key: sides[0], value: sides[1], inline: given.Properties["kv.encoding.type"] != "SEPARATED"}, nil
}

func (s *Schemas) pulsarSide(ctx context.Context, given pulsarSchema) (c *codec, err error) {
	switch given.Type {
	case "", "NONE", "BYTES":
		return &codec{format: detect}, nil
	case "AVRO", "JSON":
		c = &codec{format: map[string]string{"AVRO": avro, "JSON": jsonSchema}[given.Type]}
		c.root, err = wire.AvroType(given.Data, nil)
		return c, err
	case "PROTOBUF_NATIVE":
		var native struct {
			FileDescriptorSet   []byte
			RootMessageTypeName string
		}
		c = &codec{format: protobuf}
		if err = json.Unmarshal([]byte(given.Data), &native); err == nil {
			c.root, err = wire.DescribedType(native.FileDescriptorSet, native.RootMessageTypeName)
		}
		return c, err
	case "PROTOBUF":
		definition, err := protoOfParsingInfo(given.Properties["__PARSING_INFO__"])
		if err != nil {
			return nil, err
		}
		return s.compile(ctx, Schema{protobuf, definition}, nil)
	}
	if charset := strings.ToUpper(given.Properties["__charset"]); charset != "" && charset != "UTF-8" && charset != "US-ASCII" {
		return nil, fmt.Errorf("charset %s is not supported, only UTF-8", charset)
	}
	if c = s.scalarCodec(given.Type); c == nil {
		return nil, fmt.Errorf("type %s is not supported", given.Type)
	}
	return c, nil
}

// protoOfParsingInfo spells the message that a PROTOBUF schema's property lists. Only that
// has field numbers, and it has none for nested messages and no names for an enum's values.
func protoOfParsingInfo(info string) (string, error) {
	var fields []struct {
		Number            int
		Name, Type, Label string
	}
	if err := json.Unmarshal([]byte(info), &fields); err != nil {
		return "", errors.New("PROTOBUF without __PARSING_INFO__ gives no field numbers; produce with PROTOBUF_NATIVE")
	}
	var definition strings.Builder
	for _, f := range fields {
		kind, label := strings.ToLower(strings.TrimPrefix(f.Type, "TYPE_")), ""
		switch kind {
		case "message", "group":
			return "", fmt.Errorf("PROTOBUF gives no field numbers for the message in %q; produce with PROTOBUF_NATIVE", f.Name)
		case "enum":
			kind = "int32"
		}
		if f.Label == "LABEL_REPEATED" {
			label = "repeated"
		}
		fmt.Fprintf(&definition, "%s %s %s = %d;\n", label, kind, f.Name, f.Number)
	}
	return `syntax = "proto3"; message Row {` + definition.String() + "}", nil
}
