package metadata

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/metadata/stats"
)

// Bootstrap builds and drops the indexes that the table's settings ask it to.
func Bootstrap(ctx context.Context, env *commit.Env) error {
	table, err := config.Load(ctx, env.Store)
	if err != nil || !table.MetadataAsked {
		return err
	}
	// Dropping needs no leave to write, and may be what makes the table writable.
	lock := env.Locked
	if len(wanted(table, "true")) > 0 {
		lock = env.Begin
	}
	return lock(ctx, func(hold *commit.Hold) error { return (&Keeper{Env: env}).Apply(ctx, hold) })
}

// wanted returns the partitions whose settings have the given value.
func wanted(table *config.Table, value string) (partitions []string) {
	asks := func(key string) bool { return strings.EqualFold(table.Properties[key], value) }
	if asks(config.KeyColumnStatsEnable) {
		partitions = append(partitions, kv.ColumnStats)
		if table.Version != 6 && len(table.Partition) > 0 {
			partitions = append(partitions, kv.PartitionStats)
		}
	}
	if asks(config.KeyRecordIndexEnable) {
		partitions = append(partitions, kv.RecordIndex)
	}
	if asks(config.KeyMetadataEnable) || value == "true" && len(partitions) > 0 {
		partitions = append([]string{kv.Files}, partitions...)
	}
	return partitions
}

// Apply is Bootstrap under the lock. The settings stay until it has succeeded, so
// that the next writer takes it up after a crash.
func (k *Keeper) Apply(ctx context.Context, hold *commit.Hold) error {
	if !hold.Config.MetadataAsked {
		return nil
	}
	done := map[string]string{}
	for _, key := range config.MetadataSettings {
		done[key] = ""
	}
	if refusal := hold.Config.CheckMetadataAsked(); refusal != nil {
		return cmp.Or(hold.SetProperties(ctx, done), refusal)
	}
	if unwanted := wanted(hold.Config, "false"); len(unwanted) > 0 {
		if err := drop(ctx, hold, unwanted...); err != nil {
			return err
		}
	}
	for _, partition := range wanted(hold.Config, "true") {
		if !isLive(hold.Config, partition) {
			if err := k.build(ctx, hold, partition); err != nil {
				return explain(hold.Config, err)
			}
		}
	}
	return hold.SetProperties(ctx, done)
}

func (k *Keeper) build(ctx context.Context, hold *commit.Hold, partition string) error {
	if isListed(hold.Config, partition) || partition == kv.Files { // whatever there is, is half made
		if err := drop(ctx, hold, partition); err != nil {
			return err
		}
	}
	b := builder{hold: hold, partition: partition, threads: k.Env.Threads}
	if err := b.openStore(ctx); err != nil {
		return err
	}
	fill := b.fillStatistics
	switch partition {
	case kv.Files:
		fill = b.fillFiles
	case kv.RecordIndex:
		fill = b.fillKeys
	}
	if err := fill(ctx); err != nil {
		return err
	}
	live := slices.Sorted(slices.Values(append([]string{partition}, hold.Config.MetadataLive...)))
	changes := map[string]string{config.KeyMetadataLive: strings.Join(live, ",")}
	if b.defined != nil && hold.Config.Version != 6 {
		if err := define(ctx, hold.Store, *b.defined); err != nil {
			return err
		}
		changes[config.KeyIndexDefinitions] = definitionsPath
	}
	return hold.SetProperties(ctx, changes)
}

// builder makes one partition from the table's files.
type builder struct {
	hold      *commit.Hold
	partition string
	threads   int
	store     *kv.Table
	// defined is set for an index that has a definition.
	defined *definition
}

