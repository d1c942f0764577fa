package sliceio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/schema"
)

// Stretch is consecutive rows of a file, or entries of a delete block, as versions of their keys.
type Stretch struct {
	Keys *array.String
	Rank merge.Ranker
	// Kind is nil if all are rows.
	Kind func(row int) merge.Kind
	// Listed means that they are entries of a delete block.
	Listed bool
}

// LogColumns returns all the columns that decide what a logged row is as a version.
func (t *Table) LogColumns() *schema.Schema { return t.VersionColumns(t.kindColumns()...) }

// LogVersions visits the versions in logs in the order in which they are merged,
// each stretch with the position of its log, and keeps none of them.
//
// It returns the instant that wrote each log. That is empty for one that means
// something else beside other logs, or on another timeline: it has blocks of
// several writes, blocks that do not count, or blocks that cancel or replace others.
func (t *Table) LogVersions(ctx context.Context, logs []filegroup.File, visit func(log int, s Stretch) error) (writers []string, _ error) {
	if t.unmergeable != nil && len(logs) > 0 {
		return nil, t.unmergeable
	}
	writers, plain, at := make([]string, len(logs)), make([]int64, len(logs)), 0
	err := t.eachBlock(ctx, logs, func(block *logfile.Block, log filegroup.File) error {
		if logs[at] != log {
			at = slices.Index(logs, log)
		}
		if block.Offset == 0 {
			writers[at] = block.Header[logfile.InstantTime]
		}
		if block.Offset == plain[at] && block.Header[logfile.InstantTime] == writers[at] && block.Header[logfile.CompactedBlockTimes] == "" {
			plain[at] += block.Size
		} else {
			plain[at] = -1
		}
		return t.blockVersions(block, log.Partition, func(s Stretch) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return visit(at, s)
		})
	})
	for i, log := range logs {
		if plain[i] != log.Size {
			writers[i] = ""
		}
	}
	return writers, err
}

// Counts reports whether a log that LogVersions gave a writer for is part of its slice.
func (t *Table) Counts(log filegroup.File, writer string) bool {
	return t.Config.Version >= 8 && writer == log.Instant || t.visible(writer)
}

func (t *Table) blockVersions(block *logfile.Block, partition string, visit func(Stretch) error) error {
	if block.Kind == logfile.Delete {
		for batch, err := range block.Deletes() {
			if err == nil {
				err = visit(t.listedVersions(batch))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	columns := t.LogColumns()
	if _, err := (&Fold{table: t, columns: columns}).absentFrom(block); err != nil {
		return err
	}
	for logged, err := range block.Rows(append(columns.Names(), operationColumn)) {
		var s Stretch
		if err == nil {
			s, err = t.loggedVersions(logged, columns, partition)
		}
		if err == nil {
			err = visit(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) listedVersions(deletes arrow.RecordBatch) Stretch {
	kind, ordering := merge.Delete, deletes.Columns()[2:]
	rank, comparable := t.Ranks(ordering)
	if !comparable || len(ordering) == 0 || t.Config.DeletesErase {
		kind, rank = merge.Erase, merge.Unranked
	}
	return Stretch{Keys: deletes.Column(0).(*array.String), Rank: rank, Kind: func(int) merge.Kind { return kind }, Listed: true}
}

func (t *Table) loggedVersions(logged arrow.RecordBatch, columns *schema.Schema, partition string) (s Stretch, err error) {
	batch, err := conform.Stored(logged, columns)
	if err == nil {
		batch, err = t.derive(batch, columns, partition)
	}
	if err == nil {
		s.Keys, s.Rank, err = t.Versions(batch)
	}
	s.Kind = t.Kinds(logged)
	return s, err
}
