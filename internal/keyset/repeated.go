package keyset

import (
	"math/bits"
	"slices"
)

// Hashes has a bit for each of a few hashes.
type Hashes []uint64

// MayHave is false only for a hash that is not among them.
func (h Hashes) MayHave(hash uint32) bool { return h[int(hash>>6)&(len(h)-1)]>>(hash&63)&1 != 0 }

// RepeatedAmong returns the hashes that come more than once. It sorts them into
// buckets first, each of which is then searched within the processor's cache.
func RepeatedAmong(lists [][]uint32) Hashes {
	const bitsEach = 256
	sorted, ends := byUpperBits(lists)
	var repeated, slots []uint32
	start := 0
	for _, end := range ends {
		size := 4 << bits.Len(uint(end-start))
		slots = slices.Grow(slots[:0], size)[:size]
		repeated, start = appendRepeated(repeated, sorted[start:end], slots), end
	}
	found := make(Hashes, 1<<bits.Len(uint(min(len(repeated)*bitsEach/64, len(sorted)/8))))
	for _, hash := range repeated {
		found[int(hash>>6)&(len(found)-1)] |= 1 << (hash & 63)
	}
	return found
}

func byUpperBits(lists [][]uint32) (sorted []uint32, ends []int) {
	const bucketBits, mostBits = 14, 10
	total := 0
	for _, list := range lists {
		total += len(list)
	}
	shift := 32 - min(bits.Len(uint(total>>bucketBits)), mostBits)
	sorted, ends = make([]uint32, total), make([]int, 1<<(32-shift))
	for _, list := range lists {
		for _, hash := range list {
			ends[hash>>shift]++
		}
	}
	start := 0
	for bucket, count := range ends {
		ends[bucket], start = start, start+count
	}
	for _, list := range lists {
		for _, hash := range list {
			sorted[ends[hash>>shift]] = hash
			ends[hash>>shift]++
		}
	}
	return sorted, ends
}

// appendRepeated always appends a hash of 0, which it cannot tell from an empty slot.
func appendRepeated(repeated, hashes, slots []uint32) []uint32 {
	clear(slots)
	for _, hash := range hashes {
		at := int(hash) & (len(slots) - 1)
		for slots[at] != 0 && slots[at] != hash {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == hash {
			repeated = append(repeated, hash)
		}
		slots[at] = hash
	}
	return repeated
}
