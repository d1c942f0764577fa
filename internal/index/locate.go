// Package index finds the file groups that hold a set of keys.
//
// It prunes base files by their key range and bloom filter, and then reads the
// key column against the set. Unlike Hudi's simple and bloom indexes it reads
// the logs too, so it knows which version of each key stands.
package index

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/parallel"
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
	found := make([][]Holding, len(in))
	err := parallel.Each(ctx, threads, len(in), func(ctx context.Context, i int) (err error) {
		s := search{table: t, keys: keys, slice: int32(i), threads: parallel.Share(threads, len(in))}
		found[i], err = s.holdings(ctx, in[i])
		return err
	})
	if err != nil {
		return keyset.Groups[Holding]{}, err
	}
	return keyset.Group(keys.Len(), slices.Concat(found...), func(h *Holding) int32 { return h.Key }), nil
}

// search looks through one slice.
type search struct {
	table   *sliceio.Table
	keys    *keyset.Set
	slice   int32
	threads int
}

func (s search) holdings(ctx context.Context, slice filegroup.Slice) (holdings []Holding, err error) {
	if slice.Base != nil {
		if holdings, err = s.inBase(ctx, *slice.Base); err != nil {
			return nil, err
		}
	}
	if len(slice.Logs) == 0 {
		return holdings, nil
	}
	fold, err := s.table.FoldLogs(ctx, slice.Logs, nil, s.keys)
	if err != nil {
		return nil, err
	}
	met := make([]bool, fold.Len())
	for i := range holdings {
		h := &holdings[i]
		if at := fold.Find(s.keys.Keys()[h.Key]); at >= 0 {
			met[at], h.Logged = true, true
			if _, logged := fold.At(at); logged.Beats(h.Current) {
				h.Current = merge.Version{Rank: logged.Rank.Detached(), Kind: logged.Kind}
			}
		}
	}
	for at := range met {
		if key, logged := fold.At(at); !met[at] {
			logged.Rank = logged.Rank.Detached()
			holdings = append(holdings, Holding{Key: int32(s.keys.Find(key)), Slice: s.slice, Current: logged, Logged: true})
		}
	}
	return holdings, nil
}

func (s search) inBase(ctx context.Context, file filegroup.File) ([]Holding, error) {
	base, err := basefile.Open(ctx, s.table.Store, file)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	if !base.MayHold(s.keys.Keys()) {
		return nil, nil
	}
	found := make([][]Holding, base.Parts())
	err = parallel.Each(ctx, s.threads, len(found), func(ctx context.Context, part int) (err error) {
		if base.PartMayHold(part, s.keys.Keys()) {
			found[part], err = s.inPart(ctx, base, part)
		}
		return err
	})
	return slices.Concat(found...), err
}

func (s search) inPart(ctx context.Context, base *basefile.Reader, part int) (holdings []Holding, err error) {
	for batch, err := range base.Read(ctx, part, s.table.VersionColumns()) {
		if err != nil {
			return nil, err
		}
		keys, rank, err := s.table.Versions(batch)
		if err != nil {
			return nil, base.Fail(err)
		}
		for row := range keys.Len() {
			if id := s.keys.Find(keys.Value(row)); id >= 0 {
				stored := rank(row).Detached()
				holdings = append(holdings, Holding{Key: int32(id), Slice: s.slice, Current: merge.Version{Rank: stored}, InBase: true, Base: stored})
			}
		}
	}
	return holdings, nil
}
