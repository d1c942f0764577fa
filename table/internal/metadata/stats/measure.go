package stats

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// tally is a column's statistics in the making.
type tally struct {
	Column
	*record.Stats
}

// Measure returns a file's statistics for each of the columns, in the types that they have today.
func Measure(ctx context.Context, table *sliceio.Table, file filegroup.File, indexed []Column) ([]*record.Stats, error) {
	measured, tallies := make([]*record.Stats, len(indexed)), make([]tally, len(indexed))
	for i, c := range indexed {
		measured[i] = c.Empty(file.Name())
		tallies[i] = tally{c, measured[i]}
	}
	if !file.IsLog() {
		return measured, measureBase(ctx, table, file, tallies)
	}
	return measured, eachBlock(ctx, table, file, func(block *logfile.Block) error {
		if block.Kind != logfile.AvroData && block.Kind != logfile.ParquetData {
			return nil
		}
		return measureBlock(block, tallies)
	})
}

// eachBlock visits the blocks of a data log.
func eachBlock(ctx context.Context, table *sliceio.Table, log filegroup.File, visit func(*logfile.Block) error) error {
	reader, err := table.Store.Open(ctx, log.Path())
	if err != nil {
		return err
	}
	defer reader.Close()
	for block, err := range sliceio.WholeBlocks(reader, reader.Size(), log, table.Config.Version, table.Sees) {
		if err == nil {
			err = errors.Join(ctx.Err(), visit(block))
		}
		if err != nil {
			return fmt.Errorf("log %s: %w", table.Store.Location(log.Path()), err)
		}
	}
	return nil
}

func measureBase(ctx context.Context, table *sliceio.Table, file filegroup.File, tallies []tally) error {
	base, err := basefile.Open(ctx, table.Store, file)
	if err != nil {
		return err
	}
	defer base.Close()
	for part := range base.Parts() {
		var unsettled []tally
		for _, t := range tallies {
			if known := t.fromFooter(base, part); known == nil {
				unsettled = append(unsettled, t)
			} else if err := t.Widen(known); err != nil {
				return err
			}
		}
		if len(unsettled) > 0 {
			if err := addBatches(base.Read(ctx, part, topFields(unsettled)), unsettled, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// fromFooter returns nil unless the footer has a count of nulls, and bounds that take in every other value.
func (c Column) fromFooter(base *basefile.Reader, part int) *record.Stats {
	if len(c.steps) > 0 {
		return nil
	}
	footer, s := base.Stats(part, c.top), c.Empty("")
	if footer.MinMax != nil {
		s = c.summarize(footer.MinMax)
	}
	if footer.Rows == 0 || footer.Nulls < 0 || (footer.MinMax == nil) != (footer.Nulls == footer.Rows) || math.IsNaN(s.Max.Real) {
		return nil
	}
	s.Values, s.Nulls = footer.Rows, footer.Nulls
	return s
}

func measureBlock(block *logfile.Block, tallies []tally) error {
	written, err := block.Schema()
	if err != nil {
		return err
	}
	// A partial update lacks columns that may not be null.
	want := topFields(tallies)
	for i, f := range want.Fields {
		want.Fields[i].Nullable = f.Nullable || written.Index(f.Name) < 0
	}
	return addBatches(block.Rows(append([]string{}, want.Names()...)), tallies, want)
}

func topFields(tallies []tally) *schema.Schema {
	fields := new(schema.Schema)
	for _, t := range tallies {
		if !slices.Contains(fields.Names(), t.top.Name) {
			fields.Fields = append(fields.Fields, t.top)
		}
	}
	return fields
}

// addBatches conforms the batches to want, unless that is nil.
func addBatches(batches iter.Seq2[arrow.RecordBatch, error], tallies []tally, want *schema.Schema) error {
	for batch, err := range batches {
		if err == nil && want != nil {
			batch, err = conform.Stored(batch, want)
		}
		for i := 0; err == nil && i < len(tallies); i++ {
			err = tallies[i].Widen(tallies[i].summarize(columns.Named(batch, tallies[i].top.Name)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
