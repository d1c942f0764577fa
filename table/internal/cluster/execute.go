package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// task makes one file of a bin.
type task struct {
	bin    bin
	rows   int64
	output commit.Output
}

// execute returns the number of files that it wrote.
func execute(ctx context.Context, tx *commit.Tx, p plan, threads int) (int, error) {
	by, err := sortFields(tx.Table, p.sortBy)
	if err != nil {
		return 0, err
	}
	tasks, err := tasksOf(ctx, tx, p.bins, threads)
	if err != nil {
		return 0, err
	}
	outputs := make([]commit.Output, len(tasks))
	for i, t := range tasks {
		outputs[i] = t.output
	}
	if err := tx.Announce(ctx, outputs); err != nil {
		return 0, err
	}
	result := commit.Result{Operation: "CLUSTER", Stats: make([]timeline.WriteStat, len(tasks))}
	if len(by) > 0 {
		result.Extra = map[string]string{sortedByKey: strings.Join(p.sortBy, ",")}
	}
	c := copier{tx: tx, by: by, meter: tx.Meter("clustering", progress.Bytes, sliceio.Bytes(slices.Concat(p.bins...)...))}
	defer c.meter.End()
	var atOnce int
	atOnce, c.table = tx.SideBySide(threads, len(tasks))
	c.threads = parallel.Share(threads, atOnce)
	err = parallel.Each(ctx, atOnce, len(tasks), func(ctx context.Context, i int) (err error) {
		result.Stats[i], err = c.run(ctx, tasks[i])
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, b := range p.bins {
		for _, slice := range b {
			result.Replaced = append(result.Replaced, slice.ID)
		}
	}
	result.BoundToBase = result.Replaced
	return len(tasks), tx.Commit(ctx, result)
}

// tasksOf leaves out the bins that have no rows.
func tasksOf(ctx context.Context, tx *commit.Tx, bins []bin, threads int) (tasks []task, err error) {
	counts := make([]int64, len(bins))
	atOnce, table := tx.SideBySide(threads, len(bins))
	err = parallel.Each(ctx, atOnce, len(bins), func(ctx context.Context, i int) (err error) {
		counts[i], err = countRows(ctx, tx, table, bins[i])
		return err
	})
	for i, b := range bins {
		if counts[i] > 0 {
			// The id follows from the plan, so that a repeated task names its output alike.
			id := uuid.NewSHA1(uuid.Nil, []byte(tx.Instant.Time+b[0].Partition+b[0].FileID))
			group := filegroup.ID{Partition: b[0].Partition, FileID: id.String() + "-0"}
			tasks = append(tasks, task{bin: b, rows: counts[i], output: tx.BaseFile(filegroup.Slice{ID: group})})
		}
	}
	return tasks, err
}

func countRows(ctx context.Context, tx *commit.Tx, table *sliceio.Table, b bin) (count int64, err error) {
	var logged []filegroup.Slice
	for _, slice := range b {
		if len(slice.Logs) > 0 {
			logged = append(logged, slice)
			continue
		}
		rows, err := baseRows(ctx, tx.Snapshot, *slice.Base)
		if err != nil {
			return 0, err
		}
		count += rows
	}
	for batch, err := range sliceio.Read(ctx, table, logged, sliceio.Query{Lend: true}, 1, sliceio.Unchanged) {
		if err != nil {
			return 0, err
		}
		count += batch.NumRows()
	}
	return count, nil
}

// copier runs tasks. The table has the budget of one.
type copier struct {
	tx      *commit.Tx
	table   *sliceio.Table
	by      []schema.Field
	threads int
	meter   *progress.Meter
}

// eachBatch visits a bin's rows in the order of the new file. A sorted batch is valid during its visit.
func (c copier) eachBatch(ctx context.Context, b bin, visit visitor) error {
	// The writer and the sort each hold as much as the folds do.
	table := c.table.Sharing(2)
	query := sliceio.Query{Columns: table.RowColumns().Names(), Meter: c.meter}
	rows := sliceio.Read(ctx, table, b, query, c.threads, sliceio.Unchanged)
	if len(c.by) > 0 {
		return visitSorted(ctx, rows, c.by, table.Memory.Share(2), visit)
	}
	for batch, err := range rows {
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c copier) run(ctx context.Context, t task) (timeline.WriteStat, error) {
	tx := c.tx
	stat, err := tx.Write(ctx, t.output, func(w io.Writer) error {
		out, err := basefile.NewWriter(w, tx.Config, tx.Stored, t.rows)
		if err != nil {
			return err
		}
		var written int64
		err = c.eachBatch(ctx, t.bin, func(batch arrow.RecordBatch) error {
			written += batch.NumRows()
			return cmp.Or(out.Write(stamp(batch, tx.Stored.Arrow(), t.output.File)), ctx.Err())
		})
		if err != nil {
			return err
		}
		if written != t.rows {
			return errs.New(errs.ErrCorrupt, "%s gave %d rows, and then %d", describe(tx, t.bin), t.rows, written)
		}
		return out.Close()
	})
	stat.Writes, stat.Inserts = t.rows, t.rows // as Hudi counts them
	return stat, err
}

func describe(tx *commit.Tx, b bin) string {
	return fmt.Sprintf("%s and the %d file groups clustered with it", tx.Store.Location(b[0].Files()[0].Path()), len(b)-1)
}

// stamp gives rows their new file. They keep their commit time and sequence
// number, so that an incremental read sees no change.
func stamp(rows arrow.RecordBatch, stored *arrow.Schema, file filegroup.File) arrow.RecordBatch {
	values := make([]arrow.Array, stored.NumFields())
	for i := range values {
		switch name := stored.Field(i).Name; name {
		case schema.PartitionPath:
			values[i] = columns.Repeat(file.Partition, int(rows.NumRows()))
		case schema.FileName:
			values[i] = columns.Repeat(file.Name(), int(rows.NumRows()))
		default:
			values[i] = columns.Named(rows, name)
		}
	}
	return array.NewRecordBatch(stored, values, rows.NumRows())
}
