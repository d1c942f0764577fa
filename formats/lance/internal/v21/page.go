package v21

import (
	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/compress"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// entries gathers what the pages of a leaf decode.
type entries struct {
	levels levels
	values *values.Builder
	budget *budget.Budget
}

func (e *entries) addLevels(more levels) error {
	if err := e.budget.Spend(len(more.repeats) + len(more.stops)); err != nil {
		return err
	}
	e.levels.append(more)
	return nil
}

// decoder appends count rows of a page, from the given one on.
type decoder func(out *entries, from, count int) error

// pageParser turns the layout of a page into a decoder.
type pageParser struct {
	in   *container.Input
	leaf *fields.Node
	page container.Page
}

func (p pageParser) open(layout wire.Message) (decoder, error) {
	switch arm, m := layout.Arm(); arm {
	case armMiniBlock:
		return p.miniBlock(m)
	case armConstant:
		return p.constant(m)
	case armFullZip:
		return p.fullZip(m)
	case armBlob:
		return p.blobs(m)
	default:
		return nil, wire.Unsupported("page layout %d", arm)
	}
}

func (p pageParser) load(index int) ([]byte, error) {
	buffer, err := p.page.Buffer(index)
	if err != nil {
		return nil, err
	}
	return p.in.Load(buffer)
}

// parseCodec reads an encoding whose values must have the given bits.
func parseCodec(encoding wire.Message, bits int) (*compress.Codec, error) {
	codec, err := compress.Parse(encoding)
	if err == nil && codec.Bits != bits {
		err = wire.Corrupt("a page has values of %d bits, not %d", codec.Bits, bits)
	}
	return codec, err
}

// blobs reads a page whose inner layout holds the places of its values. The
// position of a blob of size 0 holds its levels.
func (p pageParser) blobs(m wire.Message) (decoder, error) {
	if p.leaf.Bits != 0 || p.leaf.Lists > 0 {
		return nil, wire.Unsupported("blobs that are not plain binary values")
	}
	layers, err := parseLayers(p.leaf, m.Uints(2))
	if err != nil {
		return nil, err
	}
	place := &fields.Node{Bits: 8 * container.BlobPlaceSize}
	decodePlaces, err := pageParser{p.in, place, p.page}.open(m.Child(1))
	return func(out *entries, from, count int) error {
		places := &entries{values: values.NewBuilder(place.Width(), out.budget), budget: out.budget}
		if err := decodePlaces(places, from, count); err != nil {
			return err
		}
		codes, err := p.in.ReadBlobs(out.values, places.values.Values().Data)
		if err != nil {
			return err
		}
		stops := make([]uint8, len(codes))
		for i, code := range codes {
			var ok bool
			if _, stops[i], ok = layers.entry(0, code>>levelBits); !ok {
				return errLevel()
			}
		}
		return out.addLevels(levels{len: len(stops), stops: stops})
	}, err
}
