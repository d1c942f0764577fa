// Package sliceio reads one file slice with its logs merged, and writes the
// files of a new one. It is the half of package filegroup that touches rows.
package sliceio

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/merge"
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
}

// NewTable refuses a table whose rows could not be merged as Hudi merges them.
func NewTable(store storage.Storage, properties *config.Table, columns *schema.Schema) (*Table, error) {
	t := &Table{Store: store, Config: properties, Schema: columns.WithoutMeta(), Stored: columns.WithMeta()}
	for _, name := range properties.Ordering {
		f, ok := t.Stored.Field(name)
		if len(t.Schema.Fields) == 0 {
			break // nothing has been written, so there is nothing to merge
		}
		if !ok || !f.Type.Scalar() || f.Type.Kind == schema.Bytes || f.Type.Kind == schema.Fixed {
			return nil, errs.New(errs.ErrUnsupported,
				"table %s: ordering by %q is not supported; it must be a top-level number, text, date or timestamp", properties.Name, name)
		}
		t.Ordering = append(t.Ordering, f)
	}
	return t, nil
}

// VersionColumns returns the columns that place a stored row among the versions
// of its key, followed by any others that are named.
func (t *Table) VersionColumns(others ...string) *schema.Schema {
	return t.Stored.Select(slices.Concat([]string{schema.RecordKey}, t.Config.Ordering, others)...)
}

// Versions returns the keys and ranks of stored rows that have the VersionColumns.
func (t *Table) Versions(batch arrow.RecordBatch) (*array.String, merge.Ranker, error) {
	keys, isText := columns.Named(batch, schema.RecordKey).(*array.String)
	rank, comparable := merge.Ranks(t.Ordering, columns.AllNamed(batch, t.Config.Ordering))
	if !isText || keys.NullN() > 0 || !comparable {
		return nil, nil, errs.New(errs.ErrCorrupt, "a row has no %s or no ordering column", schema.RecordKey)
	}
	return keys, rank, nil
}

// Deletes removes keys. With Ordering, one array for each ordering field, they
// compete with the stored rows; without it they erase them.
type Deletes struct {
	Keys     *array.String
	Ordering []arrow.Array
}

// Kinds returns what each row of a batch does to its key: a row whose
// _hoodie_is_deleted column is true is a delete.
func (t *Table) Kinds(batch arrow.RecordBatch) func(row int) merge.Kind {
	flags, _ := columns.Named(batch, config.DeletedColumn).(*array.Boolean)
	deleted := merge.Delete
	if len(t.Ordering) == 0 {
		deleted = merge.Erase
	}
	return func(row int) merge.Kind {
		if flags != nil && flags.IsValid(row) && flags.Value(row) {
			return deleted
		}
		return merge.Row
	}
}
