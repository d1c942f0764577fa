package sliceio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/layout"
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
		return t.readOrigin(ctx, origin{log: log, block: block}, t.LogColumns(), nil, func(c change) error {
			s, err := t.stretchOf(c)
			if err != nil {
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

// Counts reports whether a log that LogVersions gave a writer for is still that writer's, and part
// of its slice. Before version 8 another engine may use the name again after a rollback.
func (t *Table) Counts(ctx context.Context, log filegroup.File, writer string) bool {
	if writer == log.Instant && t.Config.Version >= 8 {
		return true
	}
	return t.Sees(writer) && (writer == layout.InstantOfToken(log.Token) || writer == t.firstWriter(ctx, log))
}

// firstWriter is empty for a log that cannot be read. Whoever reads it in earnest will say why.
func (t *Table) firstWriter(ctx context.Context, log filegroup.File) string {
	source := logSource{file: log, store: t.Store}
	if source.open(ctx) != nil {
		return ""
	}
	defer source.close()
	for block, err := range logfile.Blocks(&source, source.reader.Size()) {
		if err != nil {
			break
		}
		return block.Header[logfile.InstantTime]
	}
	return ""
}

func (t *Table) stretchOf(c change) (s Stretch, err error) {
	if !c.listed {
		if c.kinds != nil {
			s.Kind = func(row int) merge.Kind { return c.kinds[row] }
		}
		s.Keys, s.Rank, err = t.Versions(c.rows)
		return s, err
	}
	kind, rank := t.listedAs(c.rows.Columns()[1:])
	return Stretch{Keys: c.rows.Column(0).(*array.String), Rank: rank, Kind: func(int) merge.Kind { return kind }, Listed: true}, nil
}
