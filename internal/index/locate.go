// Package index finds the file groups that hold a set of keys.
//
// It asks the table's cache about the data files that the cache covers, and reads
// the keys of the others, adding them to the cache where that pays. Base files
// are pruned by their key range and bloom filter. Unlike Hudi's simple and bloom
// indexes it looks at the logs too, so it knows which version of each key stands.
package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
)

// Holding is what one slice knows of one key. A key that was deleted or has
// moved is still held, until a compaction forgets it.
type Holding struct {
	// Key is the key's number in the set, and Slice a position in the list searched.
	Key, Slice int32
	// Current is the version that stands in this slice.
	Current merge.Version
	// InBase says whether the base file has a row for the key, and Base ranks it.
	InBase bool
	// Logged says whether the logs mention the key.
	Logged bool
	Base   merge.Rank
}

// Locate returns the holdings of each key.
func Locate(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, keys *keyset.Set, threads int) (keyset.Groups[Holding], error) {
	s := newSearch(t, in, keys, threads)
	if err := s.run(ctx); err != nil {
		return keyset.Groups[Holding]{}, err
	}
	return s.holdings(keys.Len(), s.hits), nil
}

// Peek is Locate for a caller that others wait on. It spends no time on adding to the cache.
func Peek(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, keys *keyset.Set, threads int) (keyset.Groups[Holding], error) {
	readOnly := *t
	readOnly.Current = nil
	return Locate(ctx, &readOnly, in, keys, threads)
}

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

func (n numbering) holdings(keys int, hits [][]keycache.Hit) keyset.Groups[Holding] {
	type ref struct{ key, block, at int32 }
	count := 0
	for _, block := range hits {
		count += len(block)
	}
	refs := make([]ref, 0, count)
	for b, block := range hits {
		for at := range block {
			refs = append(refs, ref{block[at].Key, int32(b), int32(at)})
		}
	}
	byKey, held := keyset.Group(keys, refs, func(r *ref) int32 { return r.key }), make([]Holding, 0, min(count, keys))
	var versions []*keycache.Hit
	for key := range keys {
		versions = versions[:0]
		for _, r := range byKey.Of(key) {
			versions = append(versions, &hits[r.block][r.at])
		}
		if len(versions) > 1 {
			slices.SortFunc(versions, func(a, b *keycache.Hit) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Row, b.Row)) })
		}
		for rest := versions; len(rest) > 0; {
			held, rest = n.settle(held, rest)
		}
	}
	return keyset.Group(keys, held, func(h *Holding) int32 { return h.Key })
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
