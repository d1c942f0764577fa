package kv

import (
	"context"
	"fmt"
	"path"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/timeline"
)

// Create starts the metadata table anew with the given properties file.
func (t *Table) Create(ctx context.Context, lock Lock, properties []byte) error {
	if err := Delete(ctx, t.Store, lock, ""); err != nil {
		return err
	}
	if err := storage.WriteFile(ctx, t.Store, path.Join(Root, layout.Properties), properties, underLock); err != nil {
		return err
	}
	if err := t.Store.Sync(ctx, path.Join(Root, layout.Meta)); err != nil {
		return err
	}
	t.Timeline = nil
	return t.Load(ctx)
}

// Delete removes a partition's folder, or with "" the whole table's. The data table must not list it.
func Delete(ctx context.Context, store storage.Storage, lock Lock, partition string) error {
	folder := path.Join(Root, partition)
	if entries, err := store.List(ctx, folder); err != nil || len(entries) == 0 {
		return err
	}
	if err := lock.Confirm(ctx); err != nil {
		return err
	}
	if err := store.Delete(ctx, folder); err != nil {
		return err
	}
	return store.Sync(ctx, path.Dir(folder))
}

// Build makes a partition that the data table does not yet list. It asks
// recordsOf for those of each group in turn, sorted by key.
func (t *Table) Build(ctx context.Context, lock Lock, partition string, groups int, recordsOf func(group int) ([]record.Record, error)) error {
	if err := Delete(ctx, t.Store, lock, partition); err != nil {
		return err
	}
	if err := t.removeAbandoned(ctx, lock); err != nil {
		return err
	}
	time, err := t.buildTime(ctx, lock)
	if err != nil {
		return err
	}
	instant := timeline.Instant{Time: time, Action: timeline.DeltaCommit}
	if err := t.start(ctx, instant, timeline.Requested, timeline.Inflight); err != nil {
		return err
	}
	marker := fmt.Appendf(nil, "#partition metadata\ncommitTime=%s\npartitionDepth=1\n", time)
	if err := storage.WriteFile(ctx, t.Store, path.Join(Root, partition, layout.PartitionMarker), marker, underLock); err != nil {
		return err
	}
	stats := make([]timeline.WriteStat, groups)
	for i := range groups {
		records, err := recordsOf(i)
		if err != nil {
			return err
		}
		if stats[i], err = t.openGroup(ctx, filegroup.ID{Partition: partition, FileID: groupID(partition, i)}, time, records); err != nil {
			return err
		}
	}
	if err := t.complete(ctx, lock, instant, "BULK_INSERT_PREPPED", stats); err != nil {
		return err
	}
	return t.Load(ctx)
}

// buildTime is before every real one where it can be, so that Hudi's restore keeps the partition.
func (t *Table) buildTime(ctx context.Context, lock Lock) (string, error) {
	if t.Version == 6 {
		return t.OwnTime(ctx, lock)
	}
	for number := 0; ; number++ {
		time := fmt.Sprintf("%s%03d", firstTime, number)
		if _, taken := t.Timeline.Find(time); !taken {
			return time, nil
		}
	}
}

func (t *Table) openGroup(ctx context.Context, id filegroup.ID, time string, records []record.Record) (timeline.WriteStat, error) {
	log := filegroup.File{Partition: id.Partition, FileID: id.FileID, Instant: time, LogVersion: 1, Token: openingToken}
	content := logfile.AppendKeyDeletes(nil, time, t.format().Stored, id.Partition, nil)
	if err := storage.WriteFile(ctx, t.Store, pathOfFile(log), content, underLock); err != nil {
		return timeline.WriteStat{}, err
	}
	return t.writeBase(ctx, id, time, func(add func(record.Record) error) error {
		for _, r := range records {
			if err := add(r); err != nil {
				return err
			}
		}
		return nil
	})
}
