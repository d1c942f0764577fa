package sliceio

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/merge"
)

// outcome is what folds did to base rows.
type outcome struct {
	added, replaced, removed int64

	keepsTombstones bool
	// tombstones are the ordered deletes that stand.
	tombstones []Deletes
}

// add takes a fold that every base row has met.
func (o *outcome) add(f *Fold) error {
	for id := range f.entries {
		switch e := &f.entries[id]; {
		case e.met == unmet && e.Kind == merge.Row:
			o.added++
		case e.met == wonOverBase && e.Kind == merge.Row:
			o.replaced++
		case e.met == wonOverBase:
			o.removed++
		}
	}
	if !o.keepsTombstones {
		return nil
	}
	keys, rows := make([][]string, len(f.orderings)), make([]columns.Selection, len(f.orderings))
	for id, key := range f.keys.Keys() {
		if e := &f.entries[id]; e.Kind == merge.Delete && e.met != lostToBase {
			keys[e.source] = append(keys[e.source], key)
			rows[e.source].Add(0, int(e.row))
		}
	}
	for source, ordering := range f.orderings {
		if len(keys[source]) == 0 {
			continue
		}
		values, err := (*columns.Arena)(nil).CopyBatch([]arrow.RecordBatch{columns.Batch(ordering...)}, rows[source])
		if err != nil {
			return err
		}
		o.tombstones = append(o.tombstones, Deletes{Keys: columns.Strings(keys[source]), Ordering: values.Columns()})
	}
	return nil
}
