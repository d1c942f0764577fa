package metadata

import (
	"context"
	"maps"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// fileRecords returns the records that add some files to the lists and take others off, sorted.
func fileRecords(added, removed []filegroup.File) []record.Record {
	lists := map[string][]record.Entry{}
	for _, file := range added {
		name := record.PartitionName(file.Partition)
		lists[name] = append(lists[name], record.Entry{Name: file.Name(), Size: file.Size})
	}
	partitions := record.Record{Key: record.AllPartitions, Kind: record.PartitionList}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		partitions.Entries = append(partitions.Entries, record.Entry{Name: name})
	}
	for _, file := range removed {
		name := record.PartitionName(file.Partition)
		lists[name] = append(lists[name], record.Entry{Name: file.Name(), Deleted: true})
	}
	records := []record.Record{partitions}
	for name, entries := range lists {
		slices.SortFunc(entries, record.CompareEntries)
		records = append(records, record.Record{Key: name, Kind: record.FileList, Entries: slices.Compact(entries)})
	}
	slices.SortFunc(records, record.Compare)
	return records
}

// listing is what the partition of files holds.
type listing struct {
	files []filegroup.File
	// partitions are those that Hudi looks in.
	partitions map[string]bool
}

func readListing(ctx context.Context, store *kv.Table) (listing, error) {
	l := listing{partitions: map[string]bool{}}
	err := store.Scan(ctx, kv.Files, kv.Everything, func(r record.Record) error {
		for _, entry := range r.Entries {
			if r.Kind == record.PartitionList {
				l.partitions[record.PartitionPath(entry.Name)] = true
			} else if file, ok := filegroup.ParseFile(record.PartitionPath(r.Key), entry.Name); ok {
				file.Size = entry.Size
				l.files = append(l.files, file)
			}
		}
		return nil
	})
	return l, err
}

// sizes returns the size of each file by its path.
func sizes(files []filegroup.File) map[string]int64 {
	byPath := make(map[string]int64, len(files))
	for _, file := range files {
		byPath[file.Path()] = file.Size
	}
	return byPath
}

// committedFiles returns the files in storage that belong in the lists.
func committedFiles(ctx context.Context, table *snapshot.Snapshot) ([]filegroup.File, error) {
	files, err := table.Files(ctx)
	return slices.DeleteFunc(files, func(file filegroup.File) bool {
		// Another engine's version 6 log may be named for a compaction that has yet to run.
		writer, _ := table.Timeline.Find(file.WrittenBy())
		awaits := file.IsLog() && writer.Action == timeline.Compaction
		return file.Size == 0 || !awaits && !table.Timeline.Committed(file.WrittenBy())
	}), err
}

func filesOf(current []filegroup.Slice) (files []filegroup.File) {
	for _, slice := range current {
		files = append(files, slice.Files()...)
	}
	return files
}
