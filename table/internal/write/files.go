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
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// fileWriter writes the files of one attempt.
type fileWriter struct {
	tx *commit.Tx
	// table has the schema that the commit leaves.
	table   *sliceio.Table
	changes *Changes
	// threads is the share of one job.
	threads     int
	batchRows   int
	rowSchema   *arrow.Schema
	commitTimes arrow.Array
	// computing admits as many jobs as there are threads. A job leaves it before
	// it waits for the disk, so that the next one has the core meanwhile.
	computing chan struct{}
}

// waitingPerThread is how many jobs may wait for the disk beside each that computes.
const waitingPerThread = 4

func writeFiles(ctx context.Context, tx *commit.Tx, p *plan) ([]timeline.WriteStat, error) {
	changes, jobs, threads := p.changes, p.jobs, p.threads
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(b.weight(), a.weight()) })
	w := fileWriter{
		tx: tx, table: p.table, changes: changes, threads: parallel.Share(threads, len(jobs)), rowSchema: p.table.RowColumns().Arrow(),
		computing: make(chan struct{}, parallel.Threads(threads)), batchRows: 1,
	}
	var outputs []commit.Output
	for _, j := range jobs {
		if j.rewrite {
			outputs = append(outputs, tx.BaseFile(j.slice))
		}
		if j.captures(tx.Config) {
			outputs = append(outputs, tx.ChangeFile(j.slice.ID))
		}
		if !j.rewrite || (len(j.slice.Logs) > 0 || j.needsRewrite) && tx.Instant.Action == timeline.DeltaCommit {
			outputs = append(outputs, tx.LogFile(j.logged()))
		}
		w.batchRows = max(w.batchRows, j.inserted.Rows, j.updated.Rows)
	}
	w.batchRows = min(w.batchRows, sliceio.BatchRows(changes.sources))
	w.commitTimes = columns.Repeat(tx.Instant.Time, w.batchRows)
	if err := tx.Announce(ctx, outputs); err != nil {
		return nil, err
	}
	stats := make([][]timeline.WriteStat, len(jobs))
	err := parallel.Each(ctx, (1+waitingPerThread)*cap(w.computing), len(jobs), func(ctx context.Context, task int) (err error) {
		stats[task], err = w.run(ctx, jobs[task], task)
		return err
	})
	return slices.Concat(stats...), err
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
	weight := int64(j.inserted.Rows + j.updated.Rows)
	if j.rewrite && j.slice.Base != nil {
		weight += j.slice.Base.Size / bytesPerRow
	}
	return weight
}

func (w *fileWriter) run(ctx context.Context, j *job, task int) ([]timeline.WriteStat, error) {
	deletes, err := w.deletes(j)
	if err != nil {
		return nil, err
	}
	changes := sliceio.Changes{
		Deletes: deletes, Updates: w.rows(j.updated, task, 0), Inserts: w.rows(j.inserted, task, j.updated.Rows), InsertCount: j.inserted.Rows,
	}
	if !j.rewrite {
		// Only under a bucket index do new keys go into a log.
		stat, err := w.writeLog(ctx, j, sliceio.Changes{Deletes: deletes, Updates: slices.Concat(changes.Updates, changes.Inserts)})
		stat.Writes, stat.Inserts, stat.Updates, stat.Deletes = int64(j.inserted.Rows+j.updated.Rows), int64(j.inserted.Rows), int64(j.updated.Rows), j.removed
		return []timeline.WriteStat{stat}, err
	}
	if j.captures(w.table.Config) {
		if err := w.writeCapture(ctx, j); err != nil {
			return nil, err
		}
	}
	var written sliceio.Written
	output := w.tx.BaseFile(j.slice)
	stat, err := w.write(ctx, output, func(out io.Writer) (err error) {
		written, err = w.table.WriteBase(ctx, out, output.File, j.slice, changes, w.threads)
		return err
	})
	stat.Writes, stat.Inserts, stat.Updates, stat.Deletes = written.Rows, int64(j.inserted.Rows), int64(j.updated.Rows), j.removed
	if err != nil || w.tx.Instant.Action != timeline.DeltaCommit {
		return []timeline.WriteStat{stat}, err
	}
	// Only a compaction may forget an ordered delete.
	tombstones, err := written.Tombstones()
	if err != nil || len(tombstones) == 0 {
		return []timeline.WriteStat{stat}, err
	}
	logStat, err := w.writeLog(ctx, j, sliceio.Changes{Deletes: tombstones})
	return []timeline.WriteStat{stat, logStat}, err
}

func (w *fileWriter) writeLog(ctx context.Context, j *job, changes sliceio.Changes) (timeline.WriteStat, error) {
	output := w.tx.LogFile(j.logged())
	return w.write(ctx, output, func(out io.Writer) error { return w.table.WriteLog(ctx, out, output.File, changes) })
}

func (w *fileWriter) write(ctx context.Context, output commit.Output, fill func(io.Writer) error) (timeline.WriteStat, error) {
	return w.tx.Write(ctx, output, func(out io.Writer) error {
		w.computing <- struct{}{}
		defer func() { <-w.computing }()
		return fill(out)
	})
}

func (w *fileWriter) deletes(j *job) ([]sliceio.Deletes, error) {
	var deletes []sliceio.Deletes
	for keys := range slices.Chunk(j.erased, pieceRows) {
		deletes = append(deletes, sliceio.Deletes{Keys: columns.Strings(keys)})
	}
	if len(j.deleted) == 0 {
		return deletes, nil
	}
	sources := make([]arrow.RecordBatch, len(w.changes.chunks))
	for i, chunk := range w.changes.chunks {
		sources[i] = columns.Batch(append([]arrow.Array{chunk.keys}, chunk.ordering...)...)
	}
	for refs := range slices.Chunk(j.deleted, pieceRows) {
		var rows columns.Selection
		for _, r := range refs {
			rows.Add(int(r.chunk), int(r.row))
		}
		batch, err := columns.GatherBatch(sources, rows)
		if err != nil {
			return nil, err
		}
		deletes = append(deletes, sliceio.Deletes{Keys: batch.Column(0).(*array.String), Ordering: batch.Columns()[1:]})
	}
	return deletes, nil
}

// rows returns the selected input rows with their meta columns. Sequence numbers
// count from first within the task.
func (w *fileWriter) rows(selection columns.Selection, task, first int) []sliceio.Rows {
	var batches []sliceio.Rows
	prefix := w.tx.Instant.Time + "_" + strconv.Itoa(task) + "_"
	for i, piece := range selection.Split(w.batchRows) {
		batches = append(batches, func() (arrow.RecordBatch, error) {
			gathered, err := columns.GatherBatch(w.changes.sources, piece)
			if err != nil {
				return nil, err
			}
			meta := []arrow.Array{array.NewSlice(w.commitTimes, 0, int64(piece.Rows)), sequenceNumbers(prefix, first+i*w.batchRows, piece.Rows)}
			return array.NewRecordBatch(w.rowSchema, append(meta, gathered.Columns()...), int64(piece.Rows)), nil
		})
	}
	return batches
}

func sequenceNumbers(prefix string, first, count int) arrow.Array {
	numbers := columns.NewTextBuilder(count, len(prefix)+len(strconv.Itoa(first+count)))
	for n := range count {
		numbers.Bytes = strconv.AppendInt(append(numbers.Bytes, prefix...), int64(first+n), 10)
		numbers.End()
	}
	return numbers.Array()
}
