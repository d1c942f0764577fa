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
// has the RowColumns, and may lie in the arena.
type Rows func(*columns.Arena) (arrow.RecordBatch, error)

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
	var arena columns.Arena
	for _, next := range changes.Updates {
		rows, err := next(&arena)
		if err == nil {
			err = log.WriteRows(basefile.AsStored(t.Config, stamper.stamp(rows)))
		}
		if arena.Release(); err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
