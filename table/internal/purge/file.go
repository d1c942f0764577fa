package purge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// errOpaque means that the filter cannot be put to what a file holds.
var errOpaque = errors.New("opaque to the filter")

// file reads one data file as rows with the columns of want, which are null where it does not say.
type file struct {
	filegroup.File
	table *snapshot.Snapshot
	want  *schema.Schema
}

type visitor func(arrow.RecordBatch) error

func each(batches func(func(arrow.RecordBatch, error) bool), visit visitor) error {
	for batch, err := range batches {
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f file) read(ctx context.Context, visit visitor) error {
	if f.IsLog() {
		return f.readLog(ctx, visit)
	}
	base, err := basefile.Open(ctx, f.table.Store, f.File)
	if err != nil {
		return err
	}
	defer base.Close()
	for part := range base.Parts() {
		if err := each(base.Read(ctx, part, f.want), visit); err != nil {
			return err
		}
	}
	return nil
}

// readLog reads every block, whether or not its write committed.
func (f file) readLog(ctx context.Context, visit visitor) error {
	source, err := f.table.Store.Open(ctx, f.Path())
	if err != nil {
		return err
	}
	defer source.Close()
	for block, err := range logfile.Blocks(source, source.Size()) {
		switch {
		case err != nil, block.Kind == logfile.Command:
		case block.Kind == logfile.Delete:
			err = each(block.Deletes(), func(batch arrow.RecordBatch) error { return f.visitKeys(batch.Column(0), visit) })
		case block.Kind == logfile.CDC:
			err = each(block.Rows(nil), func(batch arrow.RecordBatch) error { return f.visitChanges(batch, visit) })
		default:
			err = each(block.Rows(f.want.Names()), func(batch arrow.RecordBatch) error { return f.visitRows(batch, visit) })
		}
		if err != nil {
			return fmt.Errorf("log file %s: %w", f.table.Store.Location(f.Path()), err)
		}
	}
	return nil
}

func (f file) visitRows(batch arrow.RecordBatch, visit visitor) error {
	rows, err := conform.Stored(batch, f.want)
	if err != nil {
		return err
	}
	return visit(rows)
}

// visitChanges visits the rows before and after each change, or else their keys.
func (f file) visitChanges(batch arrow.RecordBatch, visit visitor) error {
	if keys := columns.Named(batch, "record_key"); keys != nil {
		if err := f.visitKeys(keys, visit); err != nil {
			return err
		}
	}
	for _, name := range []string{"before", "after"} {
		images, ok := columns.Named(batch, name).(*array.Struct)
		if !ok {
			continue
		}
		var present columns.Selection
		for row := range images.Len() {
			if images.IsValid(row) {
				present.Add(0, row)
			}
		}
		if present.Rows == 0 {
			continue
		}
		rows, err := columns.GatherBatch([]arrow.RecordBatch{array.RecordFromStructArray(images, nil)}, present)
		if err == nil {
			err = f.visitRows(f.withKeys(rows), visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withKeys adds the record key, which an image lacks, where its columns spell one.
func (f file) withKeys(rows arrow.RecordBatch) arrow.RecordBatch {
	values := columns.AllNamed(rows, f.table.Config.Key)
	if len(values) == 0 || columns.Named(rows, schema.RecordKey) != nil {
		return rows
	}
	keys, err := keygen.Keys(f.table.Config, values)
	if err != nil {
		return rows
	}
	fields := append(rows.Schema().Fields(), arrow.Field{Name: schema.RecordKey, Type: keys.DataType()})
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clone(rows.Columns()), keys), rows.NumRows())
}

// visitKeys visits what deletes give away of their rows: the key's columns and the partition's.
func (f file) visitKeys(stored arrow.Array, visit visitor) error {
	keys, ok := stored.(*array.String)
	if !ok {
		return errOpaque
	}
	values := make([]arrow.Array, len(f.want.Fields))
	for i, field := range f.want.Fields {
		var err error
		switch position := slices.Index(f.table.Config.Key, field.Name); {
		case field.Name == schema.RecordKey:
			values[i] = keys
		case field.Name == schema.PartitionPath:
			values[i] = columns.Repeat(f.Partition, keys.Len())
		case position >= 0:
			values[i], err = f.keyColumn(keys, field, position)
		case slices.Contains(f.table.Config.Partition, field.Name):
			values[i], err = f.partitionColumn(field, keys.Len())
		default:
			values[i] = array.MakeArrayOfNull(memory.DefaultAllocator, field.Type.Arrow(), keys.Len())
		}
		if err != nil {
			return errOpaque
		}
	}
	return visit(array.NewRecordBatch(f.want.Arrow(), values, int64(keys.Len())))
}

func (f file) partitionColumn(field schema.Field, rows int) (arrow.Array, error) {
	value := keygen.PartitionValue(f.table.Config, field, f.Partition)
	if value == nil {
		return nil, errOpaque
	}
	return columns.Gather([]arrow.Array{value}, columns.Selection{Spans: slices.Repeat([]columns.Span{{Len: 1}}, rows), Rows: rows})
}

// keyColumn parses one field back out of record keys. Any that it cannot be sure of makes the file opaque.
func (f file) keyColumn(keys *array.String, field schema.Field, position int) (arrow.Array, error) {
	if !slices.Contains([]schema.Kind{schema.String, schema.Int, schema.Long, schema.Date, schema.Boolean}, field.Type.Kind) {
		return nil, errOpaque
	}
	names, spellings := f.table.Config.Key, keygen.SpellingsOf(f.table.Config, f.table.Schema)
	builder := text.NewBuilder(field, keys.Len())
	for row := range keys.Len() {
		value := keys.Value(row)
		if spellings != nil && spellings.Ambiguous(value) {
			return nil, errOpaque
		}
		if len(names) > 1 || f.table.Config.KeyNamesField {
			value = partOf(value, names, position)
		}
		if err := builder.AppendText(value); err != nil {
			return nil, err
		}
	}
	return builder.Array(), nil
}

// partOf returns one value of a key of the form "a:1,b:2".
func partOf(key string, names []string, position int) (value string) {
	rest := strings.TrimPrefix(key, names[0]+":")
	for _, next := range names[1:min(position+2, len(names))] {
		value, rest, _ = strings.Cut(rest, ","+next+":")
	}
	if position == len(names)-1 {
		value = rest
	}
	if value == "__empty__" {
		return ""
	}
	return value
}
