package kv

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/timeline"
)

// Overtaken reports whether a delta commit stands whose logs would be merged after
// those of a time. From version 8 on they merge in the order in which their writes began.
func (t *Table) Overtaken(time string) bool {
	return t.Version != 6 && slices.ContainsFunc(t.Timeline.Commits(), func(i timeline.Instant) bool {
		return i.Action == timeline.DeltaCommit && i.Time > time
	})
}

// WouldErase returns a key of the batch that such a later log deletes, or "".
func (t *Table) WouldErase(ctx context.Context, time string, batch *Batch) (key string, _ error) {
	groups, err := t.groups(ctx, batch.Partition)
	if err != nil {
		return "", err
	}
	var later []filegroup.File
	for _, g := range groups {
		later = append(later, slices.DeleteFunc(t.slice(g, layout.EndOfTime).Logs, func(log filegroup.File) bool { return log.Instant <= time })...)
	}
	deleted := map[string]bool{}
	err = t.withSources(ctx, later, func(sources []*source) error {
		for _, s := range sources {
			for _, key := range s.deleted {
				deleted[string(key)] = true
			}
		}
		return nil
	})
	if at := slices.IndexFunc(batch.Records, func(r record.Record) bool { return r.Kind != record.Deleted && deleted[r.Key] }); at >= 0 {
		key = batch.Records[at].Key
	}
	return key, err
}
