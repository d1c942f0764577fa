package spill

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// unsliceListViews copies the columns that have a list view in them, since Arrow's
// IPC writer fails on one that does not begin at its first row.
func unsliceListViews(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	for i, column := range batch.Columns() {
		if !hasListView(column.DataType()) {
			continue
		}
		values := slices.Clone(batch.Columns())
		if values[i], err = array.Concatenate([]arrow.Array{column}, memory.DefaultAllocator); err != nil {
			return nil, fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
		batch = array.NewRecordBatch(batch.Schema(), values, batch.NumRows())
	}
	return batch, nil
}

func hasListView(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.ListViewType, *arrow.LargeListViewType:
		return true
	case arrow.ExtensionType:
		return hasListView(t.StorageType())
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return hasListView(f.Type) })
	default:
		return false
	}
}
