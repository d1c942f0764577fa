package sliceio

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/schema"
)

// FoldLogs reads logs in order. The fold keeps the named columns of each row
// beside those that merging needs. If only is not nil, it keeps just those keys.
func (t *Table) FoldLogs(ctx context.Context, logs []filegroup.File, names []string, only *keyset.Set) (*Fold, error) {
	return t.foldAll(ctx, logs, Changes{}, t.foldColumns(names), only, math.MaxInt64)
}

func (t *Table) foldColumns(names []string) *schema.Schema {
	return t.VersionColumns(slices.Concat(names, t.kindColumns())...)
}

// overflow ends a fold that would hold about weight bytes, which is too many.
type overflow struct{ weight int64 }

func (o *overflow) Error() string { return fmt.Sprintf("merging would take %d bytes", o.weight) }

// foldAll fails with an overflow as soon as the fold seems bound to exceed limit.
func (t *Table) foldAll(ctx context.Context, logs []filegroup.File, imposed Changes, folded *schema.Schema, only *keyset.Set, limit int64) (*Fold, error) {
	f, total, begun := t.newFold(folded, 0), Bytes(filegroup.Slice{Logs: logs}), int64(1)
	var arena *columns.Arena
	if only != nil {
		arena = new(columns.Arena) // the rows that are kept are copied
	}
	err := t.eachOrigin(ctx, logs, imposed, func(from origin) error {
		if from.block != nil {
			begun += from.block.Size
		}
		return t.readOrigin(ctx, from, folded, arena.Bytes, func(c change) (err error) {
			if only != nil {
				c, err = t.narrowed(c, only)
				arena.Release()
			}
			if err == nil {
				err = f.add(c)
			}
			weight := f.weight()
			if foreseen := int64(float64(weight) * max(1, float64(total)/float64(begun))); err == nil && foreseen > limit && weight > limit/8 {
				return &overflow{foreseen}
			}
			return err
		})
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

// absentFrom returns which of the columns a partial-update block leaves
// alone. For any other block it returns nil.
func (t *Table) absentFrom(block *logfile.Block, want *schema.Schema) ([]bool, error) {
	if !isPartial(block) {
		return nil, nil
	}
	given, err := block.Schema()
	if err != nil {
		return nil, err
	}
	for _, needed := range t.VersionColumns().Fields {
		if given.Index(needed.Name) < 0 && !t.derives(needed.Name) {
			return nil, errs.New(errs.ErrUnsupported,
				"offset %d: a partial-update block without column %q is not supported; compact the table with Spark", block.Offset, needed.Name)
		}
	}
	absent := make([]bool, len(want.Fields))
	for i, column := range want.Fields {
		absent[i] = given.Index(column.Name) < 0 && !t.derives(column.Name)
	}
	return absent, nil
}

func (t *Table) readLogged(ctx context.Context, from origin, want *schema.Schema, allocate func(int) []byte, visit func(change) error) error {
	absent, err := t.absentFrom(from.block, want)
	if err != nil {
		return err
	}
	read := t.withSources(want)
	// The changelog column is in the blocks' schemas, and need not be in the table's.
	for logged, err := range from.block.RowsInto(append(read.Names(), operationColumn), allocate) {
		var rows arrow.RecordBatch
		if err == nil {
			rows, err = conform.Stored(logged, read)
		}
		if err == nil {
			rows, err = t.derive(rows, want, from.log.Partition)
		}
		if err == nil {
			err = visit(change{rows: rows, kinds: t.kindsOf(logged), absent: absent})
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func readDeletes(ctx context.Context, block *logfile.Block, visit func(change) error) error {
	for batch, err := range block.Deletes() {
		if err == nil {
			const partitionPath = 1
			err = visit(change{rows: columns.Batch(slices.Delete(slices.Clone(batch.Columns()), partitionPath, partitionPath+1)...), listed: true})
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// reopen visits an origin again, after the log that it was found in has been closed.
func (t *Table) reopen(ctx context.Context, from origin, visit func(origin) error) error {
	if from.block == nil {
		return visit(from)
	}
	source := logSource{file: from.log, store: t.Store}
	if err := source.open(ctx); err != nil {
		return source.fail(err)
	}
	defer source.close()
	offset, size := from.block.Offset, from.block.Size
	for block, err := range logfile.Blocks(io.NewSectionReader(&source, offset, size), size) {
		if err == nil {
			block.Offset = offset
			err = visit(origin{log: from.log, block: block})
		}
		if err != nil {
			return source.fail(err)
		}
	}
	return nil
}
