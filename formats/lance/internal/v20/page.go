package v20

import (
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// decoder appends count values of a page, from the given row on.
type decoder func(out *values.Builder, from, count int) error

// pageParser turns the encoding of a page into a decoder.
type pageParser struct {
	in   *container.Input
	page container.Page
}

func openLeafPage(in *container.Input, node *fields.Node, page container.Page, blob bool) (decode decoder, err error) {
	p, encoding := pageParser{in, page}, wire.Parse(page.Encoding)
	if blob && node.Bits == 0 {
		decode, err = p.blobs(encoding)
	} else {
		decode, err = p.leaf(encoding, node)
	}
	return decode, encoding.Or(err)
}

// nullability is the outer Nullable of an encoding, if it has one.
type nullability struct {
	all      bool
	validity *container.Extent
	values   wire.Message
}

func (p pageParser) nullable(encoding wire.Message) (nullability, error) {
	arm, m := encoding.Arm()
	if arm != armNullable {
		return nullability{values: encoding}, nil
	}
	switch arm, m := m.Arm(); arm {
	case noNulls:
		return nullability{values: m.Child(1)}, nil
	case someNulls:
		validity, err := p.flat(m.Child(1), 1)
		return nullability{validity: &validity, values: m.Child(2)}, err
	case allNulls:
		return nullability{all: true}, nil
	default:
		return nullability{}, wire.Corrupt("a page has nullability %d", arm)
	}
}

// flat returns the buffer of an uncompressed Flat of the given bits.
func (p pageParser) flat(encoding wire.Message, bits int) (container.Extent, error) {
	buffer, scheme, err := p.compressedFlat(encoding, bits)
	if err == nil && scheme != "" {
		err = wire.Unsupported("%s compression of numbers in format 2.0", scheme)
	}
	return buffer, err
}

func (p pageParser) compressedFlat(encoding wire.Message, bits int) (buffer container.Extent, scheme string, err error) {
	arm, m := encoding.Arm()
	if arm != armFlat {
		return buffer, "", wire.Unsupported("array encoding %d in place of flat values", arm)
	}
	if found := m.Count(1); found != bits {
		return buffer, "", wire.Corrupt("a page has values of %d bits, not %d", found, bits)
	}
	if scheme = m.Child(3).Text(1); scheme == "none" {
		scheme = ""
	}
	buffer, err = p.buffer(m.Child(2))
	return buffer, scheme, err
}

func (p pageParser) buffer(reference wire.Message) (container.Extent, error) {
	if reference.Uint(2) != 0 {
		return container.Extent{}, wire.Unsupported("buffers shared between pages")
	}
	return p.page.Buffer(reference.Count(1))
}

// plain returns the buffer of flat values that cannot be null.
func (p pageParser) plain(encoding wire.Message, bits int) (container.Extent, error) {
	n, err := p.nullable(encoding)
	if err == nil && (n.all || n.validity != nil) {
		err = wire.Corrupt("the offsets or indices of a page are null")
	}
	if err != nil {
		return container.Extent{}, err
	}
	return p.flat(n.values, bits)
}

// bitmap returns the bytes around count bits, the first of which is bit from%8.
func (p pageParser) bitmap(buffer container.Extent, from, count int) ([]byte, error) {
	return p.in.View(buffer, from/8, values.BitmapSize(from%8+count))
}

func (p pageParser) leaf(encoding wire.Message, node *fields.Node) (decoder, error) {
	n, err := p.nullable(encoding)
	if err != nil || n.all {
		return decodeNulls, err
	}
	var decode decoder
	switch {
	case node.Dimension > 0:
		decode, err = p.vectors(n.values, node)
	case node.Bits > 0:
		decode, err = p.fixed(n.values, node.Bits)
	default:
		decode, err = p.variable(n.values)
	}
	if err != nil || n.validity == nil {
		return decode, err
	}
	return func(out *values.Builder, from, count int) error {
		if err := decode(out, from, count); err != nil {
			return err
		}
		validity, err := p.bitmap(*n.validity, from, count)
		if err == nil {
			out.MarkNulls(values.NullsOf(validity, from%8, count))
		}
		return err
	}, nil
}

func decodeNulls(out *values.Builder, _, count int) error {
	err := out.Repeat(nil, count)
	if err == nil {
		out.MarkNulls(values.Marks(count))
	}
	return err
}

func (p pageParser) fixed(encoding wire.Message, bits int) (decoder, error) {
	buffer, err := p.flat(encoding, bits)
	if bits > 1 {
		return p.direct(buffer), err
	}
	return func(out *values.Builder, from, count int) error {
		bitmap, err := p.bitmap(buffer, from, count)
		if err != nil {
			return err
		}
		flags, err := out.Extend(count)
		values.UnpackBits(flags, bitmap, from%8)
		return err
	}, err
}

// direct reads from the file straight into the memory of the array.
func (p pageParser) direct(buffer container.Extent) decoder {
	return func(out *values.Builder, from, count int) error {
		data, err := out.Extend(count)
		if err != nil {
			return err
		}
		return p.in.Fill(data, buffer, from*out.Width())
	}
}

func (p pageParser) vectors(encoding wire.Message, node *fields.Node) (decoder, error) {
	arm, m := encoding.Arm()
	dimension := node.Dimension
	if arm != armFixedSizeList || m.Count(1) != dimension {
		return nil, wire.Corrupt("a page does not hold vectors of %d elements", dimension)
	}
	elements, err := p.nullable(m.Child(2))
	if err != nil || elements.all {
		return decodeGaps, err
	}
	buffer, err := p.flat(elements.values, node.Bits/dimension)
	decode := p.direct(buffer)
	if err != nil || elements.validity == nil {
		return decode, err
	}
	return func(out *values.Builder, from, count int) error {
		if err := decode(out, from, count); err != nil {
			return err
		}
		validity, err := p.bitmap(*elements.validity, from*dimension, count*dimension)
		if err == nil {
			out.MarkGaps(values.GapsOf(validity, from*dimension%8, count, dimension))
		}
		return err
	}, nil
}

func decodeGaps(out *values.Builder, _, count int) error {
	err := out.Repeat(nil, count)
	if err == nil {
		out.MarkGaps(values.Marks(count))
	}
	return err
}
