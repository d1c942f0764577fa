package rows

import (
	"errors"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
	"github.com/parkalake/parka/variant"
)

func (v *converter) addVariant(c *column, value wire.Tree) (err error) {
	var encoded variant.Value
	switch first := &value[0]; {
	case first.Logical() == wire.Variant:
		if encoded, err = variantOf(value); err != nil {
			return err
		}
	case first.Kind == wire.String && !ofAnyShape(first):
		if !utf8.ValidString(first.Text) {
			return text.ErrEncoding
		}
		if encoded, err = v.encoder.Encode(wire.BytesOf(first.Text)); err != nil {
			encoded = v.encoder.EncodeString(first.Text)
			v.warn(c.path, "text that is not JSON is kept as a variant string")
		}
	default:
		if v.scratch, err = appendJSON(v.scratch[:0], value); err == nil {
			encoded, err = v.encoder.Encode(v.scratch)
		}
		if err != nil {
			return err
		}
	}
	c.Parts[0].AddBytes(text.View(encoded.Metadata))
	c.Parts[1].AddBytes(text.View(encoded.Data))
	c.Rows++
	return nil
}

// ofAnyShape reports whether a string is one JSON value among others, and so does not hold JSON.
func ofAnyShape(v *wire.Value) bool {
	return v.Type != nil && (v.Type.Kind == wire.Any || v.Type.Kind == wire.Union)
}

// variantOf reads a variant that came ready made.
func variantOf(value wire.Tree) (variant.Value, error) {
	metadata, data := value.Member("metadata"), value.Member("value")
	if !metadata.Is(wire.Bytes) || !data.Is(wire.Bytes) || data[0].Text == "" {
		return variant.Value{}, errors.New("it lacks a variant's metadata or value")
	}
	encoded := variant.Value{Metadata: wire.BytesOf(metadata[0].Text), Data: wire.BytesOf(data[0].Text)}
	return encoded, encoded.Validate()
}
