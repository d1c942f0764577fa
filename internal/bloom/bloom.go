// Package bloom is the bloom filter of record keys that Hudi keeps in a base
// file's footer: Hadoop's filter, with Hadoop's variant of Murmur2.
package bloom

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// Type is the type code of the filters that Encode returns.
const Type = "DYNAMIC_V0"

// Hudi's default of 30 hashes costs more than encoding the row. These give about
// one false match in 25,000 keys for a quarter of the work.
const (
	hashCount  = 8
	bitsPerKey = 24
)

const (
	formatVersion = math.MaxUint32
	murmurHash    = 1
	headerSize    = 13
	maxHashCount  = 1024
)

// Filter is one or more rows of bits. A key may be present if any row has it.
type Filter struct {
	hashes   int
	bits     uint32
	capacity int
	added    int
	rows     [][]byte
}

// New returns an empty filter for up to the given number of keys.
func New(capacity int64) *Filter {
	keys := int(min(max(capacity, 16), math.MaxInt32/bitsPerKey))
	return &Filter{hashes: hashCount, bits: uint32(keys * bitsPerKey), capacity: keys, rows: [][]byte{make([]byte, keys*bitsPerKey/8)}}
}

// Extend returns the filter of a footer, to add to until it has the given number of keys.
// It returns nil if that is of another make, or would then match more than one in 1,500 other keys.
func Extend(typeCode, text string, keys int64) *Filter {
	const leastBitsPerKey = 16
	f, err := Decode(typeCode, text)
	if err != nil || len(f.rows) != 1 || f.hashes != hashCount || int64(f.bits) < keys*leastBitsPerKey {
		return nil
	}
	f.capacity, f.added = int(keys), int(keys)
	return f
}

// Add adds the keys that key returns for 0 to count-1.
func (f *Filter) Add(count int, key func(int) string) {
	// Bits are set in bursts, apart from the hashing, so that their cache misses overlap.
	hashes := make([]uint32, 0, burst)
	var lanes quad
	i := 0
	for ; i+len(lanes.hashes) <= count; i += len(lanes.hashes) {
		lanes.load(key, i)
		for range f.hashes {
			lanes.advance()
			hashes = append(hashes, lanes.hashes[0], lanes.hashes[1], lanes.hashes[2], lanes.hashes[3])
		}
		if len(hashes) >= burst {
			f.set(hashes)
			hashes = hashes[:0]
		}
	}
	for ; i < count; i++ {
		hash := uint32(0)
		for range f.hashes {
			hash = murmur(key(i), hash)
			hashes = append(hashes, hash)
		}
	}
	f.set(hashes)
	f.added += count
}

const burst = 1024

func (f *Filter) set(hashes []uint32) {
	// Two multiplications give the remainder of any 32 bits, faster than a division.
	row, size, inverse := f.rows[0], uint64(f.bits), math.MaxUint64/uint64(f.bits)+1
	for _, hash := range hashes {
		bit, _ := bits.Mul64(inverse*uint64(magnitude(hash)), size)
		row[bit/8] |= 1 << (bit % 8)
	}
}

// MayContain is false only for a key that was not added.
func (f *Filter) MayContain(key string) bool {
	for _, row := range f.rows {
		hash, matched := uint32(0), 0
		for ; matched < f.hashes; matched++ {
			hash = murmur(key, hash)
			if bit := magnitude(hash) % f.bits; row[bit/8]&(1<<(bit%8)) == 0 {
				break
			}
		}
		if matched == f.hashes {
			return true
		}
	}
	return false
}

func magnitude(hash uint32) uint32 {
	sign := uint32(int32(hash) >> 31)
	return hash ^ sign - sign
}

// Encode returns the filter as a footer holds it.
func (f *Filter) Encode() string {
	header := binary.BigEndian.AppendUint32(nil, formatVersion)
	header = append(binary.BigEndian.AppendUint32(header, uint32(f.hashes)), murmurHash)
	header = binary.BigEndian.AppendUint32(header, f.bits)
	encoded := append([]byte(nil), header...)
	for _, n := range []int{f.capacity, min(f.added, f.capacity), len(f.rows)} {
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(n))
	}
	for _, row := range f.rows {
		encoded = append(append(encoded, header...), row...)
	}
	return base64.StdEncoding.EncodeToString(encoded)
}

var errMalformed = errors.New("the bloom filter is malformed")

// Decode reads a footer's filter of type DYNAMIC_V0 or SIMPLE.
func Decode(typeCode, text string) (*Filter, error) {
	encoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(encoded) < headerSize || binary.BigEndian.Uint32(encoded) != formatVersion || encoded[8] != murmurHash {
		return nil, errMalformed
	}
	f := &Filter{hashes: int(binary.BigEndian.Uint32(encoded[4:])), bits: binary.BigEndian.Uint32(encoded[9:])}
	header, rowCount := string(encoded[:headerSize]), int64(1)
	if typeCode == Type && len(encoded) >= headerSize+12 {
		rowCount, encoded = int64(binary.BigEndian.Uint32(encoded[headerSize+8:])), encoded[headerSize+12:]
	}
	rowSize := headerSize + (int64(f.bits)+7)/8
	if f.bits == 0 || f.hashes < 1 || f.hashes > maxHashCount || rowCount == 0 || rowCount*rowSize != int64(len(encoded)) {
		return nil, errMalformed
	}
	for ; len(encoded) > 0; encoded = encoded[rowSize:] {
		if string(encoded[:headerSize]) != header {
			return nil, errMalformed
		}
		f.rows = append(f.rows, encoded[headerSize:rowSize])
	}
	return f, nil
}
