package index

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/parallel"
)

// numbering counts through the files of some slices: each one's base file, be it
// there or not, and then its logs.
type numbering struct {
	// first has the number of each slice's base file, and sliceOf each file's slice.
	first, sliceOf []int32
}

func number(in []filegroup.Slice) (n numbering) {
	for i, slice := range in {
		n.first = append(n.first, int32(len(n.sliceOf)))
		for range 1 + len(slice.Logs) {
			n.sliceOf = append(n.sliceOf, int32(i))
		}
	}
	return n
}

func (n numbering) isBase(file int32) bool { return n.first[n.sliceOf[file]] == file }

// Each range of keys looks through all the hits, so there are few.
const keysPerRange, maxRanges = 16 << 10, 8

// holdings settles hits, which are in no order.
func (n numbering) holdings(ctx context.Context, keys int, hits [][]keycache.Hit, threads int) (keyset.Groups[Holding], error) {
	ranges := make([]keyRange, min(parallel.Threads(threads), 1+keys/keysPerRange, maxRanges))
	err := parallel.Each(ctx, threads, len(ranges), func(_ context.Context, i int) error {
		ranges[i] = hitsBetween(hits, int32(i*keys/len(ranges)), int32((i+1)*keys/len(ranges)))
		return nil
	})
	if err != nil {
		return keyset.Groups[Holding]{}, err
	}
	// No range has more holdings than hits, so each can fill a part of one array.
	room, parts := 0, make([][]Holding, len(ranges))
	for _, r := range ranges {
		room += len(r.hits)
	}
	all := make([]Holding, room)
	for i, rest := 0, all; i < len(ranges); i++ {
		parts[i], rest = rest[:0], rest[len(ranges[i].hits):]
	}
	err = parallel.Each(ctx, threads, len(ranges), func(_ context.Context, i int) error {
		parts[i] = n.settleRange(parts[i], ranges[i])
		return nil
	})
	all = parts[0]
	for _, part := range parts[1:] {
		all = append(all, part...)
	}
	return keyset.Group(keys, all, func(h *Holding) int32 { return h.Key }), err
}

// keyRange is the hits of consecutive keys, key by key, with where each key's end.
type keyRange struct {
	hits []*keycache.Hit
	ends []int32
}

func hitsBetween(hits [][]keycache.Hit, from, to int32) keyRange {
	next := make([]int32, to-from+1)
	for _, block := range hits {
		for i := range block {
			if key := block[i].Key; from <= key && key < to {
				next[key-from+1]++
			}
		}
	}
	for i := range to - from {
		next[i+1] += next[i]
	}
	r := keyRange{hits: make([]*keycache.Hit, next[to-from]), ends: next[:to-from]}
	for _, block := range hits {
		for i := range block {
			if key := block[i].Key; from <= key && key < to {
				r.hits[next[key-from]] = &block[i]
				next[key-from]++
			}
		}
	}
	return r
}

func (n numbering) settleRange(held []Holding, r keyRange) []Holding {
	var start, warm int32
	for _, end := range r.ends {
		if end > warm {
			warm = min(end+256, int32(len(r.hits)))
			touch(r.hits[start:warm])
		}
		versions := r.hits[start:end]
		if start = end; len(versions) > 1 {
			slices.SortFunc(versions, func(a, b *keycache.Hit) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Row, b.Row)) })
		}
		for len(versions) > 0 {
			held, versions = n.settle(held, versions)
		}
	}
	return held
}

// touch reads hits ahead of their use, so that their misses of the processor's cache overlap.
func touch(hits []*keycache.Hit) {
	var sum int64
	for _, hit := range hits {
		_, text := hit.Rank.Parts()
		sum += int64(hit.Key) + int64(len(text))
	}
	runtime.KeepAlive(sum)
}

// settle takes a key's versions in the first of its slices. As in Hudi, the logs
// are settled among themselves, and only their winner meets the base file's row.
func (n numbering) settle(held []Holding, versions []*keycache.Hit) (_ []Holding, rest []*keycache.Hit) {
	key, slice, start := versions[0].Key, n.sliceOf[versions[0].File], len(held)
	var logged merge.Version
	inLogs := false
	for rest = versions; len(rest) > 0 && n.sliceOf[rest[0].File] == slice; rest = rest[1:] {
		hit := rest[0]
		version := merge.Version{Rank: hit.Rank, Kind: hit.Kind}
		if hit.File == n.first[slice] {
			held = append(held, Holding{Key: key, Slice: slice, Current: version, InBase: true, Base: hit.Rank})
			continue
		}
		if inLogs && hit.Listed {
			version = version.Listed(logged)
		}
		if !inLogs || version.Beats(logged) {
			logged, inLogs = version, true
		}
	}
	if len(held) == start {
		return append(held, Holding{Key: key, Slice: slice, Current: logged, Logged: true}), rest
	}
	for i := start; inLogs && i < len(held); i++ {
		if held[i].Logged = true; logged.Beats(held[i].Current) {
			held[i].Current = logged
		}
	}
	return held, rest
}
