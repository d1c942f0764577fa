// Package compress decodes the compressive encodings of Lance 2.1 and 2.2, two
// of which 2.0 has too. Pages nest them: zstd around byte-stream split, say.
package compress

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// The arms of the message CompressiveEncoding.
const (
	armFlat             = 1
	armVariable         = 2
	armConstant         = 3
	armOutOfLinePacking = 4
	armInlinePacking    = 5
	armFSST             = 6
	armRunLength        = 8
	armByteStreamSplit  = 9
	armGeneral          = 10
	armFixedSizeList    = 11
	armPackedStruct     = 12
)

const (
	maxNesting = 8
	maxBits    = 1 << 26
)

// Codec is a parsed encoding. It is immutable.
type Codec struct {
	// Bits is the size of a decoded value, or 0 if it varies.
	Bits int

	arm protowire.Number
	// partBits is the size of an offset, a run length or a packed value.
	partBits int
	inner    *Codec
	symbols  *Symbols
	scheme   Scheme
	// dimension and validity belong to a fixed-size list.
	dimension int
	validity  bool
}

// Parse reads a CompressiveEncoding.
func Parse(encoding wire.Message) (*Codec, error) {
	c, err := parse(encoding, 0)
	return c, encoding.Or(err)
}

func parse(encoding wire.Message, depth int) (c *Codec, err error) {
	if depth > maxNesting {
		return nil, wire.Corrupt("encodings are nested more than %d deep", maxNesting)
	}
	arm, m := encoding.Arm()
	c = &Codec{arm: arm}
	switch arm {
	case armFlat:
		c.Bits, err = flatBits(encoding)
		if err == nil && (c.Bits == 0 || c.Bits > 1 && c.Bits%8 != 0) {
			err = wire.Corrupt("flat values have %d bits", c.Bits)
		}
	case armVariable:
		c.partBits, err = wordBits(m.Child(1))
		if m.Has(2) {
			err = wire.Unsupported("compression inside the variable encoding")
		}
	case armInlinePacking, armOutOfLinePacking:
		err = c.parseBitpacking(m)
	case armRunLength:
		if c.Bits, err = wordBits(m.Child(1)); err == nil {
			c.partBits, err = wordBits(m.Child(2))
		}
	case armByteStreamSplit:
		c.Bits, err = wordBits(m.Child(1))
	case armFSST:
		err = c.parseFSST(m, depth)
	case armGeneral:
		err = c.parseGeneral(m, depth)
	case armFixedSizeList:
		err = c.parseFixedSizeList(m)
	case armPackedStruct:
		// The members lie side by side, so each struct is one flat value.
		return parse(m.Child(2), depth+1)
	default:
		err = wire.Unsupported("compressive encoding %d", arm)
	}
	return c, err
}

func flatBits(encoding wire.Message) (int, error) {
	switch arm, m := encoding.Arm(); {
	case arm != armFlat:
		return 0, wire.Unsupported("compressive encoding %d in place of flat values", arm)
	case m.Has(2):
		return 0, wire.Unsupported("compression inside the flat encoding")
	case m.Count(1) > maxBits:
		return 0, wire.Corrupt("flat values have %d bits", m.Count(1))
	default:
		return m.Count(1), nil
	}
}

func wordBits(encoding wire.Message) (int, error) {
	bits, err := flatBits(encoding)
	if err == nil && !values.IsWord(bits) {
		err = wire.Unsupported("integers of %d bits", bits)
	}
	return bits, err
}

func (c *Codec) parseBitpacking(m wire.Message) (err error) {
	if c.Bits = m.Count(1); !values.IsWord(c.Bits) {
		return wire.Unsupported("bit-packing of %d-bit values", c.Bits)
	}
	if c.arm == armInlinePacking {
		if m.Has(2) {
			return wire.Unsupported("compression inside bit-packing")
		}
		return nil
	}
	if c.partBits, err = flatBits(m.Child(3)); c.partBits > c.Bits {
		return wire.Corrupt("values of %d bits are packed into %d", c.Bits, c.partBits)
	}
	return err
}

func (c *Codec) parseFSST(m wire.Message, depth int) (err error) {
	if c.inner, err = parse(m.Child(2), depth+1); err != nil {
		return err
	}
	if c.inner.Bits != 0 {
		return wire.Corrupt("FSST is applied to values of fixed width")
	}
	c.symbols, err = ParseSymbols(m.Bytes(1))
	return err
}

func (c *Codec) parseGeneral(m wire.Message, depth int) (err error) {
	if c.scheme = Scheme(m.Child(1).Count(1)); c.scheme != LZ4 && c.scheme != Zstd {
		return wire.Unsupported("compression scheme %d", c.scheme)
	}
	if c.inner, err = parse(m.Child(3), depth+1); err == nil {
		c.Bits = c.inner.Bits
	}
	return err
}

func (c *Codec) parseFixedSizeList(m wire.Message) error {
	if m.Child(2).Has(armConstant) {
		return wire.Unsupported("null elements in a fixed-size list")
	}
	bits, err := flatBits(m.Child(2))
	if err != nil {
		return err
	}
	c.dimension, c.validity = m.Count(1), m.Uint(3) != 0
	if bits == 0 || bits%8 != 0 || c.dimension == 0 || c.dimension > maxBits/bits {
		return wire.Corrupt("a fixed-size list has %d elements of %d bits", c.dimension, bits)
	}
	c.Bits = c.dimension * bits
	return nil
}

// Flat returns the encoding of values of the given bits, back to back.
func Flat(bits int) wire.Built { return wire.Arm(armFlat, wire.New().Int(1, bits)) }

// Variable returns the encoding of values with 32-bit offsets.
func Variable() wire.Built { return wire.Arm(armVariable, wire.Arm(1, Flat(32))) }

// FixedSizeList returns the encoding of vectors without null elements.
func FixedSizeList(dimension, elementBits int) wire.Built {
	return wire.Arm(armFixedSizeList, wire.New().Int(1, dimension).Bytes(2, Flat(elementBits)))
}
