package write

import (
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/spill"
)

// sieve tells which stored rows a spilled input may have keys for. It holds the
// keys if they fit, and otherwise two bits for each. A nil one holds nothing.
type sieve struct {
	keys  *keyset.Set
	words []uint64
}

func newSieve(keys int64, memory spill.Budget) *sieve {
	// With this many bits, about one in 4,000 other keys passes.
	const bitsPerKey, sievesInBudget, mostBits = 256, 8, 1 << 31
	room := memory.Share(sievesInBudget).Limit()
	if keys*rowWeight <= room {
		return &sieve{keys: keyset.New(int(keys))}
	}
	return &sieve{words: make([]uint64, 1<<bits.Len64(uint64(min(keys*bitsPerKey, 8*room, mostBits)/128)))}
}

func (s *sieve) add(c *chunk) {
	for row := 0; s != nil && row < len(c.hashes); row++ {
		if s.keys != nil {
			s.keys.AddHashed(strings.Clone(c.keys.Value(row)), c.hashes[row])
		} else {
			word, mask := s.bitsOf(c.hashes[row])
			*word |= mask
		}
	}
}

func (s *sieve) bitsOf(hash uint32) (word *uint64, mask uint64) {
	const golden = 0x9E3779B1
	return &s.words[int(hash>>6)&(len(s.words)-1)], 1<<(hash&63) | 1<<(hash*golden>>26)
}

// passing returns the rows whose keys may have been added. With keys, a read by those has chosen already.
func (s *sieve) passing(keys *array.String) (rows []int32) {
	for row := range keys.Len() {
		if s.keys == nil {
			if word, mask := s.bitsOf(keyset.Hash(keys.Value(row))); *word&mask != mask {
				continue
			}
		}
		rows = append(rows, int32(row))
	}
	return rows
}
