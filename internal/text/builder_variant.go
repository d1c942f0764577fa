package text

import (
	"unicode/utf8"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/variant"
)

// AppendVariant adds an encoded value to a VARIANT column, unchecked.
func (b *Builder) AppendVariant(value variant.Value) *errs.InputError {
	if !b.fits(b.out.Parts[0], len(value.Metadata)) || !b.fits(b.out.Parts[1], len(value.Data)) {
		return Refusal(b.path, "the value", b.field.Type, columns.ErrTooLarge)
	}
	b.out.Parts[0].AddBytes(View(value.Metadata))
	b.out.Parts[1].AddBytes(View(value.Data))
	b.out.Rows++
	return nil
}

func (b *Builder) appendVariantJSON(json string) *errs.InputError {
	value, err := b.encoder.Encode(bytesOf(json))
	if err != nil {
		return Refusal(b.path, Quote(json), b.field.Type, err)
	}
	return b.AppendVariant(value)
}

// appendVariantText keeps text that is not JSON as a string. JSON that a
// variant cannot hold, such as an object with a number beyond a double, is refused.
func (b *Builder) appendVariantText(text string) *errs.InputError {
	value, err := b.encoder.Encode(bytesOf(text))
	if err != nil {
		if err = b.whyNotString(text, err); err != nil {
			return Refusal(b.path, Quote(text), b.field.Type, err)
		}
		value = b.encoder.EncodeString(text)
		b.notJSON++
	}
	return b.AppendVariant(value)
}

func (b *Builder) whyNotString(text string, encoding error) error {
	s := &b.scanner
	s.Reset(text)
	container := s.Peek() == '{' || s.Peek() == '['
	switch s.Skip(); {
	case !utf8.ValidString(text):
		return ErrEncoding
	case container && s.fault == "" && s.Done():
		return encoding
	default:
		return nil
	}
}
