package metadata

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// findings are faults of the metadata table, a few from each partition.
type findings struct {
	table    *snapshot.Snapshot
	problems []string
	counts   map[string]int
}

const findingsShown = 10

func (f *findings) add(partition, format string, args ...any) {
	if f.counts[partition]++; f.counts[partition] <= findingsShown {
		f.problems = append(f.problems, fmt.Sprintf("index %s %s; drop it with: %s", partition, fmt.Sprintf(format, args...), dropCommand(f.table.Config, partition)))
	}
}

// Verify holds the metadata table against the table's files and rows, and returns
// each way in which a reader that trusts it would go wrong. If other writers have
// made that impossible to tell, the error is ErrOvertaken.
func Verify(ctx context.Context, table *snapshot.Snapshot) ([]string, error) {
	if !exists(table.Config) {
		return nil, nil
	}
	f := &findings{table: table, counts: map[string]int{}}
	err := explain(table.Config, f.verify(ctx))
	if errors.Is(err, errs.ErrCorrupt) {
		f.problems, err = append(f.problems, err.Error()), nil
	}
	if err != nil || len(f.problems) == 0 {
		return nil, err
	}
	for _, partition := range kv.Partitions {
		if more := f.counts[partition] - findingsShown; more > 0 {
			f.problems = append(f.problems, fmt.Sprintf("index %s has %d more faults", partition, more))
		}
	}
	later, err := table.Timeline.Reload(ctx)
	if err == nil && !slices.Equal(completed(later), completed(table.Timeline)) && !isUndoing(table.Timeline) {
		return nil, errs.New(errs.ErrOvertaken, "the table changed while its metadata table was verified; try again")
	}
	return f.problems, err
}

func completed(line *timeline.Timeline) []timeline.Instant {
	return slices.DeleteFunc(line.Instants(), func(i timeline.Instant) bool { return i.State != timeline.Completed })
}

// isUndoing reports whether readers may have ceased to see commits that the metadata table still has.
func isUndoing(line *timeline.Timeline) bool {
	return slices.ContainsFunc(line.Pending(), func(i timeline.Instant) bool { return i.Action == timeline.Rollback || i.Action == timeline.Restore })
}

func (f *findings) verify(ctx context.Context) error {
	store, err := open(ctx, f.table, runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	store.Unlocked = true
	if err := f.verifyFiles(ctx, store); err != nil || isUndoing(f.table.Timeline) {
		return err
	}
	if hasStatistics(f.table) {
		if err := f.verifyStatistics(ctx, store); err != nil {
			return err
		}
	}
	// Keys hash otherwise in a partitioned record index, which Check refuses.
	defined, err := loadDefinitions(ctx, f.table.Store)
	if err != nil || !isLive(f.table.Config, kv.RecordIndex) || defined[kv.RecordIndex].isPartitioned() {
		return err
	}
	corrections, err := keyCorrections(ctx, f.table, store)
	for _, r := range corrections {
		if r.Kind == record.Deleted {
			f.add(kv.RecordIndex, "has key %q, which the table lacks", r.Key)
		} else {
			f.add(kv.RecordIndex, "does not lead key %q to file group %s", r.Key, r.Location.FileID)
		}
	}
	return err
}

func (f *findings) verifyFiles(ctx context.Context, store *kv.Table) error {
	listed, err := readListing(ctx, store)
	if err != nil {
		return err
	}
	current, err := f.table.Slices(ctx)
	if err != nil {
		return err
	}
	listedSizes := sizes(listed.files)
	for _, file := range filesOf(current) {
		size, ok := listedSizes[file.Path()]
		switch needed := neededSize(file); {
		case needed == 0:
		case !ok || !listed.partitions[file.Partition]:
			f.add(kv.Files, "lacks %s", file.Path())
		case size < needed || size > file.Size:
			f.add(kv.Files, "gives %s %d bytes, and it has %d", file.Path(), size, file.Size)
		}
	}
	stored, err := f.table.Files(ctx)
	cleaning := slices.ContainsFunc(f.table.Timeline.Pending(), func(i timeline.Instant) bool { return i.Action == timeline.Clean })
	if err != nil || cleaning || isUndoing(f.table.Timeline) {
		return err
	}
	actualSizes := sizes(stored)
	for _, file := range listed.files {
		if _, there := actualSizes[file.Path()]; !there && f.table.Timeline.Committed(file.WrittenBy()) {
			f.add(kv.Files, "has %s, which is gone", file.Path())
		}
	}
	return nil
}

// neededSize is 0 for a version 6 log that may be a failed write's.
func neededSize(file filegroup.File) int64 {
	if file.IsLog() {
		return file.CommittedSize
	}
	return file.Size
}

func (f *findings) verifyStatistics(ctx context.Context, store *kv.Table) error {
	a, err := newAudit(ctx, f.table, store)
	if err != nil {
		return err
	}
	for i, file := range a.files {
		for j, column := range a.columns {
			measured := a.measured[i][j]
			check := func(partition string, all map[string]*record.Stats, key string) {
				switch stored := all[key]; {
				case all == nil || neededSize(file) == 0 || measured.Min.Wrapper == record.Null:
				case stored == nil && column.Listed:
					f.add(partition, "lacks column %s of %s", column.Name, file.Path())
				case stored != nil && (column.Listed || f.table.Config.Version == 6) && !column.Covers(stored, measured):
					f.add(partition, "leaves out values of column %s in %s", column.Name, file.Path())
				}
			}
			check(kv.ColumnStats, a.storedColumns, record.ColumnStatsKey(column.Name, file.Partition, file.Name()))
			check(kv.PartitionStats, a.storedPartitions, record.PartitionStatsKey(column.Name, file.Partition))
		}
	}
	return nil
}
