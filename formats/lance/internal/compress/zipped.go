package compress

import (
	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Zipped checks that a full-zip page, which stores each value by itself, can use
// the codec. It returns the bytes of element validity that precede each vector,
// and its number of elements.
func (c *Codec) Zipped() (validityBytes, dimension int, err error) {
	switch {
	case c.validity:
		return values.BitmapSize(c.dimension), c.dimension, nil
	case c.arm == armFixedSizeList || c.arm == armVariable || c.arm == armFlat && c.Bits > 1:
		return 0, 0, nil
	case c.inner != nil && c.Bits == 0:
		return c.inner.Zipped()
	default:
		return 0, 0, wire.Unsupported("compressive encoding %d in a full-zip page", c.arm)
	}
}

// Expand decodes the variable-width values of a full-zip page, one by one.
func (c *Codec) Expand(v values.Values, limit *budget.Budget) (_ values.Values, err error) {
	switch c.arm {
	case armFSST:
		if v, err = c.inner.Expand(v, limit); err != nil {
			return v, err
		}
		return c.symbols.Expand(v, limit)
	case armGeneral:
		raw := values.Values{Len: v.Len, Offsets: make([]int32, v.Len+1)}
		for i := range v.Len {
			value, err := c.scheme.Decompress(v.At(i), limit)
			if err != nil {
				return v, err
			}
			if err := limit.Fits(len(raw.Data) + len(value)); err != nil {
				return v, err
			}
			raw.Data = append(values.Grow(raw.Data, len(value)), value...)
			raw.Offsets[i+1] = int32(len(raw.Data))
		}
		return c.inner.Expand(raw, limit)
	default:
		return v, nil
	}
}

// PerValue reports whether the values of a full-zip page need Expand.
func (c *Codec) PerValue() bool { return c.inner != nil }
