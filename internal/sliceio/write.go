package sliceio

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/schema"
)

// Changes are what one write does to one file group. Each has been found to
// stand against the stored version of its key. Deletes take effect first.
type Changes struct {
	Deletes []Deletes
	// Updates are rows for keys that the group has, and Inserts for keys that it lacks.
	Updates, Inserts []Rows
	// InsertCount is the number of rows in Inserts.
	InsertCount int
}

// Rows makes a batch when it is needed, so that few exist at a time. The batch
// has the RowColumns.
type Rows func() (arrow.RecordBatch, error)

// RowColumns returns the stored columns less the partition path and file name,
// which are the same for a whole file and are added as it is written.
func (t *Table) RowColumns() *schema.Schema {
	return t.Stored.Select(slices.DeleteFunc(t.Stored.Names(), func(name string) bool {
		return name == schema.PartitionPath || name == schema.FileName
	})...)
}

// stamper completes rows to the stored schema.
type stamper struct {
	stored              *arrow.Schema
	partition, fileName string
	constants           [2]arrow.Array
}

func (s *stamper) stamp(rows arrow.RecordBatch) arrow.RecordBatch {
	count := rows.NumRows()
	if s.constants[0] == nil || int64(s.constants[0].Len()) < count {
		s.constants = [2]arrow.Array{columns.Repeat(s.partition, int(count)), columns.Repeat(s.fileName, int(count))}
	}
	const place = 3 // after the commit time, the sequence number and the key
	stamped := slices.Insert(slices.Clone(rows.Columns()), place,
		array.NewSlice(s.constants[0], 0, count), array.NewSlice(s.constants[1], 0, count))
	return array.NewRecordBatch(s.stored, stamped, count)
}

// WriteLog writes changes, which have no inserts, as the log file.
func (t *Table) WriteLog(ctx context.Context, w io.Writer, file filegroup.File, changes Changes) error {
	log := logfile.NewWriter(w, file.WrittenBy(), t.Stored)
	for _, deletes := range changes.Deletes {
		partitions := columns.Repeat(file.Partition, deletes.Keys.Len())
		if err := log.WriteDeletes(columns.Batch(append([]arrow.Array{deletes.Keys, partitions}, deletes.Ordering...)...)); err != nil {
			return err
		}
	}
	stamper := stamper{stored: t.Stored.Arrow(), partition: file.Partition, fileName: file.FileID}
	for _, next := range changes.Updates {
		rows, err := next()
		if err == nil {
			err = log.WriteRows(basefile.AsStored(t.Config, stamper.stamp(rows)))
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

// Written describes a new base file.
type Written struct {
	Rows int64
	// Added, Replaced and Removed count what logs, updates and deletes did to the
	// old base file's rows.
	Added, Replaced, Removed int64

	fold *Fold
}

// Tombstones returns the ordered deletes that a base file cannot hold. If they
// are not logged again, an older row can bring their keys back.
func (w Written) Tombstones() ([]Deletes, error) { return w.fold.tombstones() }

// WriteBase writes the rows of old, with its logs and then changes applied, as
// the base file. For a new group old has no files. Rows are read and merged on up
// to threads goroutines while the caller's encodes them.
func (t *Table) WriteBase(ctx context.Context, w io.Writer, file filegroup.File, old filegroup.Slice, changes Changes, threads int) (Written, error) {
	r, err := t.open(ctx, old, Query{Columns: t.RowColumns().Names()}, true)
	if err != nil {
		return Written{}, err
	}
	defer r.close()
	if err := r.fold.impose(changes); err != nil {
		return Written{}, err
	}
	maxRows := int64(len(r.fold.entries) + changes.InsertCount)
	if r.base != nil {
		maxRows += r.base.Rows()
	}
	out, err := basefile.NewWriter(w, t.Config, t.Stored, maxRows)
	if err != nil {
		return Written{}, err
	}
	written := Written{fold: r.fold}
	stamper := stamper{stored: t.Stored.Arrow(), partition: file.Partition, fileName: file.Name()}
	for rows, err := range parallel.Ordered(ctx, threads, rewriteTasks(r, changes.Inserts)) {
		if err == nil {
			err = out.Write(stamper.stamp(rows))
		}
		if err != nil {
			return Written{}, err
		}
		written.Rows += rows.NumRows()
	}
	written.Added, written.Replaced, written.Removed = r.fold.effects()
	return written, out.Close()
}

func rewriteTasks(r *reader, inserts []Rows) func(func(parallel.Task[arrow.RecordBatch], error) bool) {
	tasks := r.tasks()
	for _, next := range inserts {
		tasks = append(tasks, func(_ context.Context, emit emitter) error {
			rows, err := next()
			if err != nil {
				return err
			}
			return emit(rows)
		})
	}
	return func(yield func(parallel.Task[arrow.RecordBatch], error) bool) {
		for _, task := range tasks {
			if !yield(task, nil) {
				return
			}
		}
	}
}

func (f *Fold) impose(changes Changes) error {
	for _, deletes := range changes.Deletes {
		f.addDeletes(deletes, true)
	}
	for _, next := range changes.Updates {
		rows, err := next()
		if err == nil {
			err = f.addRows(columns.Project(rows, f.columns.Arrow()), f.table.Kinds(rows), nil, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
