package write

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/spill"
)

// sieve has a bit for each of a spilled input's keys, by which most other keys are turned away.
type sieve []uint64

func newSieve(keys int64, memory spill.Budget) sieve {
	const bitsPerKey, sievesInBudget, hashBits = 16, 16, 32
	size := min(keys*bitsPerKey, 8*memory.Share(sievesInBudget).Limit(), 1<<(hashBits-1))
	return make(sieve, 1<<bits.Len64(uint64(size/64)))
}

// add does nothing to a nil sieve.
func (s sieve) add(hashes []uint32) {
	for i := 0; s != nil && i < len(hashes); i++ {
		s[int(hashes[i]>>6)&(len(s)-1)] |= 1 << (hashes[i] & 63)
	}
}

// passing returns the rows whose keys may have been added.
func (s sieve) passing(keys *array.String) (rows []int32) {
	for row := range keys.Len() {
		if hash := keyset.Hash(keys.Value(row)); s[int(hash>>6)&(len(s)-1)]>>(hash&63)&1 != 0 {
			rows = append(rows, int32(row))
		}
	}
	return rows
}
