package bloom

const murmurFactor = 0x5bd1e995

func murmur(key string, seed uint32) uint32 {
	hash := seed ^ uint32(len(key))
	for i := 0; i+4 <= len(key); i += 4 {
		hash = hash*murmurFactor ^ mixedWord(key, i)
	}
	return finish(hash, key)
}

func mixedWord(key string, at int) uint32 {
	b := key[at : at+4]
	word := (uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24) * murmurFactor
	return (word ^ word>>24) * murmurFactor
}

// finish takes in the tail as Hadoop does: in reverse order, and sign-extended.
func finish(hash uint32, key string) uint32 {
	if tail := len(key) % 4; tail > 0 {
		for i := range tail {
			hash ^= uint32(int8(key[len(key)-1-i])) << (8 * i)
		}
		hash *= murmurFactor
	}
	hash = (hash ^ hash>>13) * murmurFactor
	return hash ^ hash>>15
}

// quad hashes four keys side by side, each again and again with its last hash as
// the seed. One key alone is a single chain of multiplications that leaves the
// processor idle, and the mixing of its words is the same for every seed.
type quad struct {
	keys   [4]string
	hashes [4]uint32
	// shared holds the mixed words that all four keys are long enough to have.
	shared [][4]uint32
}

func (q *quad) load(key func(int) string, first int) {
	q.keys, q.hashes = [4]string{key(first), key(first + 1), key(first + 2), key(first + 3)}, [4]uint32{}
	a, b, c, d := q.keys[0], q.keys[1], q.keys[2], q.keys[3]
	q.shared = q.shared[:0]
	for i := 0; i+4 <= min(len(a), len(b), len(c), len(d)); i += 4 {
		q.shared = append(q.shared, [4]uint32{mixedWord(a, i), mixedWord(b, i), mixedWord(c, i), mixedWord(d, i)})
	}
}

func (q *quad) advance() {
	a, b := q.hashes[0]^uint32(len(q.keys[0])), q.hashes[1]^uint32(len(q.keys[1]))
	c, d := q.hashes[2]^uint32(len(q.keys[2])), q.hashes[3]^uint32(len(q.keys[3]))
	for i := range q.shared {
		words := &q.shared[i]
		a, b, c, d = a*murmurFactor^words[0], b*murmurFactor^words[1], c*murmurFactor^words[2], d*murmurFactor^words[3]
	}
	q.hashes = [4]uint32{a, b, c, d}
	for lane, key := range &q.keys {
		hash := q.hashes[lane]
		for i := 4 * len(q.shared); i+4 <= len(key); i += 4 {
			hash = hash*murmurFactor ^ mixedWord(key, i)
		}
		q.hashes[lane] = finish(hash, key)
	}
}
