package metadata

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/timeline"
)

// rewrite is a file group before a change and after it. Either may have no files.
type rewrite struct {
	before, after filegroup.Slice
	// logged holds the new logs, if those are all that changed.
	logged []filegroup.File
}

func rewritesOf(change commit.Change) []*rewrite {
	var rewrites []*rewrite
	byID := map[filegroup.ID]*rewrite{}
	of := func(id filegroup.ID) *rewrite {
		if byID[id] == nil {
			byID[id] = &rewrite{before: filegroup.Slice{ID: id}, after: filegroup.Slice{ID: id}}
			rewrites = append(rewrites, byID[id])
		}
		return byID[id]
	}
	for _, id := range change.Replaced {
		of(id)
	}
	for _, file := range slices.SortedFunc(slices.Values(change.Added), filegroup.File.Compare) {
		switch id := (filegroup.ID{Partition: file.Partition, FileID: file.FileID}); {
		case file.CapturesChanges():
		case file.IsLog():
			of(id).after.Logs = append(of(id).after.Logs, file)
		default:
			of(id).after.Base = &file
		}
	}
	for _, slice := range change.Before {
		r := byID[slice.ID]
		if r == nil {
			continue
		}
		if r.before = slice; r.after.Base == nil && len(r.after.Logs) > 0 {
			r.logged = r.after.Logs
			r.after.Base, r.after.Logs = slice.Base, slices.Concat(slice.Logs, r.logged)
		}
	}
	return rewrites
}

// keyRecords returns what a change does to the record index. The table sees the change's blocks.
func keyRecords(ctx context.Context, table *sliceio.Table, change commit.Change, threads int) ([]record.Record, error) {
	rewrites := rewritesOf(change)
	came, gone := make([][]string, len(rewrites)), make([][]string, len(rewrites))
	err := parallel.Each(ctx, threads, len(rewrites), func(ctx context.Context, i int) (err error) {
		came[i], gone[i], err = rewrites[i].movedKeys(ctx, table)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A key that leaves one group for another is put, and not deleted.
	var records []record.Record
	settled := keyset.New(0)
	add := func(keys []string, r record.Record) {
		for _, r.Key = range keys {
			if _, first := settled.Add(r.Key); first {
				records = append(records, r)
			}
		}
	}
	for i, keys := range came {
		add(keys, record.Record{Kind: record.KeyLocation, Location: locationOf(table, rewrites[i].after.ID, change.Instant.Time)})
	}
	for _, keys := range gone {
		add(keys, record.Record{})
	}
	return records, nil
}

func locationOf(table *sliceio.Table, id filegroup.ID, instant string) *record.Location {
	location := &record.Location{Partition: id.Partition, FileID: id.FileID}
	if at, err := timeline.ParseTime(instant, table.Config.Zone); err == nil {
		location.Millis = at.UnixMilli()
	}
	return location
}

// movedKeys merges the group as a reader would, since a logged row or delete may lose to what is there.
func (r *rewrite) movedKeys(ctx context.Context, table *sliceio.Table) (came, gone []string, err error) {
	var only *keyset.Set
	if r.logged != nil {
		if only, err = loggedKeys(ctx, table, r.logged); err != nil {
			return nil, nil, err
		}
	}
	before := keyset.New(0)
	err = eachKey(ctx, table, []filegroup.Slice{r.before}, only, 1, func(_ int, key string) { before.Add(strings.Clone(key)) })
	if err != nil {
		return nil, nil, err
	}
	stays := make([]bool, before.Len())
	err = eachKey(ctx, table, []filegroup.Slice{r.after}, only, 1, func(_ int, key string) {
		if id := before.Find(key); id >= 0 {
			stays[id] = true
		} else {
			came = append(came, strings.Clone(key))
		}
	})
	for id, key := range before.Keys() {
		if !stays[id] {
			gone = append(gone, key)
		}
	}
	return came, gone, err
}

// loggedKeys returns the keys of the logs' rows and deletes.
func loggedKeys(ctx context.Context, table *sliceio.Table, logs []filegroup.File) (*keyset.Set, error) {
	fold, err := table.FoldLogs(ctx, logs, nil, nil)
	if err != nil {
		return nil, err
	}
	keys := keyset.New(fold.Len())
	for i := range fold.Len() {
		key, _ := fold.At(i)
		keys.Add(key)
	}
	return keys, nil
}

// eachKey visits the keys of the slices' rows, or just those among only. A key is valid during its visit.
func eachKey(ctx context.Context, table *sliceio.Table, in []filegroup.Slice, only *keyset.Set, threads int, visit func(slice int, key string)) error {
	if len(in) == 1 && len(in[0].Files()) == 0 {
		return nil
	}
	type keys struct {
		slice int
		*array.String
	}
	query := sliceio.Query{Columns: []string{schema.RecordKey}, Keys: only}
	for found, err := range sliceio.Read(ctx, table, in, query, threads, func(slice int, batch arrow.RecordBatch) (keys, error) {
		return keys{slice, batch.Column(0).(*array.String)}, nil
	}) {
		if err != nil {
			return err
		}
		for row := range found.Len() {
			visit(found.slice, found.Value(row))
		}
	}
	return nil
}
