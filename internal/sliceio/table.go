// Package sliceio reads one file slice with its logs merged, and writes the
// files of a new one. It is the half of package filegroup that touches rows.
package sliceio

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

// Batches is a stream of rows. An error ends it.
type Batches = iter.Seq2[arrow.RecordBatch, error]

// Table is what reading or writing a slice needs to know. It is immutable.
type Table struct {
	Store  storage.Storage
	Config *config.Table
	// Schema has the users' columns, and Stored the meta columns before them.
	Schema, Stored *schema.Schema
	// Ordering holds the fields that Config.Ordering names.
	Ordering []schema.Field
	// Visible reports whether the log blocks of an instant count.
	Visible func(instant string) bool
	// Memory bounds what one call holds of the table's rows.
	Memory spill.Budget
	// Cache is the record index, or nil. It is added to only if there is Current,
	// which lists all of the table's slices.
	Cache   *keycache.Cache
	Current func(context.Context) ([]filegroup.Slice, error)

	unmergeable error
}

// NewTable refuses a table whose rows could not be merged as Hudi merges them.
func NewTable(store storage.Storage, properties *config.Table, columns *schema.Schema) (*Table, error) {
	t := &Table{Store: store, Config: properties, Schema: columns.WithoutMeta()}
	written := len(t.Schema.Fields) > 0 // if not, there is nothing to merge
	for _, name := range properties.Partition {
		if written && properties.DropsPartitionColumns && t.Schema.Index(name) < 0 {
			t.Schema.Fields = append(t.Schema.Fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true})
		}
	}
	if t.Stored = t.Schema.WithMeta(); !written {
		return t, nil
	}
	for _, name := range properties.Ordering {
		f, found := fieldAt(t.Stored, name)
		switch {
		case !found:
			t.unmergeable = errs.New(errs.ErrUnsupported, "table %s: ordering by %q, which is not one of its columns, is not supported", properties.Name, name)
		case !f.Type.Scalar() || f.Type.Kind == schema.Bytes || f.Type.Kind == schema.Fixed:
			return nil, errs.New(errs.ErrUnsupported,
				"table %s: ordering by %q is not supported; it must be a number, text, date or timestamp", properties.Name, name)
		default:
			t.Ordering = append(t.Ordering, f)
		}
	}
	for _, f := range t.Schema.Fields {
		if properties.FillsNulls && f.Default != "" {
			t.unmergeable = errs.New(errs.ErrUnsupported,
				"table %s: a partial update mode that ignores the default %s of column %q is not supported", properties.Name, f.Default, f.Name)
		}
	}
	if t.unmergeable != nil && len(t.Ordering) < len(properties.Ordering) {
		t.Ordering = nil
	}
	return t, nil
}

// CheckMergeable refuses a table whose base files can be read, but not changed by logs or writes.
func (t *Table) CheckMergeable() error { return t.unmergeable }

// WithSchema returns the table with other columns.
func (t *Table) WithSchema(columns *schema.Schema) (*Table, error) {
	changed, err := NewTable(t.Store, t.Config, columns)
	if err == nil {
		changed.Visible, changed.Memory, changed.Cache, changed.Current = t.Visible, t.Memory, t.Cache, t.Current
	}
	return changed, err
}

// Filling says which of a winning row's values give way to the losing row's.
func (t *Table) Filling() merge.Filling {
	return merge.Filling{Nulls: t.Config.FillsNulls, Marker: t.Config.Unavailable, MarksBytes: t.Config.UnavailableBytes}
}

// Fills reports whether a winning row takes some of its values from the losing one.
func (t *Table) Fills() bool { return t.Filling() != merge.Filling{} }

// VersionColumns returns the columns that place a stored row among the versions
// of its key, followed by any others that are named.
func (t *Table) VersionColumns(others ...string) *schema.Schema {
	return t.withSources(t.Stored.Select(slices.Concat([]string{schema.RecordKey}, Roots(t.Config.Ordering), others)...))
}

// Versions returns the keys and ranks of stored rows that have the VersionColumns.
func (t *Table) Versions(batch arrow.RecordBatch) (*array.String, merge.Ranker, error) {
	keys, err := t.keysOf(batch)
	if err != nil {
		return nil, nil, err
	}
	rank, comparable := t.Ranks(t.OrderingOf(batch))
	if !comparable {
		return nil, nil, errs.New(errs.ErrCorrupt, "a row has no ordering column")
	}
	return keys, rank, nil
}

// OrderingOf returns an array for each ordering field, or nil if the batch lacks one.
func (t *Table) OrderingOf(batch arrow.RecordBatch) []arrow.Array {
	return valuesAt(batch, t.Config.Ordering)
}

// Ranks is merge.Ranks for this table's ordering values.
func (t *Table) Ranks(ordering []arrow.Array) (merge.Ranker, bool) {
	if t.Config.BinlogOrdering && len(ordering) == 1 {
		return merge.BinlogRanks(ordering[0])
	}
	return merge.Ranks(t.Ordering, ordering)
}

// Deletes removes keys. With Ordering, one array for each ordering field, they
// compete with the stored rows; without it they erase them.
type Deletes struct {
	Keys     *array.String
	Ordering []arrow.Array
}
