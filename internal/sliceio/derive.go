package sliceio

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/schema"
)

// derives reports whether the table's files may leave a column out, so that it is
// worked out as they are read: the key and partition path of a table without meta
// columns, and dropped partition columns.
func (t *Table) derives(name string) bool {
	c := t.Config
	return c.VirtualKeys && (name == schema.RecordKey && len(c.Key) > 0 || name == schema.PartitionPath) ||
		c.DropsPartitionColumns && slices.Contains(c.Partition, name)
}

// withSources adds the columns from which the wanted ones are derived.
func (t *Table) withSources(want *schema.Schema) *schema.Schema {
	if !t.Config.VirtualKeys || want.Index(schema.RecordKey) < 0 {
		return want
	}
	return t.Stored.Select(append(want.Names(), Roots(t.Config.Key)...)...)
}

// derive turns rows that were read withSources into the wanted columns.
func (t *Table) derive(batch arrow.RecordBatch, want *schema.Schema, partition string) (arrow.RecordBatch, error) {
	if !t.Config.VirtualKeys && !t.Config.DropsPartitionColumns {
		return batch, nil
	}
	rows, values := batch.NumRows(), slices.Clone(batch.Columns())
	for i, field := range batch.Schema().Fields() {
		var err error
		switch {
		case !t.derives(field.Name), field.Name == schema.RecordKey:
		case field.Name == schema.PartitionPath:
			values[i] = columns.Repeat(partition, int(rows))
		case int64(values[i].NullN()) == rows:
			values[i], err = t.fromPath(field.Name, partition, values[i])
		}
		if err != nil {
			return nil, err
		}
	}
	if at := want.Index(schema.RecordKey); at >= 0 && t.derives(schema.RecordKey) {
		keys, err := t.keysOf(array.NewRecordBatch(batch.Schema(), values, rows))
		if err != nil {
			return nil, err
		}
		values[at] = keys
	}
	return array.NewRecordBatch(want.Arrow(), values[:len(want.Fields)], rows), nil
}

// fromPath returns a partition column's value in place of each of nulls.
func (t *Table) fromPath(name, partition string, nulls arrow.Array) (arrow.Array, error) {
	column, _ := t.Stored.Field(name)
	value := keygen.PartitionValue(t.Config, column, partition)
	if value == nil {
		c, folders := t.Config, strings.Split(partition, "/")
		if c.PlainPaths && len(c.Partition) == 1 && len(folders) > 1 && column.Type.Kind == schema.String {
			if c.HiveStyle {
				partition = strings.TrimPrefix(partition, name+"=")
			}
			return columns.Repeat(partition, nulls.Len()), nil // a value with slashes in it
		}
		if len(folders) == len(c.Partition) && strings.HasSuffix(folders[slices.Index(c.Partition, name)], "__HIVE_DEFAULT_PARTITION__") {
			return nulls, nil
		}
		return nil, errs.New(errs.ErrUnsupported,
			"reading the dropped partition column %q, of type %s, from the folder %q is not supported; leave that column out", name, column.Type, partition)
	}
	repeated := columns.Selection{Spans: slices.Repeat([]columns.Span{{Len: 1}}, nulls.Len()), Rows: nulls.Len()}
	return columns.Gather([]arrow.Array{value}, repeated)
}

func (t *Table) keysOf(batch arrow.RecordBatch) (*array.String, error) {
	if !t.Config.VirtualKeys {
		keys, isText := columns.Named(batch, schema.RecordKey).(*array.String)
		if !isText || keys.NullN() > 0 {
			return nil, errs.New(errs.ErrCorrupt, "a row has no %s", schema.RecordKey)
		}
		return keys, nil
	}
	values := valuesAt(batch, t.Config.Key)
	if len(values) == 0 {
		return nil, errs.New(errs.ErrUnsupported, "finding rows by key in a table without meta columns or key columns is not supported")
	}
	keys, err := keygen.Keys(t.Config, values)
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "a row has no value in its key %v", t.Config.Key)
	}
	return keys, nil
}
