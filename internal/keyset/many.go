package keyset

import (
	"runtime"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// Hit is a row whose key a set has, and that key's number.
type Hit struct{ Row, ID int32 }

// FindAll is Find for a column of keys, and appends the hits in order.
func (s *Set) FindAll(keys *array.String, hits []Hit) []Hit {
	return s.FindEach(keys.Len(), keys.Value, hits)
}

// FindEach is FindAll for keys in any form. It goes in stages over a few hundred,
// so that their misses of the processor's cache overlap.
func (s *Set) FindEach(total int, key func(row int) string, hits []Hit) []Hit {
	const atOnce = 256
	var keys [atOnce]string
	var hashes [atOnce]uint32
	var rows [atOnce]uint8
	for start := 0; start < total && len(s.keys) > 0; start += atOnce {
		count := min(atOnce, total-start)
		for i := range count {
			keys[i] = key(start + i)
			hashes[i] = Hash(keys[i])
		}
		passed := 0
		for i, hash := range hashes[:count] {
			hashes[passed], rows[passed] = hash, uint8(i)
			if word, mask := s.filterBits(hash); *word&mask == mask {
				passed++
			}
		}
		s.warmKeys(hashes[:passed])
		for i, hash := range hashes[:passed] {
			if _, id := s.probe(keys[rows[i]], hash); id >= 0 {
				hits = append(hits, Hit{int32(start) + int32(rows[i]), int32(id)})
			}
		}
	}
	return hits
}

// warmKeys reads the keys that are in the hashes' own slots.
func (s *Set) warmKeys(hashes []uint32) {
	s.Warm(hashes)
	var sum byte
	for _, hash := range hashes {
		if id := uint32(s.slots[int(hash)&(len(s.slots)-1)]); id > 0 && len(s.keys[id-1]) > 0 {
			sum += s.keys[id-1][0]
		}
	}
	runtime.KeepAlive(sum)
}
