package bloom

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The bits are those that Spark sets in its default filter.
func TestHashesAreHadoops(t *testing.T) {
	f := Filter{bits: 2587966}
	for key, want := range map[string][]uint32{"TXN-003": {2510337, 2141180, 319581}, "é日": {2189926, 555372, 2066161}} {
		var got []uint32
		for hash := murmur(key, 0); len(got) < len(want); hash = murmur(key, hash) {
			got = append(got, magnitude(hash)%f.bits)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q sets %v, want %v", key, got, want)
		}
	}
}

func TestEveryAddedKeyMatchesAndFewOthers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	keys := make([]string, 10_003)
	for i := range keys {
		keys[i] = strconv.Itoa(i) + strings.Repeat("é", rng.IntN(12)) + "."
	}
	built := New(int64(len(keys)))
	built.Add(len(keys), func(i int) string { return keys[i] })
	f, err := Decode(Type, built.Encode())
	if err != nil {
		t.Fatal(err)
	}
	falseMatches := 0
	for _, key := range keys {
		if !f.MayContain(key) {
			t.Fatalf("%q is lost", key)
		}
		if f.MayContain(key + "x") {
			falseMatches++
		}
	}
	if falseMatches > 5 {
		t.Errorf("%d false matches", falseMatches)
	}
}

func TestACutFilterIsRefused(t *testing.T) {
	encoded := New(1).Encode()
	for length := range len(encoded) {
		if _, err := Decode(Type, encoded[:length]); err == nil {
			t.Fatalf("%d of %d characters were accepted", length, len(encoded))
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	keys := make([]string, 600_000)
	for i := range keys {
		keys[i] = fmt.Sprintf("%036d", i)
	}
	b.Run("four at a time", func(b *testing.B) {
		for b.Loop() {
			New(int64(len(keys))).Add(len(keys), func(i int) string { return keys[i] })
		}
	})
	b.Run("plain loop", func(b *testing.B) {
		for b.Loop() {
			f := New(int64(len(keys)))
			for _, key := range keys {
				hash := []uint32{0}
				for range hashCount {
					hash[0] = murmur(key, hash[0])
					f.set(hash)
				}
			}
		}
	})
}
