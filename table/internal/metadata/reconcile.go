package metadata

import (
	"context"
	"maps"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/metadata/stats"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Undo removes an instant's delta commit. If a base file has taken that in, it
// first makes the metadata table agree with the data as it is without the instant.
func (k *Keeper) Undo(ctx context.Context, hold *commit.Hold, failed timeline.Instant, _ string) error {
	if !exists(hold.Config) {
		return nil
	}
	store, err := open(ctx, hold.Snapshot, k.Env.Threads)
	if isUnreadable(err) {
		return nil // there is nothing to undo, and the next write says what is wrong
	}
	if err == nil && store.Folded(failed.Time) {
		err = k.undoFolded(ctx, hold, store)
	}
	if err == nil {
		err = store.Remove(ctx, hold, failed.Time)
	}
	return explain(hold.Config, err)
}

func (k *Keeper) undoFolded(ctx context.Context, hold *commit.Hold, store *kv.Table) error {
	target, err := k.Env.Snapshot(ctx)
	if err != nil {
		return err
	}
	// A restore undoes many commits, and only the last of them need do this.
	for _, standing := range hold.Timeline.Commits() {
		if _, stays := target.Timeline.Find(standing.Time); !stays && store.Folded(standing.Time) {
			return nil
		}
	}
	if err := hold.Reload(ctx); err != nil { // files have been deleted since it listed them
		return err
	}
	return reconcile(ctx, hold, store)
}

// reconcile reads the whole table, and commits whatever the metadata table has wrong of it.
func reconcile(ctx context.Context, hold *commit.Hold, store *kv.Table) error {
	table := hold.Snapshot
	files, err := committedFiles(ctx, table)
	if err != nil {
		return err
	}
	batches := []*kv.Batch{{Partition: kv.Files}, {Partition: kv.ColumnStats}, {Partition: kv.PartitionStats}, {Partition: kv.RecordIndex}}
	if batches[0].Records, err = fileCorrections(ctx, store, files); err != nil {
		return err
	}
	if hasStatistics(table) {
		if batches[1].Records, batches[2].Records, err = statsCorrections(ctx, table, store, files); err != nil {
			return err
		}
	}
	if isLive(table.Config, kv.RecordIndex) {
		if batches[3].Records, err = keyCorrections(ctx, table, store); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(batches, func(b *kv.Batch) bool { return len(b.Records) > 0 }) {
		return nil
	}
	return commitOwn(ctx, hold, store, batches...)
}

func fileCorrections(ctx context.Context, store *kv.Table, files []filegroup.File) ([]record.Record, error) {
	listed, err := readListing(ctx, store)
	if err != nil {
		return nil, err
	}
	listedSizes, actualSizes := sizes(listed.files), sizes(files)
	added := slices.DeleteFunc(slices.Clone(files), func(f filegroup.File) bool {
		return listedSizes[f.Path()] >= f.Size && listed.partitions[f.Partition]
	})
	removed := slices.DeleteFunc(listed.files, func(f filegroup.File) bool { return actualSizes[f.Path()] > 0 })
	if len(added)+len(removed) == 0 {
		return nil, nil
	}
	return fileRecords(added, removed), nil
}

// readStats returns a partition's statistics by key, and nil if it is not live.
func readStats(ctx context.Context, table *snapshot.Snapshot, store *kv.Table, partition string, prefixes []string) (map[string]*record.Stats, error) {
	if !isLive(table.Config, partition) {
		return nil, nil
	}
	byKey := map[string]*record.Stats{}
	return byKey, store.Scan(ctx, partition, prefixes, func(r record.Record) error {
		if r.Stats != nil {
			byKey[r.Key] = r.Stats
		}
		return nil
	})
}

// audit is the statistics that the current slices have, beside those stored.
type audit struct {
	survey
	storedColumns, storedPartitions map[string]*record.Stats
}

func newAudit(ctx context.Context, table *snapshot.Snapshot, store *kv.Table) (a audit, _ error) {
	defined, err := statisticsOf(ctx, table)
	if err != nil {
		return a, err
	}
	current, err := table.Slices(ctx)
	if err != nil {
		return a, err
	}
	if a.survey, err = measure(ctx, table.Table, filesOf(current), defined.Of(table.Stored), store.Threads); err != nil {
		return a, err
	}
	if a.storedColumns, err = readStats(ctx, table, store, kv.ColumnStats, kv.Everything); err != nil {
		return a, err
	}
	a.storedPartitions, err = readStats(ctx, table, store, kv.PartitionStats, kv.Everything)
	return a, err
}

func statsCorrections(ctx context.Context, table *snapshot.Snapshot, store *kv.Table, files []filegroup.File) (columns, partitions []record.Record, _ error) {
	a, err := newAudit(ctx, table, store)
	if err != nil {
		return nil, nil, err
	}
	if a.storedColumns != nil {
		columns = a.columnCorrections(files, table.Config.Version != 6)
	}
	if a.storedPartitions != nil {
		partitions, err = a.partitionCorrections()
	}
	return columns, partitions, err
}

func (a audit) columnCorrections(files []filegroup.File, canReplace bool) []record.Record {
	byName := map[string]stats.Column{}
	for _, column := range a.columns {
		byName[column.Name] = column
	}
	corrections := slices.DeleteFunc(tighten(a.columnRecords(everyOne)), func(r record.Record) bool {
		stored := a.storedColumns[r.Key]
		return stored != nil && (!canReplace || byName[r.Stats.Column].Covers(stored, r.Stats))
	})
	// A record does not say which partition its file is in, but no two files share a name and a key.
	partitionsOf := map[string][]string{}
	for _, file := range files {
		partitionsOf[file.Name()] = append(partitionsOf[file.Name()], file.Partition)
	}
	for _, key := range slices.Sorted(maps.Keys(a.storedColumns)) {
		stored := a.storedColumns[key]
		if !slices.ContainsFunc(partitionsOf[stored.Name], func(p string) bool { return record.ColumnStatsKey(stored.Column, p, stored.Name) == key }) {
			corrections = append(corrections, record.Record{Key: key})
		}
	}
	return corrections
}

// partitionCorrections makes each sum exactly that of the current slices.
func (a audit) partitionCorrections() ([]record.Record, error) {
	sums, err := a.partitionRecords(true)
	stale := maps.Clone(a.storedPartitions)
	sums = slices.DeleteFunc(sums, func(r record.Record) bool {
		stored := stale[r.Key]
		delete(stale, r.Key)
		return stored != nil && *stored == *r.Stats
	})
	for _, key := range slices.Sorted(maps.Keys(stale)) {
		sums = append(sums, record.Record{Key: key})
	}
	return sums, err
}
