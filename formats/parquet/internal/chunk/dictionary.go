package chunk

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/parkalake/parka/internal/columns"
)

const (
	maxDictionaryBytes = 1 << 20
	// trialEntries is the size from which a dictionary must have seen each of its
	// values twice on average. Mostly distinct values are smaller and faster without one.
	trialEntries = 4096
)

var hashSeed = maphash.MakeSeed()

// dictionary numbers the distinct values of a chunk in the order of their arrival.
type dictionary struct {
	Values
	width int
	// keys has, for each value, the value itself if it fits and otherwise its hash.
	keys []uint64
	// slots is an open-addressed table of ids plus one.
	slots []int32
	shift int
	seen  int
}

func (d *dictionary) reset(width int) {
	d.Values = Values{Data: d.Data[:0], Offsets: append(d.Offsets[:0], 0)}
	d.width, d.keys, d.seen = width, d.keys[:0], 0
	d.rehash(64)
}

func (d *dictionary) rehash(size int) {
	d.slots, d.shift = appendRun(d.slots[:0], 0, size), 64-bits.TrailingZeros(uint(size))
	for id, key := range d.keys {
		slot := d.home(key)
		for d.slots[slot] != 0 {
			slot = (slot + 1) & (size - 1)
		}
		d.slots[slot] = int32(id + 1)
	}
}

func (d *dictionary) home(key uint64) int {
	return int((key ^ key>>32) * 0x9E3779B97F4A7C15 >> (d.shift & 63))
}

// appendIDs appends the id of every value.
func (d *dictionary) appendIDs(ids []int32, values *Values) []int32 {
	ids, added := extend(ids, values.Count)
	d.seen += values.Count
	switch d.width {
	case 4:
		for i := range added {
			value := values.Data[4*i : 4*i+4]
			added[i] = d.id(uint64(binary.LittleEndian.Uint32(value)), value, true)
		}
	case 8:
		for i := range added {
			value := values.Data[8*i : 8*i+8]
			added[i] = d.id(binary.LittleEndian.Uint64(value), value, true)
		}
	default:
		if values.constant(d.width) {
			return appendRun(ids[:len(ids)-len(added)], d.idOfBytes(values.span(0, d.width)), len(added))
		}
		for i := range added {
			added[i] = d.idOfBytes(values.span(i, d.width))
		}
	}
	return ids
}

// idOfBytes keys a short value by itself over its size, and any other by a hash with a bit that no size has.
func (d *dictionary) idOfBytes(data []byte, size int) int32 {
	const hashed = 8
	if size < hashed {
		return d.id(columns.Leading(data, size)|uint64(size), data[:size], true)
	}
	return d.id(maphash.Bytes(hashSeed, data[:size])|hashed, data[:size], false)
}

// id finds or adds a value. exact means that equal keys make equal values.
func (d *dictionary) id(key uint64, value []byte, exact bool) int32 {
	slot := d.home(key)
	for ; d.slots[slot] != 0; slot = (slot + 1) & (len(d.slots) - 1) {
		if id := d.slots[slot] - 1; d.keys[id] == key && (exact || string(d.At(int(id), d.width)) == string(value)) {
			return id
		}
	}
	d.Count++
	d.slots[slot], d.keys = int32(d.Count), append(d.keys, key)
	if d.Data = append(d.Data, value...); d.width == 0 {
		d.Offsets = append(d.Offsets, int32(len(d.Data)))
	}
	if 4*d.Count > len(d.slots) {
		d.rehash(4 * len(d.slots))
	}
	return int32(d.Count - 1)
}

// outgrown reports whether the dictionary should take no more values.
func (d *dictionary) outgrown() bool {
	return len(d.Data) > maxDictionaryBytes || d.Count >= trialEntries && d.seen < 2*d.Count
}

func (d *dictionary) idWidth() int { return max(1, bits.Len(uint(max(d.Count, 1)-1))) }