func (b *builder) openStore(ctx context.Context) (err error) {
	table := b.hold.Snapshot
	if b.partition == kv.Files {
		b.store = &kv.Table{Store: table.Store, Version: table.Config.Version, Data: table.Timeline, Threads: b.threads}
		return b.store.Create(ctx, b.hold, table.Config.MetadataProperties())
	}
	if b.store, err = open(ctx, table, b.threads); err != nil || b.store.LastCompaction() == "" || b.store.Blocker() != "" {
		return err
	}
	// Hudi takes an archived base file as committed only while no earlier instant is active, and one is about to be.
	return b.store.Compact(ctx, b.hold, table.Config.MetadataPartitions, true)
}

func (b *builder) write(ctx context.Context, groups int, records []record.Record) error {
	slices.SortFunc(records, record.Compare)
	return b.store.Build(ctx, b.hold, b.partition, groups, func(group int) ([]record.Record, error) {
		return slices.DeleteFunc(slices.Clone(records), func(r record.Record) bool { return record.Group(r.Key, groups) != group }), nil
	})
}

func (b *builder) fillFiles(ctx context.Context) error {
	if _, err := b.hold.Slices(ctx); err != nil { // a list must not hide that a file is missing
		return err
	}
	files, err := committedFiles(ctx, b.hold.Snapshot)
	if err != nil {
		return err
	}
	return b.write(ctx, 1, fileRecords(files, nil))
}

func (b *builder) fillStatistics(ctx context.Context) error {
	table := b.hold.Snapshot
	defined, err := statisticsOf(ctx, table)
	if err != nil {
		return err
	}
	if b.partition == kv.ColumnStats {
		defined = b.defineColumns(defined.Columns)
	}
	files, err := b.filesToMeasure(ctx)
	if err != nil {
		return err
	}
	measured, err := measure(ctx, table.Table, files, defined.Of(table.Stored), b.threads)
	if err != nil {
		return err
	}
	if b.partition == kv.ColumnStats {
		return b.write(ctx, 2, measured.columnRecords(everyOne))
	}
	sums, err := measured.partitionRecords(true)
	if err != nil {
		return err
	}
	return b.write(ctx, 1, sums)
}

// defineColumns keeps the columns of an earlier definition, and adds those that Hudi would choose.
func (b *builder) defineColumns(earlier []string) stats.Definition {
	version := b.hold.Config.Version
	defined := stats.Definition{Columns: earlier, All: version == 6, Typed: version > 8}
	b.defined = &definition{Name: kv.ColumnStats, Type: kv.ColumnStats, Function: kv.ColumnStats, Options: map[string]string{}}
	if defined.Typed { // Hudi 1.0 knows no versions
		b.defined.Version = "V2"
	}
	for _, column := range defined.Of(b.hold.Stored) {
		if column.Filterable() {
			b.defined.Columns = append(b.defined.Columns, column.Name)
		}
	}
	return defined
}

// filesToMeasure includes superseded files for column statistics, since a rollback may bring them back.
func (b *builder) filesToMeasure(ctx context.Context) ([]filegroup.File, error) {
	if b.partition == kv.ColumnStats {
		return committedFiles(ctx, b.hold.Snapshot)
	}
	current, err := b.hold.Slices(ctx)
	return filesOf(current), err
}

func (b *builder) fillKeys(ctx context.Context) error {
	c, err := newCensus(ctx, b.hold.Snapshot, b.threads)
	if err != nil {
		return err
	}
	// The number of groups is for ever, so leave room to grow.
	const leastGroups, mostGroups = 10, 10_000
	c.groups = int(min(mostGroups, max(leastGroups, 2*c.rows/keysAtOnce)))
	b.defined = &definition{Name: kv.RecordIndex, Type: kv.RecordIndex, Columns: []string{}, Options: map[string]string{"isPartitioned": "false"}}
	if b.hold.Config.Version > 8 {
		b.defined.Version = "V1"
	}
	return b.store.Build(ctx, b.hold, b.partition, c.groups, func(group int) ([]record.Record, error) {
		records, err := c.recordsOf(ctx, group)
		return slices.CompactFunc(records, sameKey), err
	})
}
