package metadata

import (
	"context"
	"errors"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/metadata/stats"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// read calls work without the lock, and again if the metadata table may have changed
// under it. It reports false if the partition is not there to be read.
func (k *Keeper) read(ctx context.Context, table *snapshot.Snapshot, partition string, work func(*kv.Table) error) (ok bool, err error) {
	const attempts = 3
	store := &kv.Table{Store: table.Store, Version: table.Config.Version, Data: table.Timeline, Unlocked: true, Timeline: k.last.Load()}
	for attempt, properties := 1, table.Config; exists(properties) && isLive(properties, partition); attempt++ {
		if err = store.Load(ctx); err == nil {
			err = store.CheckExists()
		}
		if err == nil {
			k.last.Store(store.Timeline)
			err = work(store)
		}
		if attempt == attempts || !isUnreadable(err) && !errors.Is(err, errs.ErrOvertaken) {
			return err == nil, explain(table.Config, err)
		}
		if properties, err = config.Load(ctx, table.Store); err != nil {
			return false, err
		}
		store.Timeline = nil
	}
	return false, nil
}

// Files returns the files that the metadata table lists.
func (k *Keeper) Files(ctx context.Context, table *snapshot.Snapshot) ([]filegroup.File, bool, error) {
	var listed listing
	ok, err := k.read(ctx, table, kv.Files, func(store *kv.Table) (err error) {
		listed, err = readListing(ctx, store)
		return err
	})
	return listed.files, ok, err
}

// Prune leaves out the slices that column statistics rule out. The sums by partition
// would add nothing, and unlike a file's they depend on every earlier writer's care.
func (k *Keeper) Prune(ctx context.Context, table *snapshot.Snapshot, in []filegroup.Slice, filter *expr.Filter) ([]filegroup.Slice, error) {
	if !isLive(table.Config, kv.ColumnStats) || len(in) == 0 {
		return in, nil
	}
	defined, err := statisticsOf(ctx, table)
	if err != nil {
		return nil, err
	}
	columns := map[string]stats.Column{}
	var prefixes []string
	for _, name := range filter.Columns() {
		if column, ok := defined.Column(table.Stored, name); ok {
			columns[name] = column
			for _, slice := range in {
				prefixes = append(prefixes, record.PartitionStatsKey(name, slice.Partition))
			}
		}
	}
	if len(columns) == 0 {
		return in, nil
	}
	prefixes = slices.Compact(prefixes)
	var stored map[string]*record.Stats
	ok, err := k.read(ctx, table, kv.ColumnStats, func(store *kv.Table) (err error) {
		stored, err = readStats(ctx, table, store, kv.ColumnStats, prefixes)
		return err
	})
	if !ok {
		return in, err
	}
	return slices.DeleteFunc(in, func(slice filegroup.Slice) bool {
		return !filter.MayMatch(func(name string) expr.Stats {
			if column, ok := columns[name]; ok {
				return statsOfSlice(slice, column, stored)
			}
			return expr.Stats{}
		})
	}), nil
}

// statsOfSlice takes a slice's files together, since a partial update makes one row of values from several.
func statsOfSlice(slice filegroup.Slice, column stats.Column, stored map[string]*record.Stats) expr.Stats {
	sum := column.Empty("")
	for _, file := range slice.Files() {
		known := column.Trusted(stored[record.ColumnStatsKey(column.Name, file.Partition, file.Name())])
		if known == nil || sum.Widen(known) != nil {
			return expr.Stats{}
		}
	}
	return column.ForFilter(sum)
}
