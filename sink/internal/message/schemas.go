package message

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink/internal/registry"
	"github.com/parkalake/parka/sink/internal/wire"
)

// Schema has the fields of sink.Schema, which documents them.
type Schema struct{ Format, Definition string }

// The formats, as package sink spells them.
const (
	detect      = ""
	plainJSON   = "json"
	connectJSON = "connect-json"
	avro        = "avro"
	protobuf    = "protobuf"
	jsonSchema  = "json-schema"
	pulsar      = "pulsar"
	// scalar is any format of one value, which the codec's read decodes.
	scalar = "scalar"
)

// codec is a compiled schema.
type codec struct {
	format string
	// root is nil for a format that is behind a registry's framing, or has no schema.
	root *wire.Type
	// file is a .proto file from the registry, of which each message names a part.
	file *wire.ProtoFile
	read scalarReader
	// key and value are the sides of Pulsar's KeyValue.
	key, value *codec
	inline     bool
}

// Config is what a sink knows of its messages beforehand.
type Config struct {
	KeyFormat, ValueFormat string
	// Registry may be nil.
	Registry     *registry.Client
	LittleEndian bool
}

// Schemas compiles each schema once. It is safe for concurrent use.
type Schemas struct {
	config               Config
	keyCodec, valueCodec *codec

	mu       sync.Mutex
	compiled map[Schema]func() (*codec, error)
	// failed has those for which the registry may answer otherwise later.
	failed map[Schema]bool
}

// NewSchemas checks a configuration.
func NewSchemas(config Config) (s *Schemas, err error) {
	s = &Schemas{config: config, compiled: map[Schema]func() (*codec, error){}, failed: map[Schema]bool{}}
	if s.keyCodec, err = s.bare(config.KeyFormat); err == nil {
		s.valueCodec, err = s.bare(config.ValueFormat)
	}
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "%w", err)
	}
	return s, nil
}

// bare returns the codec of a format that is named without a definition.
func (s *Schemas) bare(format string) (*codec, error) {
	switch format {
	case detect, plainJSON, connectJSON:
		return &codec{format: format}, nil
	case avro, protobuf, jsonSchema:
		if s.config.Registry == nil {
			return nil, fmt.Errorf("format %s needs a schema registry; give its URL", format)
		}
		return &codec{format: format}, nil
	case "string", "bytes", "int32", "int64":
		return s.scalarCodec(strings.ToUpper(format)), nil
	default:
		return nil, fmt.Errorf("there is no format %q; use json, connect-json, avro, protobuf, json-schema, string, bytes, int32 or int64", format)
	}
}

// cached compiles once for all goroutines. It remembers a failure too.
func (s *Schemas) cached(key Schema, compile func() (*codec, error)) (*codec, error) {
	const most = 4096
	s.mu.Lock()
	once := s.compiled[key]
	if once == nil {
		if len(s.compiled) >= most {
			clear(s.compiled)
		}
		once = sync.OnceValues(compile)
		s.compiled[Schema{key.Format, strings.Clone(key.Definition)}] = once
	}
	s.mu.Unlock()
	c, err := once()
	if errors.Is(err, registry.ErrUnavailable) || errors.Is(err, registry.ErrUnknown) {
		s.mu.Lock()
		s.failed[key] = true
		s.mu.Unlock()
	}
	return c, err
}

// ForgetFailures has the registry asked again for the schemas that it did not give.
// A replica may lag behind the producer, or a schema may be restored.
func (s *Schemas) ForgetFailures() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.failed {
		delete(s.compiled, key)
	}
	clear(s.failed)
}

// side remembers the schemas that keys, or values, have had of late, which saves hashing them.
type side struct {
	isKey    bool
	fallback *codec
	// connect says whether the message at hand had Kafka Connect's wrapper.
	connect bool

	given      Schema
	givenCodec *codec
	frame      string
	frameCodec *codec
	embedded   string
	embeddedAs *wire.Type
}

// or prefers the options' format to a schema that says nothing.
func (s *side) or(c *codec) *codec {
	if c.format == detect {
		return s.fallback
	}
	return c
}

func (r *Reader) codecFor(ctx context.Context, s *side, given Schema) (*codec, error) {
	if given.Format == detect {
		return s.fallback, nil
	}
	if given != s.given {
		c, err := r.cached(given, func() (*codec, error) { return r.compile(ctx, given, nil) })
		if err != nil {
			return nil, err
		}
		if s.isKey && c.key != nil {
			return nil, errors.New("a KeyValue schema is for the value")
		}
		s.given, s.givenCodec = given, s.or(c)
	}
	return s.givenCodec, nil
}

func (s *Schemas) compile(ctx context.Context, given Schema, references []wire.Reference) (c *codec, err error) {
	defer errs.Recover(&err, errs.ErrBadInput, "the schema")
	c = &codec{format: given.Format}
	switch {
	case given.Definition == "":
		return s.bare(given.Format)
	case given.Format == pulsar:
		return s.pulsarCodec(ctx, given.Definition)
	case given.Format == avro:
		c.root, err = wire.AvroType(given.Definition, references)
	case given.Format == jsonSchema:
		c.root, err = wire.JSONSchemaType(given.Definition, references)
	case given.Format == connectJSON:
		c.format = jsonSchema
		c.root, err = wire.ConnectType(strings.Clone(given.Definition))
	case given.Format == protobuf:
		// The result is kept, so it must not depend on one caller's context.
		if c.file, err = wire.CompileProto(context.WithoutCancel(ctx), given.Definition, references); err == nil {
			c.root, err = c.file.Message([]int{0})
		}
	default:
		err = fmt.Errorf("format %q takes no definition", given.Format)
	}
	return c, err
}
