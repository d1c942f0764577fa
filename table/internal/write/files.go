package write

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// fileWriter writes the files of one attempt.
type fileWriter struct {
	tx *commit.Tx
	// table has the schema that the commit leaves, and threads and its budget are the shares of one job.
	table       *sliceio.Table
	threads     int
	rowSchema   *arrow.Schema
	commitTimes arrow.Array
	meter       *progress.Meter
	// computing admits as many jobs as there are threads. A job leaves it before
	// it waits for the disk, so that the next one has the core meanwhile.
	computing chan struct{}
}

// waitingPerThread is how many jobs may wait for the disk beside each that computes.
const waitingPerThread = 4

func writeFiles(ctx context.Context, tx *commit.Tx, p *plan) ([]timeline.WriteStat, error) {
	jobs := p.jobs
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(b.weight(), a.weight()) })
	threads, table := p.table.SideBySide(p.threads, len(jobs))
	var outputs []commit.Output
	var rows, longest int
	for _, j := range jobs {
		outputs = append(outputs, j.outputs(tx)...)
		for _, r := range slices.Concat(j.updated.runs, j.inserted.runs) {
			rows, longest = rows+r.rows, max(longest, r.rows)
		}
	}
	if err := tx.Announce(ctx, outputs); err != nil {
		return nil, err
	}
	w := fileWriter{
		tx: tx, table: table, threads: parallel.Share(p.threads, len(jobs)), rowSchema: table.RowColumns().Arrow(),
		commitTimes: columns.Repeat(tx.Instant.Time, longest), meter: tx.Meter("writing", progress.Rows, int64(rows)), computing: make(chan struct{}, threads),
	}
	defer w.meter.End()
	stats := make([][]timeline.WriteStat, len(jobs))
	err := parallel.Each(ctx, (1+waitingPerThread)*threads, len(jobs), func(ctx context.Context, task int) (err error) {
		stats[task], err = w.run(ctx, jobs[task], task)
		return err
	})
	return slices.Concat(stats...), err
}

func (j *job) outputs(tx *commit.Tx) (outputs []commit.Output) {
	if j.rewrite {
		outputs = append(outputs, tx.BaseFile(j.slice))
	}
	if j.captures(tx.Config) {
		outputs = append(outputs, tx.ChangeFile(j.slice.ID))
	}
	if !j.rewrite || (len(j.slice.Logs) > 0 || j.needsRewrite) && tx.Instant.Action == timeline.DeltaCommit {
		outputs = append(outputs, tx.LogFile(j.logged()))
	}
	return outputs
}

// logged returns the slice that the job's log joins.
func (j *job) logged() filegroup.Slice {
	if j.rewrite {
		return filegroup.Slice{ID: j.slice.ID}
	}
	return j.slice
}

// weight guesses at a job's cost in rows, so that the long ones start first.
func (j *job) weight() int64 {
	const bytesPerRow = 100
	weight := int64(j.inserted.count + j.updated.count)
	if j.rewrite && j.slice.Base != nil {
		weight += j.slice.Base.Size / bytesPerRow
	}
	return weight
}

func (w *fileWriter) run(ctx context.Context, j *job, task int) ([]timeline.WriteStat, error) {
	if j.rewrite {
		return w.rewrite(ctx, j, task)
	}
	stat, err := w.writeLog(ctx, j, func() (sliceio.Changes, error) {
		changes, err := w.changes(j, task)
		// Only under a bucket index do new keys go into a log.
		return sliceio.Changes{Deletes: changes.Deletes, Updates: slices.Concat(changes.Updates, changes.Inserts)}, err
	})
	return []timeline.WriteStat{j.counted(stat, int64(j.inserted.count+j.updated.count))}, err
}

func (j *job) counted(stat timeline.WriteStat, rows int64) timeline.WriteStat {
	stat.Writes, stat.Inserts, stat.Updates, stat.Deletes = rows, int64(j.inserted.count), int64(j.updated.count), j.removed
	return stat
}

func (w *fileWriter) rewrite(ctx context.Context, j *job, task int) ([]timeline.WriteStat, error) {
	if j.captures(w.table.Config) {
		if err := w.writeCapture(ctx, j); err != nil {
			return nil, err
		}
	}
	var rows int64
	var tombstones []sliceio.Deletes
	output := w.tx.BaseFile(j.slice)
	stat, err := w.write(ctx, output, func(out io.Writer) error {
		changes, err := w.changes(j, task)
		if err != nil {
			return err
		}
		written, err := w.table.WriteBase(ctx, out, output.File, j.slice, changes, w.threads)
		// Only a compaction may forget an ordered delete.
		if rows = written.Rows; w.tx.Instant.Action == timeline.DeltaCommit {
			tombstones = written.Tombstones
		}
		return err
	})
	stats := []timeline.WriteStat{j.counted(stat, rows)}
	if err != nil || len(tombstones) == 0 {
		return stats, err
	}
	stat, err = w.writeLog(ctx, j, func() (sliceio.Changes, error) { return sliceio.Changes{Deletes: tombstones}, nil })
	return append(stats, stat), err
}

func (w *fileWriter) writeLog(ctx context.Context, j *job, changes func() (sliceio.Changes, error)) (timeline.WriteStat, error) {
	output := w.tx.LogFile(j.logged())
	return w.write(ctx, output, func(out io.Writer) error {
		logged, err := changes()
		if err != nil {
			return err
		}
		return w.table.WriteLog(ctx, out, output.File, logged)
	})
}

func (w *fileWriter) write(ctx context.Context, output commit.Output, fill func(io.Writer) error) (timeline.WriteStat, error) {
	return w.tx.Write(ctx, output, func(out io.Writer) error {
		w.computing <- struct{}{}
		defer func() { <-w.computing }()
		return fill(out)
	})
}

// changes loads the job's deletes, so it is called only while the job computes.
func (w *fileWriter) changes(j *job, task int) (sliceio.Changes, error) {
	changes := sliceio.Changes{Updates: w.rows(j.updated, task, 0), Inserts: w.rows(j.inserted, task, j.updated.count), InsertCount: j.inserted.count}
	deletes, err := loadAll(j.erased, j.deleted)
	for i, batch := range deletes {
		next := sliceio.Deletes{Keys: batch.Column(0).(*array.String)}
		if i >= len(j.erased.runs) {
			next.Ordering = batch.Columns()[1:]
		}
		changes.Deletes = append(changes.Deletes, next)
	}
	return changes, err
}

// rows returns the listed rows with their meta columns. Sequence numbers count
// from first within the task.
func (w *fileWriter) rows(list rowList, task, first int) []sliceio.Rows {
	var batches []sliceio.Rows
	prefix := w.tx.Instant.Time + "_" + strconv.Itoa(task) + "_"
	for i, r := range list.runs {
		number := first
		batches, first = append(batches, func(arena *columns.Arena) (arrow.RecordBatch, error) {
			list.expectAfter(i)
			loaded, err := r.load(arena)
			if err != nil {
				return nil, err
			}
			w.meter.Add(int64(r.rows))
			meta := []arrow.Array{array.NewSlice(w.commitTimes, 0, int64(r.rows)), arena.Numbered(prefix, number, r.rows)}
			return array.NewRecordBatch(w.rowSchema, append(meta, loaded.Columns()...), int64(r.rows)), nil
		}), first+r.rows
	}
	return batches
}
