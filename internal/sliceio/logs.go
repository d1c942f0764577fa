package sliceio

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
)

// FoldLogs reads logs in order. The fold keeps the named columns of each row
// beside those that merging needs. If only is not nil, it keeps just those keys.
func (t *Table) FoldLogs(ctx context.Context, logs []filegroup.File, names []string, only *keyset.Set) (*Fold, error) {
	f := &Fold{table: t, columns: t.VersionColumns(append(names[:len(names):len(names)], config.DeletedColumn)...), only: only, keys: keyset.New(0)}
	for _, log := range logs {
		if err := f.addLog(ctx, log); err != nil {
			return nil, fmt.Errorf("log %s: %w", t.Store.Location(log.Path()), err)
		}
	}
	return f, nil
}

func (f *Fold) addLog(ctx context.Context, log filegroup.File) error {
	source, err := f.table.Store.Open(ctx, log.Path())
	if err != nil {
		return err
	}
	defer source.Close()
	for block, err := range logfile.Blocks(source, source.Size()) {
		if err != nil {
			return err
		}
		if feature := unsupportedIn(block, log); feature != "" {
			return errs.New(errs.ErrUnsupported, "offset %d: %s is not supported; compact the table with Spark first", block.Offset, feature)
		}
		if block.Kind == logfile.Delete {
			err = f.addDeleteBlock(block)
		} else {
			err = f.addDataBlock(ctx, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unsupportedIn(block *logfile.Block, log filegroup.File) string {
	switch {
	case block.Kind != logfile.AvroData && block.Kind != logfile.ParquetData && block.Kind != logfile.Delete:
		return "a block of type " + block.Kind.String()
	case strings.EqualFold(block.Header[logfile.IsPartial], "true"):
		return "a partial-update block"
	case block.Header[logfile.CompactedBlockTimes] != "":
		return "log compaction"
	case block.Header[logfile.InstantTime] != log.Instant:
		return "a log that several writes appended to"
	case strings.Contains(block.Header[logfile.SchemaText], `"name":"_hoodie_operation"`):
		return "the changelog column _hoodie_operation"
	default:
		return ""
	}
}

func (f *Fold) addDataBlock(ctx context.Context, block *logfile.Block) error {
	for batch, err := range block.Rows(f.columns.Names()) {
		if err == nil {
			batch, err = conform.Stored(batch, f.columns)
		}
		if err == nil {
			err = f.addRows(batch, false)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Fold) addDeleteBlock(block *logfile.Block) error {
	for batch, err := range block.Deletes() {
		if err != nil {
			return err
		}
		f.addDeletes(Deletes{Keys: batch.Column(0).(*array.String), Ordering: batch.Columns()[2:]}, false)
	}
	return nil
}
