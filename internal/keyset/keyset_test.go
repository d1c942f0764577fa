package keyset

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestASetNumbersKeysAsAMapWould(t *testing.T) {
	rng, set, model := rand.New(rand.NewPCG(1, 1)), New(0), map[string]int{}
	for range 50_000 {
		key := strconv.Itoa(rng.IntN(30_000))
		want, known := model[key]
		if found := set.Find(key); known && found != want || !known && found != -1 {
			t.Fatalf("%s is found as %d", key, found)
		}
		if !known {
			want, model[key] = len(model), len(model)
		}
		if id, added := set.Add(key); id != want || added == known {
			t.Fatalf("%s is added as %d, %v", key, id, added)
		}
	}
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	set := New(0)
	for round := range 2 {
		for i := range 100 {
			if id, added := set.AddHashed(strconv.Itoa(i), 7); id != i || added != (round == 0) {
				t.Fatalf("key %d is added as %d, %v", i, id, added)
			}
		}
	}
}

func TestGroupsKeepEachKeysOrder(t *testing.T) {
	for _, items := range [][]int32{{31, 10, 30, 11, 1}, {1, 10, 11, 31, 30}} {
		groups := Group(4, items, func(n *int32) int32 { return *n / 10 })
		for id, want := range [][]int32{{1}, {10, 11}, {}, {31, 30}} {
			if got := groups.Of(id); !slices.Equal(got, want) {
				t.Errorf("%v: key %d has %v, want %v", items, id, got, want)
			}
		}
	}
}

func TestEveryRepeatedHashIsFoundAndFewOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 100, 200_000} {
		hashes, counts := make([]uint32, size), map[uint32]int{}
		for i := range hashes {
			if hashes[i] = random.Uint32(); i%50 == 49 {
				hashes[i] = []uint32{0, hashes[random.IntN(i)]}[min(i/50, 1)]
			}
			counts[hashes[i]]++
		}
		repeated, others := RepeatedAmong([][]uint32{hashes[:size/3], nil, hashes[size/3:]}), 0
		for hash, count := range counts {
			if count > 1 && !repeated.MayHave(hash) {
				t.Fatalf("of %d hashes, %x came %d times", size, hash, count)
			} else if count == 1 && repeated.MayHave(hash) {
				others++
			}
		}
		if others > 2+size/100 {
			t.Errorf("of %d hashes, %d that came once seem repeated", size, others)
		}
	}
}
