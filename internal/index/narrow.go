package index

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/sliceio"
)

// Read is sliceio.Read after Narrow.
func Read[T any](
	ctx context.Context, t *sliceio.Table, in []filegroup.Slice, query sliceio.Query, threads int,
	finish func(slice int, batch arrow.RecordBatch) (T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		in, query, err := Narrow(ctx, t, in, query, threads)
		if err != nil {
			yield(*new(T), err)
			return
		}
		sliceio.Read(ctx, t, in, query, threads, finish)(yield)
	}
}

// Narrow spares a read by key the files and rows that have none of its keys, where
// the cache can tell. The slices keep their places, though some are left without files.
func Narrow(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, query sliceio.Query, threads int) ([]filegroup.Slice, sliceio.Query, error) {
	keysNeedFolders := t.Config.VirtualKeys && t.Config.DropsPartitionColumns // a search reads only what files hold
	if query.Keys == nil || query.Keys.Len() == 0 || keysNeedFolders || !cachePays(t, in) {
		return in, query, nil
	}
	s := newSearch(t, in, query.Keys, threads)
	if err := s.run(ctx); err != nil {
		return nil, query, err
	}
	needed, rows := make([]bool, len(s.sliceOf)), map[filegroup.ID][]int64{}
	for _, block := range s.hits {
		for _, hit := range block {
			if needed[hit.File] = true; s.isBase(hit.File) {
				id := in[s.sliceOf[hit.File]].ID
				rows[id] = append(rows[id], int64(hit.Row))
			}
		}
	}
	narrowed := make([]filegroup.Slice, len(in))
	for i, slice := range in {
		narrowed[i].ID = slice.ID
		if needed[s.first[i]] {
			narrowed[i].Base = slice.Base
			slices.Sort(rows[slice.ID])
		}
		logs := needed[s.first[i]+1:][:len(slice.Logs)]
		// Where rows fill each other, a partial update of any key changes how all are merged.
		all := t.Fills() && slices.Contains(logs, true)
		for j, log := range slice.Logs {
			if all || logs[min(j, len(s.answered[i].writers))] {
				narrowed[i].Logs = append(narrowed[i].Logs, log)
			}
		}
	}
	query.BaseRows = rows
	return narrowed, query, nil
}
