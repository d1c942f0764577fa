package message

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
)

// A registry's frame is a zero and a number of four bytes, or a one and a GUID.
const idFrame, guidFrame = 5, 17

// frameSize returns 0 if data does not start as a frame does. No registry gives out
// the number 0, with which a small binary integer would seem to start.
func frameSize(data []byte) int {
	switch {
	case len(data) >= idFrame && data[0] == 0 && binary.BigEndian.Uint32(data[1:]) != 0:
		return idFrame
	case len(data) >= guidFrame && data[0] == 1:
		return guidFrame
	default:
		return 0
	}
}

// framed decodes bytes whose schema is in the registry. The frame is in a header, or leads them.
func (r *Reader) framed(ctx context.Context, s *side, p part) (wire.Tree, error) {
	frame := p.data
	if p.id != nil {
		frame = p.id
	}
	size := frameSize(frame)
	switch {
	case size == 0:
		return nil, errors.New("it lacks a schema registry's framing")
	case r.config.Registry == nil:
		return nil, errNoRegistry
	}
	if s.frameCodec == nil || !strings.HasPrefix(text.View(frame), s.frame) {
		c, used, err := r.codecOfFrame(ctx, frame, size)
		if err != nil {
			return nil, err
		}
		s.frame, s.frameCodec = string(frame[:used]), c
	}
	if p.id == nil {
		p.data = p.data[len(s.frame):]
	}
	if root := s.frameCodec.root; s.frameCodec.format == avro && root.Kind == wire.Bytes && root.Name == "" {
		return r.parser.Single(wire.Value{Kind: wire.Bytes, Text: text.View(p.data), Type: root}), nil
	}
	return r.typed(s.frameCodec, p.data)
}

var registryFormats = map[string]string{"AVRO": avro, "PROTOBUF": protobuf, "JSON": jsonSchema}

// codecOfFrame also returns the frame's size with any Protobuf indexes.
func (s *Schemas) codecOfFrame(ctx context.Context, frame []byte, size int) (c *codec, used int, err error) {
	path := fmt.Sprint("ids/", binary.BigEndian.Uint32(frame[1:]))
	if size == guidFrame {
		path = "guids/" + uuid.UUID(frame[1:size]).String()
	}
	whole, err := s.cached(Schema{"registry", path}, func() (*codec, error) {
		found, err := s.config.Registry.Fetch(ctx, path)
		if err != nil {
			return nil, err
		}
		if registryFormats[found.Type] == "" {
			return nil, fmt.Errorf("its type %s is not supported", found.Type)
		}
		references := make([]wire.Reference, len(found.References))
		for i, r := range found.References {
			references[i] = wire.Reference(r)
		}
		return s.compile(ctx, Schema{registryFormats[found.Type], found.Definition}, references)
	})
	if err != nil {
		return nil, 0, fmt.Errorf("schema %s: %w", path[strings.IndexByte(path, '/')+1:], err)
	}
	if whole.file == nil {
		return whole, size, nil
	}
	indexes, used := messageIndexes(frame, size)
	if indexes == nil {
		return nil, 0, errors.New("its Protobuf message indexes are malformed")
	}
	c, err = s.cached(Schema{"message", string(frame[:used])}, func() (*codec, error) {
		root, err := whole.file.Message(indexes)
		return &codec{format: protobuf, root: root}, err
	})
	return c, used, err
}

// messageIndexes returns nil if they are malformed.
func messageIndexes(frame []byte, at int) (indexes []int, end int) {
	const deepest = 100
	count, n := binary.Varint(frame[at:])
	if at += n; n <= 0 || count < 0 || count > deepest {
		return nil, 0
	}
	if count == 0 {
		return []int{0}, at
	}
	for range count {
		index, n := binary.Varint(frame[at:])
		if at += n; n <= 0 {
			return nil, 0
		}
		indexes = append(indexes, int(index))
	}
	return indexes, at
}
