// Package index finds the file groups that hold a set of keys.
//
// It asks the table's cache about the data files that the cache covers, and reads
// the keys of the others, adding them to the cache where that pays. Base files
// are pruned by their key range and bloom filter. Unlike Hudi's simple and bloom
// indexes it looks at the logs too, so it knows which version of each key stands.
package index

import (
	"context"

	"github.com/parkalake/parka/filegroup"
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
	return s.holdings(ctx, keys.Len(), s.hits, threads)
}

// Peeking returns the table for a search that others wait on. It spends no time on adding to the cache.
func Peeking(t *sliceio.Table) *sliceio.Table {
	readOnly := *t
	readOnly.Current = nil
	return &readOnly
}
