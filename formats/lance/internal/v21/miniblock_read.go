package v21

import (
	"encoding/binary"
	"sort"
	"unsafe"

	"github.com/parkalake/parka/formats/lance/internal/compress"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// miniBlockPage is a page of small chunks, each of which is decoded whole.
type miniBlockPage struct {
	in     *container.Input
	layers *layers
	// The codec of a stream of levels is nil if the page lacks the stream.
	repetitions, definitions, values *compress.Codec
	dictionary                       *values.Values
	valueBuffers, sizeWidth          int
	data                             container.Extent
	chunks                           []chunk
}

type chunk struct {
	offset, size, slots int
	// firstRow and rows count the rows that start in the chunk.
	firstRow, rows int
	// continues is set if the chunk begins with the rest of an earlier row.
	continues bool
}

// chunkAlignment pads the header and every part of a chunk.
const chunkAlignment = 8

func padded(size, to int) int { return (size + to - 1) / to * to }

func (p pageParser) miniBlock(m wire.Message) (_ decoder, err error) {
	b := &miniBlockPage{in: p.in, valueBuffers: m.Count(7), sizeWidth: 2}
	if m.Uint(10) != 0 {
		b.sizeWidth = 4
	}
	if b.layers, err = parseLayers(p.leaf, m.Uints(6)); err != nil {
		return nil, err
	}
	if err := b.parseCodecs(p, m); err != nil {
		return nil, err
	}
	if b.data, err = p.page.Buffer(1); err != nil {
		return nil, err
	}
	if err := b.findChunks(p, m.Count(9)); err != nil {
		return nil, err
	}
	if b.layers.lists > 0 {
		if err := b.findRows(p, m.Count(8)); err != nil {
			return nil, err
		}
	}
	if last := b.chunks[len(b.chunks)-1]; last.firstRow+last.rows != p.page.Rows {
		return nil, wire.Corrupt("the chunks of a page hold %d rows, not %d", last.firstRow+last.rows, p.page.Rows)
	}
	return b.decode, nil
}

func (b *miniBlockPage) parseCodecs(p pageParser, m wire.Message) (err error) {
	if m.Has(1) {
		if b.repetitions, err = parseCodec(m.Child(1), levelBits); err != nil {
			return err
		}
	}
	if m.Has(2) {
		if b.definitions, err = parseCodec(m.Child(2), levelBits); err != nil {
			return err
		}
	}
	if !m.Has(4) {
		b.values, err = parseCodec(m.Child(3), p.leaf.Bits)
		return err
	}
	if b.values, err = compress.Parse(m.Child(3)); err != nil {
		return err
	}
	if !values.IsWord(b.values.Bits) {
		return wire.Corrupt("dictionary indices have %d bits", b.values.Bits)
	}
	return b.loadDictionary(p, m.Child(4), m.Count(5))
}

func (b *miniBlockPage) loadDictionary(p pageParser, encoding wire.Message, count int) error {
	codec, err := parseCodec(encoding, p.leaf.Bits)
	if err != nil {
		return err
	}
	stored, err := p.load(2)
	if err != nil {
		return err
	}
	dictionary, err := codec.Block(stored, count, p.in.Budget)
	if err != nil {
		return err
	}
	b.dictionary = &dictionary
	return p.in.Budget.Hold(dictionary.Size())
}

// findChunks reads a word for each chunk: its size, and the logarithm of its slots.
func (b *miniBlockPage) findChunks(p pageParser, slots int) error {
	words, err := p.load(0)
	if err != nil {
		return err
	}
	count := len(words) / b.sizeWidth
	if err := p.in.Budget.Hold(count * int(unsafe.Sizeof(chunk{}))); err != nil {
		return err
	}
	b.chunks = make([]chunk, count)
	offset, slot := 0, 0
	for i := range b.chunks {
		word := values.Uint(words[i*b.sizeWidth:], b.sizeWidth)
		c := chunk{offset: offset, size: int(word>>4+1) * chunkAlignment, slots: 1 << (word & 15), firstRow: slot}
		if i == count-1 {
			c.slots = slots - slot
		}
		c.rows = c.slots
		b.chunks[i], offset, slot = c, offset+c.size, slot+c.slots
	}
	if count == 0 || b.chunks[count-1].slots < 0 || int64(offset) > b.data.Size {
		return wire.Corrupt("the chunks of a page do not add up to it")
	}
	return nil
}

// findRows reads the repetition index. For each chunk that has the number of
// rows that end in it, then the entries of a row that does not.
func (b *miniBlockPage) findRows(p pageParser, depth int) error {
	index, err := p.load(len(p.page.Buffers) - 1)
	if err != nil {
		return err
	}
	stride := 8 * (depth + 1)
	if depth == 0 || len(index)/stride != len(b.chunks) {
		return wire.Corrupt("a page of lists lacks its repetition index")
	}
	row, unfinished := 0, 0
	for i := range b.chunks {
		c, entry := &b.chunks[i], index[i*stride:]
		ended := int(min(binary.LittleEndian.Uint64(entry), uint64(p.page.Rows)+1))
		c.firstRow, c.continues, c.rows = row, unfinished > 0, ended-unfinished
		unfinished = int(min(binary.LittleEndian.Uint64(entry[8:]), 1))
		c.rows += unfinished
		if row += c.rows; c.rows < 0 || row > p.page.Rows {
			return wire.Corrupt("a repetition index does not match its page")
		}
	}
	return nil
}

func (b *miniBlockPage) decode(out *entries, from, count int) error {
	to := from + count
	first := sort.Search(len(b.chunks), func(i int) bool { return b.chunks[i].firstRow+b.chunks[i].rows > from })
	end := first + 1
	for end < len(b.chunks) && (b.chunks[end].firstRow < to || b.chunks[end].firstRow == to && b.chunks[end].continues) {
		end++
	}
	start, last := b.chunks[first].offset, b.chunks[end-1]
	stored, err := b.in.View(b.data, start, last.offset+last.size-start)
	if err != nil {
		return err
	}
	for _, c := range b.chunks[first:end] {
		chunkLevels, chunkValues, err := b.decodeChunk(c, stored[c.offset-start:][:c.size])
		if err != nil {
			return err
		}
		if err := b.keep(out, chunkLevels, chunkValues, from-c.firstRow, to-c.firstRow); err != nil {
			return err
		}
	}
	return nil
}

// keep appends the part of a chunk between two rows, counted from the first that starts in it.
func (b *miniBlockPage) keep(out *entries, l levels, v values.Values, fromRow, toRow int) error {
	from, to := l.rowStart(fromRow), l.rowStart(toRow)
	skipped, kept := l.slice(0, from), l.slice(from, to)
	slot := skipped.slots(b.layers.slotStop)
	v = v.Slice(slot, slot+kept.slots(b.layers.slotStop))
	if err := out.addLevels(kept); err != nil {
		return err
	}
	if b.dictionary != nil {
		return out.values.Gather(*b.dictionary, v)
	}
	return out.values.Append(v)
}

// rowStart returns the entry at which a row starts, or the nearer end if it starts elsewhere.
func (l *levels) rowStart(row int) int {
	if l.repeats == nil || row < 0 {
		return min(max(row, 0), l.len)
	}
	for entry, repeat := range l.repeats {
		if repeat == 0 {
			if row--; row < 0 {
				return entry
			}
		}
	}
	return l.len
}

func (b *miniBlockPage) decodeChunk(c chunk, stored []byte) (l levels, v values.Values, err error) {
	count, parts, err := b.split(stored)
	if err != nil {
		return l, v, err
	}
	var streams [2]values.Values
	for i, codec := range []*compress.Codec{b.repetitions, b.definitions} {
		if codec == nil {
			continue
		}
		if streams[i], err = codec.Block(parts[0], count, b.in.Budget); err != nil {
			return l, v, err
		}
		parts = parts[1:]
	}
	if b.repetitions == nil && b.definitions == nil {
		count = c.slots
	}
	if l, err = b.layers.decode(count, streams[0], streams[1]); err != nil {
		return l, v, err
	}
	if l.rows() != c.rows || l.slots(b.layers.slotStop) != c.slots || l.len > 0 && c.continues != (l.repeat(0) != 0) {
		return l, v, wire.Corrupt("the levels of a chunk do not match its rows and values")
	}
	v, err = b.values.Chunk(parts, c.slots, b.in.Budget)
	return l, v, err
}

// split reads the header of a chunk: its number of entries, then the size of each part.
func (b *miniBlockPage) split(stored []byte) (count int, parts [][]byte, err error) {
	streams := 0
	for _, codec := range []*compress.Codec{b.repetitions, b.definitions} {
		if codec != nil {
			streams++
		}
	}
	offset := padded(2+2*streams+b.valueBuffers*b.sizeWidth, chunkAlignment)
	if offset > len(stored) {
		return 0, nil, wire.Corrupt("a chunk is shorter than its header")
	}
	sizes := stored[2:]
	for i := range streams + b.valueBuffers {
		width := b.sizeWidth
		if i < streams {
			width = 2
		}
		size := int(values.Uint(sizes, width))
		if size > len(stored)-offset {
			return 0, nil, wire.Corrupt("a chunk is shorter than its parts")
		}
		parts = append(parts, stored[offset:offset+size:offset+size])
		sizes, offset = sizes[width:], padded(offset+size, chunkAlignment)
	}
	return int(binary.LittleEndian.Uint16(stored)), parts, nil
}
