package variant

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
)

// fewNames are found sooner by comparing them all than by hashing.
const fewNames = 24

var nameSeed = maphash.MakeSeed()

// nameTable numbers the field names of one value in order of appearance.
// Unlike a map it keeps no string per name, so reusing it allocates nothing.
type nameTable struct {
	text    []byte
	entries []nameEntry
	slots   []int32 // open addressing, once there are more than a few names; 0 is free, and otherwise an id plus 1
}

type nameEntry struct {
	// prefix is the first 8 bytes, which settle most comparisons.
	prefix     uint64
	start, end int
}

func (t *nameTable) reset() { t.text, t.entries, t.slots = t.text[:0], t.entries[:0], t.slots[:0] }

func (t *nameTable) resize(slots int) {
	t.slots = slices.Grow(t.slots[:0], slots)[:slots]
	clear(t.slots)
	for id := range t.entries {
		*t.slot(t.name(id)) = int32(id + 1)
	}
}

func (t *nameTable) name(id int) []byte { return t.text[t.entries[id].start:t.entries[id].end] }

func (t *nameTable) slot(name []byte) *int32 {
	mask := uint64(len(t.slots) - 1)
	for i := maphash.Bytes(nameSeed, name); ; i++ {
		if slot := &t.slots[i&mask]; *slot == 0 || bytes.Equal(t.name(int(*slot-1)), name) {
			return slot
		}
	}
}

func (t *nameTable) id(name []byte) int {
	prefix := prefixOf(name)
	if len(t.slots) == 0 {
		for id := range t.entries {
			if e := &t.entries[id]; e.prefix == prefix && e.end-e.start == len(name) && (len(name) <= 8 || bytes.Equal(t.name(id), name)) {
				return id
			}
		}
	} else if slot := t.slot(name); *slot != 0 {
		return int(*slot - 1)
	} else {
		*slot = int32(len(t.entries) + 1)
	}
	start := len(t.text)
	t.text = append(t.text, name...)
	t.entries = append(t.entries, nameEntry{prefix: prefix, start: start, end: len(t.text)})
	if len(t.entries) > max(fewNames, len(t.slots)/2) {
		t.resize(max(128, 4*len(t.slots)))
	}
	return len(t.entries) - 1
}

func prefixOf(name []byte) uint64 {
	if cap(name) >= 8 {
		return binary.BigEndian.Uint64(name[:8]) &^ (math.MaxUint64 >> (8 * uint(min(len(name), 8))))
	}
	var prefix [8]byte
	copy(prefix[:], name)
	return binary.BigEndian.Uint64(prefix[:])
}

func (t *nameTable) compare(a, b int) int {
	switch x, y := t.entries[a].prefix, t.entries[b].prefix; {
	case x < y:
		return -1
	case x > y:
		return 1
	default:
		return bytes.Compare(t.name(a), t.name(b))
	}
}

func (t *nameTable) appendMetadata(dst []byte) []byte {
	width := widthOf(max(len(t.text), len(t.entries)))
	dst = append(dst, byte(width-1)<<6|metadataVersion)
	dst = appendUint(appendUint(dst, len(t.entries), width), 0, width)
	for _, entry := range t.entries {
		dst = appendUint(dst, entry.end, width)
	}
	return append(dst, t.text...)
}
