package message

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
)

var errNoRegistry = errors.New("it has a schema registry's framing; give the registry's URL with --schema-registry")

// decode returns nil for null.
func (r *Reader) decode(ctx context.Context, s *side, p part) (wire.Tree, error) {
	switch c := p.codec; {
	case p.data == nil:
		return nil, nil
	case c.format == scalar && !s.isKey && c.root.Kind == wire.String && startsWith(p.data, '{'):
		return r.json(ctx, s, p.data)
	case c.root != nil:
		return r.typed(c, p.data)
	case c.format == plainJSON:
		return r.parser.JSON(text.View(p.data), nil)
	case c.format == connectJSON:
		s.connect = true
		return r.json(ctx, s, p.data)
	case c.format != detect || p.id != nil:
		return r.framed(ctx, s, p)
	case s.isKey:
		return r.detectKey(ctx, s, p)
	case frameSize(p.data) > 0:
		return r.framed(ctx, s, p)
	default:
		return r.json(ctx, s, p.data)
	}
}

func startsWith(data []byte, c byte) bool {
	for _, first := range data {
		if first > ' ' {
			return first == c
		}
	}
	return false
}

// detectKey takes what is neither JSON nor framed as it is.
func (r *Reader) detectKey(ctx context.Context, s *side, p part) (wire.Tree, error) {
	switch {
	case p.binary:
		return r.parser.Single(wire.Value{Kind: wire.Raw, Text: text.View(p.data), Type: scalarTypes["BYTES"].root}), nil
	case r.config.Registry != nil && frameSize(p.data) > 0:
		return r.framed(ctx, s, p)
	case startsWith(p.data, '{'):
		key, err := r.json(ctx, s, p.data)
		if err == nil || strings.HasPrefix(text.View(p.data), `{"`) {
			return key, err
		}
	case startsWith(p.data, '"'):
		if key, err := r.parser.JSON(text.View(p.data), nil); err == nil {
			return r.parser.Single(wire.Value{Kind: wire.Raw, Text: key.Text()}), nil
		}
	}
	return r.parser.Single(wire.Value{Kind: wire.Raw, Text: text.View(p.data)}), nil
}

func (r *Reader) typed(c *codec, data []byte) (wire.Tree, error) {
	switch c.format {
	case avro:
		return r.parser.Avro(data, c.root)
	case protobuf:
		return r.parser.Protobuf(data, c.root)
	case scalar:
		value, err := c.read(data)
		value.Kind, value.Type = c.root.Kind, c.root
		return r.parser.Single(value), err
	default:
		return r.parser.JSON(text.View(data), c.root)
	}
}

// json decodes plain JSON, or the payload of Kafka Connect's wrapper by the schema beside it.
func (r *Reader) json(ctx context.Context, s *side, data []byte) (wire.Tree, error) {
	source := text.View(data)
	// The schema is most of a message, and is nearly always that of the last one.
	if rest, same := strings.CutPrefix(source, s.embedded); same && s.embedded != "" && strings.HasSuffix(rest, "}") {
		if payload, err := r.parser.JSON(rest[:len(rest)-1], s.embeddedAs); err == nil {
			s.connect = true
			return payload, nil
		}
	}
	definition, payload, wrapped := unwrap(source)
	if !wrapped {
		return r.parser.JSON(source, nil)
	}
	if s.connect = true; definition == "null" {
		return r.parser.JSON(payload, nil)
	}
	given := Schema{connectJSON, definition}
	c, err := r.cached(given, func() (*codec, error) { return r.compile(ctx, given, nil) })
	if err != nil {
		return nil, fmt.Errorf(`its "schema": %w; if it is plain JSON, name that as its format`, err)
	}
	s.embedded, s.embeddedAs = `{"schema":`+definition+`,"payload":`, c.root
	return r.parser.JSON(payload, c.root)
}

// unwrap takes apart an object of exactly a "schema" and a "payload".
func unwrap(source string) (definition, payload string, ok bool) {
	var s text.Scanner
	if s.Reset(source); s.Peek() != '{' {
		return "", "", false
	}
	for more := s.Enter('}'); more; more = s.Next('}') {
		switch key := s.Key(); {
		case key == "schema" && definition == "":
			definition = s.Skip()
		case key == "payload" && payload == "":
			payload = s.Skip()
		default:
			return "", "", false
		}
	}
	return definition, payload, s.Fault() == "" && s.Done() && payload != "" && (definition == "null" || strings.HasPrefix(definition, "{"))
}
