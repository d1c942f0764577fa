package metadata

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/metadata/stats"
)

// survey is the statistics of some files.
type survey struct {
	columns []stats.Column
	files   []filegroup.File
	// measured is by file, then by column.
	measured [][]*record.Stats
}

func measure(ctx context.Context, table *sliceio.Table, files []filegroup.File, columns []stats.Column, threads int) (survey, error) {
	s := survey{columns: columns, files: slices.DeleteFunc(slices.Clone(files), filegroup.File.CapturesChanges)}
	s.measured = make([][]*record.Stats, len(s.files))
	err := parallel.Each(ctx, threads, len(s.files), func(ctx context.Context, i int) (err error) {
		s.measured[i], err = stats.Measure(ctx, table, s.files[i], columns)
		return err
	})
	return s, err
}

// columnRecords returns a record for each file and each column that keep accepts.
func (s survey) columnRecords(keep func(filegroup.File, stats.Column) bool) (records []record.Record) {
	for i, file := range s.files {
		for j, column := range s.columns {
			if keep(file, column) {
				key := record.ColumnStatsKey(column.Name, file.Partition, file.Name())
				records = append(records, record.Record{Key: key, Kind: record.ColumnStats, Stats: s.measured[i][j]})
			}
		}
	}
	return records
}

func everyOne(filegroup.File, stats.Column) bool { return true }

// partitionRecords sums the files up by partition. Tight says that they are all the files there are.
func (s survey) partitionRecords(tight bool) (records []record.Record, _ error) {
	sums := map[string][]*record.Stats{}
	for i, file := range s.files {
		if sums[file.Partition] == nil {
			for _, column := range s.columns {
				sum := column.Empty(record.PartitionName(file.Partition))
				sum.Tight, sums[file.Partition] = tight, append(sums[file.Partition], sum)
				records = append(records, record.Record{Key: record.PartitionStatsKey(column.Name, file.Partition), Kind: record.PartitionStats, Stats: sum})
			}
		}
		for j, sum := range sums[file.Partition] {
			if err := sum.Widen(s.measured[i][j]); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

// statsDeletions removes the statistics of files.
func statsDeletions(files []filegroup.File, columns []stats.Column) (records []record.Record) {
	for _, file := range files {
		for _, column := range columns {
			records = append(records, record.Record{Key: record.ColumnStatsKey(column.Name, file.Partition, file.Name())})
		}
	}
	return records
}

// tighten makes records replace those of their keys.
func tighten(records []record.Record) []record.Record {
	for _, r := range records {
		r.Stats.Tight = true
	}
	return records
}
