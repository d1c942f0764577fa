package metadata

import (
	"cmp"
	"context"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// A compaction is due after as many delta commits as in Hudi. Where upkeep does
// not run, the commit that finds it overdue makes one.
const (
	due     = 10
	overdue = 30
)

// Compact folds the metadata table's logs if that is due or forced, and deletes
// the files and instants that it can do without.
func Compact(ctx context.Context, env *commit.Env, force bool) error {
	table, err := env.Snapshot(ctx)
	if err != nil || !exists(table.Config) {
		return err
	}
	isDue := func(store *kv.Table) bool { return force || store.Backlog() >= due || store.Unfinished() }
	store, err := open(ctx, table, env.Threads)
	if err == nil && !isDue(store) {
		return nil
	}
	return withStore(ctx, env, func(hold *commit.Hold, store *kv.Table) error {
		if !isDue(store) {
			return nil
		}
		return compact(ctx, hold, store)
	})
}

// withStore calls work under the lock, if the table then has a metadata table.
func withStore(ctx context.Context, env *commit.Env, work func(*commit.Hold, *kv.Table) error) error {
	return env.Begin(ctx, func(hold *commit.Hold) error {
		if !exists(hold.Config) {
			return nil
		}
		store, err := open(ctx, hold.Snapshot, env.Threads)
		if err == nil {
			err = work(hold, store)
		}
		return explain(hold.Config, err)
	})
}

// compact does nothing while it has to wait for an instant of the data table.
func compact(ctx context.Context, hold *commit.Hold, store *kv.Table) error {
	if store.Blocker() != "" {
		return nil
	}
	if err := store.Compact(ctx, hold, hold.Config.MetadataPartitions, false); err != nil {
		return err
	}
	return store.Trim(ctx, hold, hold.Config.MetadataPartitions, 1)
}

// ArchiveLimit returns the time from which completed instants must stay on the
// table's timeline, or "" if all may go. Hudi passes over the records of an
// archived instant unless a compaction has folded them.
func ArchiveLimit(ctx context.Context, table *snapshot.Snapshot) (string, error) {
	if !exists(table.Config) {
		return "", nil
	}
	store, err := open(ctx, table, 1)
	if err != nil {
		return "", explain(table.Config, err)
	}
	return cmp.Or(store.LastCompaction(), "0"), nil
}

// Purge leaves no file in the metadata table that holds a key which the table has
// lost, or statistics of rows that are in none of its files.
func Purge(ctx context.Context, env *commit.Env) error {
	return env.Begin(ctx, func(hold *commit.Hold) error {
		if err := deleteUnlisted(ctx, hold); err != nil || !exists(hold.Config) {
			return err
		}
		return explain(hold.Config, purge(ctx, hold, env.Threads))
	})
}

func purge(ctx context.Context, hold *commit.Hold, threads int) error {
	store, err := open(ctx, hold.Snapshot, threads)
	if err != nil {
		return err
	}
	if err := reconcile(ctx, hold, store); err != nil {
		return err
	}
	if pending := store.Blocker(); pending != "" {
		return errs.New(errs.ErrConflict, "the metadata table cannot be purged while instant %s is pending; purge again once it has ended", pending)
	}
	if err := store.Compact(ctx, hold, hold.Config.MetadataPartitions, false); err != nil {
		return err
	}
	return store.Trim(ctx, hold, hold.Config.MetadataPartitions, 0)
}
