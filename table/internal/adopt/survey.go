package adopt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// findings are what a table's files show of its writers.
type findings struct {
	table   *snapshot.Snapshot
	threads int
	slices  []filegroup.Slice
	samples []sample
	// bucketed means that every file id starts with a bucket's number.
	bucketed bool
	// flinkState means that a Flink job keeps the index in its own state.
	flinkState bool
}

// sample is some rows of one group, with their record key first.
type sample struct {
	group filegroup.ID
	rows  arrow.RecordBatch
}

func (s sample) keys() *array.String { return s.rows.Column(0).(*array.String) }

const (
	sampledGroups = 32
	sampledRows   = 1000
)

func survey(ctx context.Context, table *snapshot.Snapshot, threads int) (f *findings, err error) {
	f = &findings{table: table, threads: threads}
	if f.slices, err = table.Slices(ctx); err != nil {
		return nil, err
	}
	if hashing, err := table.Store.List(ctx, layout.Meta+"/.bucket_index"); err != nil {
		return nil, err
	} else if len(hashing) > 0 {
		return nil, contradiction("a bucket index with consistent hashing, or with a count for each partition, is not supported")
	}
	// A random id starts with eight digits once in 43 times, but hardly ever with so small a number.
	f.bucketed = len(f.slices) > 0 && !slices.ContainsFunc(f.slices, func(s filegroup.Slice) bool {
		bucket, ok := keygen.BucketOf(s.FileID)
		return !ok || bucket >= 100_000
	})
	aux, err := table.Store.List(ctx, layout.Meta+"/.aux")
	if err != nil {
		return nil, err
	}
	f.flinkState = !f.bucketed && slices.ContainsFunc(aux, func(entry storage.Entry) bool {
		return strings.HasPrefix(entry.Name, "ckp_meta") || strings.HasPrefix(entry.Name, "view_storage_conf")
	})
	return f, f.sample(ctx)
}

func (f *findings) sample(ctx context.Context) error {
	query := sliceio.Query{Columns: f.table.Stored.Select(slices.Concat([]string{schema.RecordKey}, f.table.Config.Key, f.table.Config.Partition)...).Names()}
	for i := 0; i < len(f.slices); i += 1 + len(f.slices)/sampledGroups {
		if err := f.table.CheckNoChangelog(ctx, f.slices[i]); err != nil {
			return f.table.Explain(ctx, err)
		}
		for rows, err := range sliceio.Read(ctx, f.table.Table, f.slices[i:i+1], query, f.threads, sliceio.Unchanged) {
			if err != nil {
				return f.table.Explain(ctx, err)
			}
			f.samples = append(f.samples, sample{f.slices[i].ID, rows.NewSlice(0, min(sampledRows, rows.NumRows()))})
			break
		}
	}
	return nil
}

// checkSpelling makes sure that Parka would give stored rows the keys and the
// partitions that they have. Writers' options that the table does not record can change both.
func (f *findings) checkSpelling() error {
	if len(f.samples) == 0 {
		return nil
	}
	first := f.samples[0]
	properties, err := keygen.Settle(f.table.Config, first.rows, first.keys().Value(0), first.group.Partition)
	if err != nil && f.table.Config.MayFormatTimes() {
		return nil // its options can be stored only once it is adopted, and until then every write refuses
	}
	properties = cmp.Or(properties, f.table.Config)
	for _, s := range f.samples {
		rows := int(s.rows.NumRows())
		keys, err := keygen.Keys(properties, columns.AllNamed(s.rows, properties.Key))
		if err != nil {
			return contradiction("the keys in file group %s cannot be made from their columns: %v", s.group.FileID, err)
		}
		paths, ofRow, err := keygen.Partitions(properties, columns.AllNamed(s.rows, properties.Partition), rows)
		if err != nil {
			return contradiction("the partition %q cannot be made from its rows: %v", s.group.Partition, err)
		}
		for row := range rows {
			if stored := s.keys().Value(row); keys.Value(row) != stored {
				return contradiction("its writers spell the key %q as %q, which is not supported", keys.Value(row), stored)
			}
			// The record index leaves a row in its folder when its partition value changes.
			if paths[ofRow[row]] != s.group.Partition && !hasRecordIndex(properties) {
				return contradiction("its writers spell the partition %q as %q, which is not supported", paths[ofRow[row]], s.group.Partition)
			}
		}
	}
	return nil
}
