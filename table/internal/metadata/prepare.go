package metadata

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/metadata/stats"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// update is what one change does to each partition.
type update struct {
	commit.Change
	// before is the table on which the change was made, and after reads its files too.
	before  *snapshot.Snapshot
	after   *sliceio.Table
	threads int

	files, columns, partitions, keys kv.Batch
	// added is the survey of the new files, and known the columns that were indexed before the change.
	added survey
	known []stats.Column
}

// Prepare reads the change's files for what the metadata table says of them.
func (k *Keeper) Prepare(ctx context.Context, table *snapshot.Snapshot, change commit.Change) (func(context.Context, *commit.Hold) error, error) {
	if !exists(table.Config) {
		return func(context.Context, *commit.Hold) error { return nil }, nil
	}
	u, err := k.newUpdate(ctx, table, change)
	return func(ctx context.Context, hold *commit.Hold) (err error) {
		if !hold.Schema.Equal(table.Schema) { // upkeep has run beside a write that added a column
			if u, err = k.newUpdate(ctx, hold.Snapshot, change); err != nil {
				return err
			}
		}
		return explain(hold.Config, k.record(ctx, hold, u))
	}, err
}

func (k *Keeper) newUpdate(ctx context.Context, table *snapshot.Snapshot, change commit.Change) (u *update, err error) {
	u = &update{Change: change, before: table, threads: k.Env.Threads}
	if u.keepsRows() || u.Schema == nil {
		u.Schema = table.Schema
	}
	if u.after, err = sliceio.NewTable(table.Store, table.Config, u.Schema); err != nil {
		return nil, err
	}
	u.after.Visible = func(time string) bool { return time == change.Instant.Time || table.Timeline.Committed(time) }
	for partition, batch := range map[string]*kv.Batch{kv.Files: &u.files, kv.ColumnStats: &u.columns, kv.PartitionStats: &u.partitions, kv.RecordIndex: &u.keys} {
		batch.Partition, batch.Building = partition, !isLive(table.Config, partition)
	}
	if slices.ContainsFunc(change.Added, func(f filegroup.File) bool { return f.Partition == record.AllPartitions }) {
		return nil, &errs.InputError{
			Column: table.Config.Partition[0], Cause: "the metadata table reserves the partition name " + record.AllPartitions, Remedy: "use another value",
		}
	}
	u.files.Records = fileRecords(change.Added, change.Removed)
	if hasStatistics(table) {
		if err := u.measure(ctx); err != nil {
			return nil, err
		}
	}
	if isListed(table.Config, kv.RecordIndex) && change.Instant.Action != timeline.Compaction {
		return u, u.locate(ctx)
	}
	return u, nil
}

// keepsRows reports whether the change is upkeep, after which the table has the rows that it had.
func (u *update) keepsRows() bool {
	return u.Instant.Action == timeline.Compaction || u.Operation == "CLUSTER" || !u.Instant.Action.WritesData()
}

func (u *update) measure(ctx context.Context) error {
	defined, err := statisticsOf(ctx, u.before)
	if err != nil {
		return err
	}
	u.known = defined.Of(u.before.Stored)
	if u.added, err = measure(ctx, u.after, u.Added, defined.Of(u.after.Stored), u.threads); err != nil {
		return err
	}
	u.columns.Records = append(u.added.columnRecords(everyOne), statsDeletions(u.Removed, u.known)...)
	if !u.keepsRows() {
		u.partitions.Records, err = u.added.partitionRecords(false)
	}
	return err
}

func (u *update) locate(ctx context.Context) (err error) {
	const manyKeys = 10_000
	if u.keys.Records, err = keyRecords(ctx, u.after, u.Change, u.threads); err != nil || len(u.keys.Records) < manyKeys {
		return err
	}
	store := kv.Table{Store: u.after.Store, Version: u.after.Config.Version, Threads: u.threads}
	return store.Encode(ctx, u.Instant.Time, &u.keys)
}

// was returns what a column was before the change, if it was indexed.
func (u *update) was(column stats.Column) (stats.Column, bool) {
	at := slices.IndexFunc(u.known, func(c stats.Column) bool { return c.Name == column.Name })
	if at < 0 {
		return stats.Column{}, false
	}
	return u.known[at], true
}

func (u *update) evolves(column stats.Column) bool {
	old, ok := u.was(column)
	return !ok || !old.Type.Equal(column.Type)
}

// backfill gives the table's other files statistics of the columns that the change adds or
// promotes. Hudi would skip a file that lacks some, and a partition whose sum leaves it out.
func (u *update) backfill(ctx context.Context, hold *commit.Hold) error {
	current, err := hold.Slices(ctx)
	if err != nil {
		return err
	}
	older, err := measure(ctx, u.after, filesOf(current), u.added.columns, u.threads)
	if err != nil {
		return err
	}
	u.columns.Records = append(u.columns.Records, tighten(older.columnRecords(func(_ filegroup.File, column stats.Column) bool {
		_, promoted := u.was(column) // version 6 can only merge statistics, which fails between types
		return u.evolves(column) && (!promoted || hold.Config.Version != 6)
	}))...)
	all := survey{columns: older.columns, files: append(older.files, u.added.files...), measured: append(older.measured, u.added.measured...)}
	u.partitions.Records, err = all.partitionRecords(true)
	return err
}

// record writes the update as the delta commit of the change's instant.
func (k *Keeper) record(ctx context.Context, hold *commit.Hold, u *update) error {
	store, err := open(ctx, hold.Snapshot, u.threads)
	if err != nil {
		return err
	}
	if store.Backlog() >= overdue {
		if err := compact(ctx, hold, store); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(u.added.columns, u.evolves) {
		if err := u.backfill(ctx, hold); err != nil {
			return err
		}
	}
	batches := slices.DeleteFunc([]*kv.Batch{&u.files, &u.columns, &u.keys, &u.partitions}, func(b *kv.Batch) bool {
		return !isListed(hold.Config, b.Partition) || len(b.Records) == 0
	})
	if store.Overtaken(u.Instant.Time) {
		if batches, err = u.yield(ctx, hold, store, batches); err != nil {
			return err
		}
	}
	return store.Commit(ctx, hold, u.Instant.Time, batches...)
}

// yield allows for writes that began later and have committed, whose records will be
// laid over these. It returns the batches that are left to commit.
func (u *update) yield(ctx context.Context, hold *commit.Hold, store *kv.Table, batches []*kv.Batch) ([]*kv.Batch, error) {
	if slices.Contains(batches, &u.keys) {
		key, err := store.WouldErase(ctx, u.Instant.Time, &u.keys)
		if err != nil {
			return nil, err
		}
		if key != "" {
			return nil, commit.Lost("others have written and deleted key %q since this write began", key)
		}
	}
	// One of them may have replaced a partition's sum. To widen it does no harm if this write then fails.
	if last := len(batches) - 1; batches[last] == &u.partitions {
		return batches[:last], commitOwn(ctx, hold, store, batches[last])
	}
	return batches, nil
}

// commitOwn writes a delta commit that counts at once, whatever becomes of the data table.
func commitOwn(ctx context.Context, hold *commit.Hold, store *kv.Table, batches ...*kv.Batch) error {
	time, err := store.OwnTime(ctx, hold)
	if err == nil {
		err = store.Commit(ctx, hold, time, batches...)
	}
	if err != nil {
		return err
	}
	return store.Load(ctx)
}
