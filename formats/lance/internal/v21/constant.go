package v21

import (
	"bytes"
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// constantPage has no present value or, from 2.2 on, the same one throughout.
type constantPage struct {
	layers *layers
	value  []byte
	// If the page stores no levels, every row has the same stop.
	stored levels
	stop   uint8
	// rowStarts has the entry at which each row starts, and the end, if there are lists.
	rowStarts []int32
}

func (p pageParser) constant(m wire.Message) (decoder, error) {
	layers, err := parseLayers(p.leaf, m.Uints(5))
	if err != nil {
		return nil, err
	}
	c := &constantPage{layers: layers, stop: present}
	buffers := len(p.page.Buffers)
	hasValue := m.Has(6) || buffers%2 == 1
	if hasValue {
		if c.value, err = p.constantValue(m); err != nil {
			return nil, err
		}
	}
	if buffers >= 2 {
		if c.stored, err = p.constantLevels(m, layers, buffers-2); err != nil {
			return nil, err
		}
	}
	switch {
	case c.stored.len > 0 && !hasValue && (c.stored.stops == nil || bytes.Contains(c.stored.stops, []byte{present})):
		return nil, wire.Corrupt("a page of nulls has a value that is not null")
	case c.stored.len > 0:
		return c.decode, c.findRows(p)
	case layers.lists > 0 || !hasValue && layers.maxDefinition() != 1:
		return nil, wire.Corrupt("a constant page lacks its levels")
	case !hasValue:
		c.stop = layers.stops[1]
	}
	return c.decode, nil
}

// constantValue returns the value that is inline, or stored as the buffers of an Arrow array of one row.
func (p pageParser) constantValue(m wire.Message) ([]byte, error) {
	value, width := m.Bytes(6), p.leaf.Width()
	if !m.Has(6) {
		stored, err := p.load(0)
		if err != nil {
			return nil, err
		}
		if value, err = soleValue(stored, width); err != nil {
			return nil, err
		}
	}
	if width > 0 && len(value) != width {
		return nil, wire.Corrupt("a constant has %d bytes, not %d", len(value), width)
	}
	return value, nil
}

func soleValue(stored []byte, width int) ([]byte, error) {
	count := 1
	if width == 0 {
		count = 2 // offsets, then bytes
	}
	malformed := wire.Corrupt("a constant is malformed")
	if len(stored) < 4+4*count || binary.LittleEndian.Uint32(stored) != uint32(count) {
		return nil, malformed
	}
	first, rest := uint64(binary.LittleEndian.Uint32(stored[4:])), stored[4+4*count:]
	if first > uint64(len(rest)) {
		return nil, malformed
	}
	if width > 0 {
		return rest[:first], nil
	}
	if first != 8 && first != 16 {
		return nil, malformed
	}
	half := int(first / 2)
	start, end := values.Uint(rest, half), values.Uint(rest[half:], half)
	if start > end || end > uint64(len(rest))-first {
		return nil, malformed
	}
	return rest[first:][start:end], nil
}

func (p pageParser) constantLevels(m wire.Message, layers *layers, firstBuffer int) (levels, error) {
	repetitions, err := p.constantStream(m, firstBuffer, 7, 9)
	if err != nil {
		return levels{}, err
	}
	definitions, err := p.constantStream(m, firstBuffer+1, 8, 10)
	if err != nil {
		return levels{}, err
	}
	if repetitions.Width > 0 && definitions.Width > 0 && repetitions.Len != definitions.Len {
		return levels{}, wire.Corrupt("a page has %d repetition and %d definition levels", repetitions.Len, definitions.Len)
	}
	count := max(repetitions.Len, definitions.Len)
	if err := p.in.Budget.Hold(2 * count); err != nil {
		return levels{}, err
	}
	return layers.decode(count, repetitions, definitions)
}

func (p pageParser) constantStream(m wire.Message, buffer int, codecField, countField protowire.Number) (values.Values, error) {
	stored, err := p.load(buffer)
	if err != nil || len(stored) == 0 {
		return values.Values{}, err
	}
	if !m.Has(codecField) {
		return values.Values{Len: len(stored) / 2, Width: 2, Data: stored}, nil
	}
	codec, err := parseCodec(m.Child(codecField), levelBits)
	if err != nil {
		return values.Values{}, err
	}
	return codec.Block(stored, m.Count(countField), p.in.Budget)
}

func (c *constantPage) findRows(p pageParser) error {
	if rows := c.stored.rows(); rows != p.page.Rows {
		return wire.Corrupt("the levels of a page hold %d rows, not %d", rows, p.page.Rows)
	}
	if c.stored.repeats == nil {
		return nil
	}
	if err := p.in.Budget.Hold(4 * p.page.Rows); err != nil {
		return err
	}
	c.rowStarts = make([]int32, 0, p.page.Rows+1)
	for entry, repeat := range c.stored.repeats {
		if repeat == 0 {
			c.rowStarts = append(c.rowStarts, int32(entry))
		}
	}
	c.rowStarts = append(c.rowStarts, int32(c.stored.len))
	return nil
}

func (c *constantPage) decode(out *entries, from, count int) error {
	part := levels{len: count}
	switch {
	case c.rowStarts != nil:
		part = c.stored.slice(int(c.rowStarts[from]), int(c.rowStarts[from+count]))
	case c.stored.len > 0:
		part = c.stored.slice(from, from+count)
	case c.stop != present:
		part.stops = bytes.Repeat([]byte{c.stop}, count)
	}
	if err := out.addLevels(part); err != nil {
		return err
	}
	return out.values.Repeat(c.value, part.slots(c.layers.slotStop))
}
