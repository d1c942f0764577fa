package sliceio

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/schema"
)

// FoldLogs reads logs in order. The fold keeps the named columns of each row
// beside those that merging needs. If only is not nil, it keeps just those keys.
func (t *Table) FoldLogs(ctx context.Context, logs []filegroup.File, names []string, only *keyset.Set) (*Fold, error) {
	if t.unmergeable != nil && len(logs) > 0 {
		return nil, t.unmergeable
	}
	f := &Fold{table: t, columns: t.VersionColumns(slices.Concat(names, t.kindColumns())...), only: only, keys: keyset.New(0)}
	f.blender = t.newBlender(f.columns)
	// The changelog column is in the blocks' schemas, and need not be in the table's.
	read := t.withSources(f.columns)
	wanted := append(read.Names(), operationColumn)
	err := t.eachBlock(ctx, logs, func(block *logfile.Block, log filegroup.File) error {
		if block.Kind == logfile.Delete {
			return f.addDeleteBlock(block)
		}
		absent, err := f.absentFrom(block)
		if err != nil {
			return err
		}
		for batch, err := range block.Rows(wanted) {
			if err == nil {
				err = f.addLogged(batch, read, absent, log.Partition)
			}
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Blends reports whether a row of the slice may hold values of several writes.
func (t *Table) Blends(ctx context.Context, slice filegroup.Slice) (bool, error) {
	if t.Fills() {
		return true, nil
	}
	partial := false
	err := t.eachBlock(ctx, slice.Logs, func(block *logfile.Block, _ filegroup.File) error {
		partial = partial || isPartial(block)
		return nil
	})
	return partial, err
}

func isPartial(block *logfile.Block) bool {
	return strings.EqualFold(block.Header[logfile.IsPartial], "true")
}

// absentFrom returns which of the fold's columns a partial-update block leaves
// alone. For any other block it returns nil.
func (f *Fold) absentFrom(block *logfile.Block) ([]bool, error) {
	if !isPartial(block) {
		return nil, nil
	}
	given, err := block.Schema()
	if err != nil {
		return nil, err
	}
	for _, needed := range f.table.VersionColumns().Fields {
		if given.Index(needed.Name) < 0 && !f.table.derives(needed.Name) {
			return nil, errs.New(errs.ErrUnsupported,
				"offset %d: a partial-update block without column %q is not supported; compact the table with Spark", block.Offset, needed.Name)
		}
	}
	absent := make([]bool, len(f.columns.Fields))
	for i, column := range f.columns.Fields {
		absent[i] = given.Index(column.Name) < 0 && !f.table.derives(column.Name)
	}
	return absent, nil
}

func (f *Fold) addLogged(logged arrow.RecordBatch, read *schema.Schema, absent []bool, partition string) error {
	batch, err := conform.Stored(logged, read)
	if err == nil {
		batch, err = f.table.derive(batch, f.columns, partition)
	}
	if err != nil {
		return err
	}
	return f.addRows(batch, f.table.Kinds(logged), absent, false)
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
