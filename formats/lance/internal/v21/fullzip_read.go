package v21

import (
	"math"

	"github.com/parkalake/parka/formats/lance/internal/compress"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// fullZipPage is a page of large values, each with its levels in front of it.
type fullZipPage struct {
	in     *container.Input
	layers *layers
	codec  *compress.Codec
	data   container.Extent

	definitionBits, controlWidth int
	// A slot is width bytes, of which the first few may be a vector's validity,
	// or else a length of lengthWidth bytes and then the value.
	width, validityBytes, dimension, lengthWidth int

	// index has the offset of each row, unless all rows are of one size.
	index      container.Extent
	indexWidth int
}

// unzipStep is how much is fetched at a time, so that it is still in cache when it is unzipped.
const unzipStep = 1 << 20

// controlWidth returns the bytes in the word that holds an entry's levels.
func controlWidth(bits int) int {
	if bits > 16 {
		return 4
	}
	return values.BitmapSize(bits)
}

func (p pageParser) fullZip(m wire.Message) (_ decoder, err error) {
	z := &fullZipPage{in: p.in, definitionBits: m.Count(2), controlWidth: controlWidth(m.Count(1) + m.Count(2))}
	if z.layers, err = parseLayers(p.leaf, m.Uints(8)); err != nil {
		return nil, err
	}
	if z.codec, err = parseCodec(m.Child(7), p.leaf.Bits); err != nil {
		return nil, err
	}
	if z.validityBytes, z.dimension, err = z.codec.Zipped(); err != nil {
		return nil, err
	}
	if z.data, err = p.page.Buffer(0); err != nil {
		return nil, err
	}
	z.width, z.lengthWidth = z.validityBytes+p.leaf.Width(), m.Count(4)/8
	if m.Count(1) > levelBits || z.definitionBits > levelBits || m.Count(3) != 8*z.width || z.width == 0 && !values.IsWord(m.Count(4)) {
		return nil, wire.Corrupt("the widths in a full-zip page do not fit its field")
	}
	if z.width > 0 && z.layers.lists == 0 {
		return z.decodeEven, nil
	}
	if z.index, err = p.page.Buffer(1); err != nil {
		return nil, err
	}
	if z.indexWidth = int(z.index.Size / int64(p.page.Rows+1)); !values.IsWord(8 * z.indexWidth) {
		return nil, wire.Corrupt("the index of a full-zip page does not fit its rows")
	}
	return z.decodeIndexed, nil
}

func (z *fullZipPage) decodeEven(out *entries, from, count int) error {
	stride := z.controlWidth + z.width
	if z.controlWidth == 0 && z.validityBytes == 0 {
		data, err := out.values.Extend(count)
		if err != nil {
			return err
		}
		out.levels.append(levels{len: count})
		return z.in.Fill(data, z.data, from*stride)
	}
	for step := unzipStep/stride + 1; count > 0; from, count = from+step, count-step {
		if err := z.unzip(out, from*stride, min(step, count)*stride); err != nil {
			return err
		}
	}
	return nil
}

func (z *fullZipPage) decodeIndexed(out *entries, from, count int) error {
	index, err := z.in.View(z.index, from*z.indexWidth, (count+1)*z.indexWidth)
	if err != nil {
		return err
	}
	start, end := values.Uint(index, z.indexWidth), values.Uint(index[count*z.indexWidth:], z.indexWidth)
	if start > end || end > math.MaxInt {
		return wire.Corrupt("the index of a full-zip page is out of order")
	}
	return z.unzip(out, int(start), int(end-start))
}

// unzip decodes the entries in a range of the page's bytes.
func (z *fullZipPage) unzip(out *entries, offset, size int) error {
	stored, err := z.in.View(z.data, offset, size)
	if err != nil {
		return err
	}
	slots := out.values
	if z.codec.PerValue() {
		slots = values.NewBuilder(0, out.budget)
	}
	var unzipped levels
	for len(stored) > 0 {
		if len(stored) < z.controlWidth {
			return errCutShort()
		}
		control := values.Uint(stored, z.controlWidth)
		repeat, stop, ok := z.layers.entry(control>>z.definitionBits, control&(1<<z.definitionBits-1))
		if !ok {
			return errLevel()
		}
		if z.layers.lists > 0 {
			unzipped.repeats = append(unzipped.repeats, repeat)
		}
		unzipped.stops, unzipped.len, stored = append(unzipped.stops, stop), unzipped.len+1, stored[z.controlWidth:]
		if stop >= z.layers.slotStop {
			if stored, err = z.takeSlot(slots, stored, stop); err != nil {
				return err
			}
		}
	}
	if err := out.addLevels(unzipped); err != nil || slots == out.values {
		return err
	}
	expanded, err := z.codec.Expand(slots.Values(), out.budget)
	if err != nil {
		return err
	}
	return out.values.Append(expanded)
}

func errCutShort() error { return wire.Corrupt("an entry of a full-zip page is cut short") }

// takeSlot appends the value at the front of stored, and returns what follows it.
func (z *fullZipPage) takeSlot(out *values.Builder, stored []byte, stop uint8) ([]byte, error) {
	if z.width > 0 {
		if len(stored) < z.width {
			return nil, errCutShort()
		}
		err := out.Add(stored[z.validityBytes:z.width])
		if err == nil && z.validityBytes > 0 && stop == present {
			out.MarkGaps(values.GapsOf(stored, 0, 1, z.dimension))
		}
		return stored[z.width:], err
	}
	if stop != present {
		return stored, out.Add(nil)
	}
	if len(stored) < z.lengthWidth || values.Uint(stored, z.lengthWidth) > uint64(len(stored)-z.lengthWidth) {
		return nil, errCutShort()
	}
	end := z.lengthWidth + int(values.Uint(stored, z.lengthWidth))
	return stored[end:], out.Add(stored[z.lengthWidth:end])
}
