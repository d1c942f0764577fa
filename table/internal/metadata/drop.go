package metadata

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/kv"
)

// Drop removes indexes by name; "files" is the whole metadata table. Their
// definitions stay, so that Spark's next write builds them again.
func Drop(ctx context.Context, env *commit.Env, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	return env.Locked(ctx, func(hold *commit.Hold) error {
		partitions := make([]string, len(names))
		for i, name := range names {
			var ok bool
			if partitions[i], ok = partitionNamed(hold.Config, name); !ok {
				return errs.New(errs.ErrInvalid, "table %s has no index %q; it has: %s",
					hold.Config.Name, name, cmp.Or(strings.Join(hold.Config.MetadataPartitions, ", "), "none"))
			}
		}
		return drop(ctx, hold, partitions...)
	})
}

// partitionNamed also takes the name that CREATE INDEX was given, and one of an index that is gone already.
func partitionNamed(table *config.Table, name string) (string, bool) {
	for _, prefix := range []string{"", "secondary_index_", "expr_index_"} {
		if isListed(table, prefix+name) {
			return prefix + name, true
		}
	}
	return name, slices.Contains(kv.Partitions, name) || name == "bloom_filters"
}

// drop changes the properties first, so that no reader is led to a folder that is going.
func drop(ctx context.Context, hold *commit.Hold, partitions ...string) error {
	goes := func(partition string) bool {
		return slices.Contains(partitions, partition) || slices.Contains(partitions, kv.Files) ||
			partition == kv.PartitionStats && slices.Contains(partitions, kv.ColumnStats)
	}
	if listed := hold.Config.MetadataPartitions; slices.ContainsFunc(listed, goes) {
		live := slices.DeleteFunc(slices.Clone(hold.Config.MetadataLive), goes)
		inflight := slices.DeleteFunc(slices.Clone(listed), func(p string) bool { return goes(p) || isLive(hold.Config, p) })
		changes := map[string]string{config.KeyMetadataLive: strings.Join(live, ","), config.KeyMetadataInflight: strings.Join(inflight, ",")}
		if err := hold.SetProperties(ctx, changes); err != nil {
			return err
		}
	}
	return deleteUnlisted(ctx, hold)
}

// deleteUnlisted deletes what the table's properties no longer lead to.
func deleteUnlisted(ctx context.Context, hold *commit.Hold) error {
	if len(hold.Config.MetadataPartitions) == 0 {
		return kv.Delete(ctx, hold.Store, hold, "")
	}
	entries, err := hold.Store.List(ctx, kv.Root)
	for _, entry := range entries {
		if err == nil && entry.IsFolder && !strings.HasPrefix(entry.Name, ".") && !isListed(hold.Config, entry.Name) {
			err = kv.Delete(ctx, hold.Store, hold, entry.Name)
		}
	}
	return err
}
