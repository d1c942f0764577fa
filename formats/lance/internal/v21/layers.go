package v21

import (
	"encoding/binary"

	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// The arms of the message PageLayout.
const (
	armMiniBlock = 1
	armConstant  = 2
	armFullZip   = 3
	armBlob      = 4
)

// A layer says what one field on the path to a leaf can be in a page. An item is a leaf or a struct.
const (
	validItem = iota + 1
	validList
	nullableItem
	nullableList
	emptyableList
	nullableEmptyableList
)

const levelBits = 16

// layers translate between levels and the repetition and definition levels of one page.
type layers struct {
	// kinds has a layer for each field, leaf first.
	kinds []uint64
	lists int
	// stops gives the stop for each definition level.
	stops    []uint8
	slotStop uint8
}

func parseLayers(leaf *fields.Node, kinds []uint64) (*layers, error) {
	if len(kinds) != leaf.Depth+1 {
		return nil, wire.Corrupt("a page has %d layers for %d fields", len(kinds), leaf.Depth+1)
	}
	l := &layers{kinds: kinds, lists: leaf.Lists, stops: []uint8{present}, slotStop: slotStop(leaf)}
	n := leaf
	for _, kind := range kinds {
		item := kind == validItem || kind == nullableItem
		if kind < validItem || kind > nullableEmptyableList || item == (n.Shape == fields.List) {
			return nil, wire.Corrupt("a page has layer %d for field %q", kind, n.Path())
		}
		if kind == nullableItem || kind == nullableList || kind == nullableEmptyableList {
			l.stops = append(l.stops, nullStop(n))
		}
		if kind == emptyableList || kind == nullableEmptyableList {
			l.stops = append(l.stops, emptyStop(n))
		}
		n = n.Parent
	}
	return l, nil
}

// layersFor returns layers that admit all that the schema does, or no nulls at all.
func layersFor(leaf *fields.Node, nulls bool) (*layers, error) {
	var kinds []uint64
	for n := leaf; n != nil; n = n.Parent {
		switch nullable := nulls && n.Field.Nullable; {
		case n.Shape == fields.List && nullable:
			kinds = append(kinds, nullableEmptyableList)
		case n.Shape == fields.List:
			kinds = append(kinds, emptyableList)
		case nullable:
			kinds = append(kinds, nullableItem)
		default:
			kinds = append(kinds, validItem)
		}
	}
	return parseLayers(leaf, kinds)
}

func (l *layers) maxDefinition() int { return len(l.stops) - 1 }

// entry translates the levels of one entry.
func (l *layers) entry(repetition, definition uint64) (repeat, stop uint8, ok bool) {
	if repetition > uint64(l.lists) || definition >= uint64(len(l.stops)) {
		return 0, 0, false
	}
	return uint8(l.lists) - uint8(repetition), l.stops[definition], true
}

func errLevel() error { return wire.Corrupt("a level exceeds what its page's layers allow") }

// decode translates count entries. A stream that the page lacks is the zero Values.
func (l *layers) decode(count int, repetitions, definitions values.Values) (levels, error) {
	if (repetitions.Width > 0) != (l.lists > 0) {
		return levels{}, wire.Corrupt("a page's repetition levels do not fit its field")
	}
	decoded := levels{len: count}
	if repetitions.Width > 0 {
		decoded.repeats = make([]uint8, count)
		for i := range decoded.repeats {
			repetition := int(binary.LittleEndian.Uint16(repetitions.Data[2*i:]))
			if repetition > l.lists {
				return levels{}, errLevel()
			}
			decoded.repeats[i] = uint8(l.lists - repetition)
		}
	}
	if definitions.Width > 0 {
		decoded.stops = make([]uint8, count)
		for i := range decoded.stops {
			definition := int(binary.LittleEndian.Uint16(definitions.Data[2*i:]))
			if definition >= len(l.stops) {
				return levels{}, errLevel()
			}
			decoded.stops[i] = l.stops[definition]
		}
	}
	return decoded, nil
}

// definitions returns the definition level for each stop.
func (l *layers) definitions() *[256]uint8 {
	var table [256]uint8
	for definition, stop := range l.stops {
		table[stop] = uint8(definition)
	}
	return &table
}

// misreadZipped marks the stops that Lance 4 to 12 take for slots in a full-zip
// page, though they have none: those readers count the definition levels of all
// structs as inside the innermost list.
func (l *layers) misreadZipped() *[256]bool {
	var misread [256]bool
	definition := 0
	for _, kind := range l.kinds {
		if kind == nullableItem {
			definition++
			misread[l.stops[definition]] = l.stops[definition] < l.slotStop
		}
	}
	return &misread
}
