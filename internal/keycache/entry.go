package keycache

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/parkalake/parka/internal/merge"
)

// Version is what one row of a data file, or one entry of a delete block, says of its key.
type Version struct {
	Rank merge.Rank
	Kind merge.Kind
	// Listed marks an entry of a delete block.
	Listed bool
}

// An entry is laid out alike in memory and in a run, with little-endian numbers:
//
//	 0  uint64 and uint32  the key's fingerprint
//	12  uint16             the row within its piece, over two bits for the version's kind
//	14  uint16             the piece, by its place in the run's catalog
//	16  int64              the rank's number
//	24  uint8 and bytes    the rank's text, only in a run that has any
//
// Zeros pad it to the run's stride.
const (
	checkAt, rowAt, pieceAt, numberAt, textAt = 8, 12, 14, 16, 24

	kindBits     = 2
	listedDelete = 3
	maxPieceRows = 1 << (16 - kindBits)
	maxPieces    = 1 << 16
	maxText      = 1<<8 - 1
)

var le = binary.LittleEndian

// fingerprint stands for a key. At 96 bits, a billion keys sought among a billion
// stored take one for another once in 80 billion tries, and no key is ever missed.
type fingerprint struct {
	hash  uint64
	check uint32
}

func fingerprintOf(key string, seed uint64) fingerprint {
	sum := xxh3.HashString128Seed(key, seed)
	return fingerprint{sum.Hi, uint32(sum.Lo)}
}

// prefix returns the first bits of a hash.
func prefix(hash uint64, bits int) int { return int(hash >> (64 - uint(bits))) }

func strideFor(longestText int) int {
	if longestText == 0 {
		return textAt
	}
	return textAt + 1 + longestText
}

func putEntry(entry []byte, key fingerprint, row int, v *Version) {
	kind := uint16(v.Kind)
	if v.Listed && v.Kind == merge.Delete { // being listed makes no difference to an erase
		kind = listedDelete
	}
	number, text := v.Rank.Parts()
	le.PutUint64(entry[numberAt:], uint64(number))
	le.PutUint64(entry, key.hash)
	le.PutUint32(entry[checkAt:], key.check)
	le.PutUint32(entry[rowAt:], uint32(uint16(row)<<kindBits|kind))
	if len(entry) > textAt {
		entry[textAt] = byte(len(text))
		clear(entry[textAt+1+copy(entry[textAt+1:], text):])
	}
}

func readEntry(entry []byte) (row int, v Version) {
	place, text := le.Uint16(entry[rowAt:]), ""
	if v.Kind = merge.Kind(place & listedDelete); v.Kind == listedDelete {
		v.Kind, v.Listed = merge.Delete, true
	}
	if len(entry) > textAt {
		text = string(entry[textAt+1:][:entry[textAt]])
	}
	v.Rank = merge.RankOf(int64(le.Uint64(entry[numberAt:])), text)
	return int(place >> kindBits), v
}

// moveEntry copies an entry to a place of the same stride or a larger one.
func moveEntry(to, from []byte) {
	copy16, copy8 := [16]byte(from), [8]byte(from[16:])
	*(*[16]byte)(to), *(*[8]byte)(to[16:]) = copy16, copy8
	if len(to) > textAt {
		clear(to[textAt+copy(to[textAt:], from[textAt:]):])
	}
}

// Hit is a version of a key that was sought.
type Hit struct {
	// Key and File are positions in the caller's lists, and Row counts the versions in that file.
	Key, File int32
	Row       uint32
	Kind      merge.Kind
	Listed    bool
	Rank      merge.Rank
}

// Hits is a list whose items never move.
type Hits struct{ Blocks [][]Hit }

// Add appends a hit, and returns its place.
func (h *Hits) Add(key, file int32, row int64, v Version) *Hit {
	last := len(h.Blocks) - 1
	if last < 0 || len(h.Blocks[last]) == cap(h.Blocks[last]) {
		h.Blocks, last = append(h.Blocks, make([]Hit, 0, 16<<min(last+1, 8))), last+1
	}
	h.Blocks[last] = append(h.Blocks[last], Hit{Key: key, File: file, Row: uint32(row), Kind: v.Kind, Listed: v.Listed, Rank: v.Rank})
	return &h.Blocks[last][len(h.Blocks[last])-1]
}
