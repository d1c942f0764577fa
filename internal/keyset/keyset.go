// Package keyset numbers record keys, for the joins between a batch and a
// table. Most probes of such a join miss, and a miss here costs one hash and,
// nearly always, one read of a small table.
package keyset

import (
	"math/bits"
	"runtime"

	"github.com/zeebo/xxh3"
)

// Set gives each distinct key the next number from 0. It keeps the strings that
// it is given, without copying them. Find is safe for concurrent use while
// nothing is added.
type Set struct {
	keys []string
	// A slot is 32 bits of hash over the key's number plus one; 0 is empty.
	slots []uint64
	// filter has two bits set for each key, in one word. It stays in the
	// processor's cache where slots does not.
	filter []uint64
}

const slotsPerFilterWord = 8

// New returns a set with room for the given number of keys. It grows past that.
func New(capacity int) *Set {
	s := &Set{keys: make([]string, 0, capacity)}
	s.resize(1 << bits.Len(uint(max(capacity+capacity/2, slotsPerFilterWord))))
	return s
}

// Of returns a set of the given keys.
func Of(keys ...string) *Set {
	s := New(len(keys))
	for _, key := range keys {
		s.Add(key)
	}
	return s
}

// Keys returns the keys by number. The caller must not change them.
func (s *Set) Keys() []string { return s.keys }

// Len returns the number of keys.
func (s *Set) Len() int { return len(s.keys) }

// Hash returns the hash that AddHashed takes, so that it can be computed in parallel.
func Hash(key string) uint32 { return uint32(xxh3.HashString(key)) }

// ShareOf spreads keys evenly over a number of shares, by other bits than those of Hash.
func ShareOf(key string, shares int) int {
	return int(xxh3.HashString(key) >> 32 * uint64(shares) >> 32)
}

// Add returns the key's number, and whether the key is new.
func (s *Set) Add(key string) (id int, added bool) { return s.AddHashed(key, Hash(key)) }

// AddHashed is Add for a key whose Hash is known.
func (s *Set) AddHashed(key string, hash uint32) (id int, added bool) {
	if 3*len(s.keys) >= 2*len(s.slots) {
		s.resize(2 * len(s.slots))
	}
	at, id := s.probe(key, hash)
	if id >= 0 {
		return id, false
	}
	s.keys = append(s.keys, key)
	s.fill(at, uint64(hash)<<32|uint64(len(s.keys)))
	return len(s.keys) - 1, true
}

// Warm reads where the hashes belong, so that in a set larger than the processor's
// cache the misses overlap. Call it for a few hundred keys before adding them.
func (s *Set) Warm(hashes []uint32) {
	var sum uint64
	for _, hash := range hashes {
		word, _ := s.filterBits(hash)
		sum += s.slots[int(hash)&(len(s.slots)-1)] + *word
	}
	runtime.KeepAlive(sum)
}

// Find returns the key's number, or -1.
func (s *Set) Find(key string) int {
	hash := Hash(key)
	if word, mask := s.filterBits(hash); *word&mask != mask {
		return -1
	}
	_, id := s.probe(key, hash)
	return id
}

// probe returns the key's slot and number, or the free slot for it and -1.
func (s *Set) probe(key string, hash uint32) (at, id int) {
	mask := len(s.slots) - 1
	for at = int(hash) & mask; s.slots[at] != 0; at = (at + 1) & mask {
		if slot := s.slots[at]; uint32(slot>>32) == hash && s.keys[uint32(slot)-1] == key {
			return at, int(uint32(slot)) - 1
		}
	}
	return at, -1
}

func (s *Set) filterBits(hash uint32) (word *uint64, mask uint64) {
	return &s.filter[int(hash)&(len(s.filter)-1)], 1<<(hash>>26) | 1<<(hash>>20&63)
}

func (s *Set) fill(at int, slot uint64) {
	s.slots[at] = slot
	word, mask := s.filterBits(uint32(slot >> 32))
	*word |= mask
}

func (s *Set) resize(size int) {
	old := s.slots
	s.slots, s.filter = make([]uint64, size), make([]uint64, size/slotsPerFilterWord)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := int(slot>>32) & (size - 1)
		for s.slots[at] != 0 {
			at = (at + 1) & (size - 1)
		}
		s.fill(at, slot)
	}
}
