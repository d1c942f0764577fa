package sliceio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/schema"
)

// Fold holds the standing version of each key that a slice's logs mention.
// As in Hudi, the logs are settled among themselves first, and only their
// winner then meets the base file's row.
type Fold struct {
	table   *Table
	keys    *keyset.Set
	entries []entry // by the key's number

	rows      []arrow.RecordBatch
	orderings [][]arrow.Array
	blender   blender
	// bytes is what the rows and orderings take.
	bytes int64
	// defers leaves the rows that replace base rows to eachRest, which takes them in
	// runs. That loses the order of the base file, and spares gathering them one by one.
	defers bool
}

type entry struct {
	merge.Version
	// source counts in Fold.rows for a row, and in Fold.orderings for a delete.
	source, row int32
	// blend counts from 1 in blender.blends, for a row made of several.
	blend int32
	// imposed means that a write has already found that this version stands.
	imposed bool
	// met means that the base file has the key, so that its row is dealt with.
	met uint32
	// deferred is 1 if the row is left to eachRest although it has been met.
	deferred uint32
}

// Len returns the number of keys.
func (f *Fold) Len() int { return len(f.entries) }

// At returns the key at a position, with its standing version.
func (f *Fold) At(i int) (string, merge.Version) { return f.keys.Keys()[i], f.entries[i].Version }

// deletes reports whether any key's standing version is no row.
func (f *Fold) deletes() bool {
	return slices.ContainsFunc(f.entries, func(e entry) bool { return e.Kind != merge.Row })
}

func (t *Table) newFold(folded *schema.Schema, keys int) *Fold {
	return &Fold{table: t, keys: keyset.New(keys), entries: make([]entry, 0, keys), blender: t.newBlender(folded)}
}

// bytesPerKey is about what a key's entry and its place in the set take.
const bytesPerKey = 96

// weight returns about how much memory the fold holds.
func (f *Fold) weight() int64 { return f.bytes + int64(f.Len())*bytesPerKey + f.blender.weight() }

// add takes the next change, and keeps its memory.
func (f *Fold) add(c change) error {
	f.blender.notePartial(c.absent)
	if c.rows == nil || c.rows.NumRows() == 0 {
		return nil
	}
	if c.listed {
		f.addDeletes(c)
		return nil
	}
	keys, rank, err := f.table.Versions(c.rows)
	if err != nil {
		return err
	}
	source := len(f.rows)
	f.blender.setSource(source, c.rows, c.absent)
	kept := f.addEntries(keys, false, func(row int) entry {
		e := entry{Version: merge.Version{Rank: rank(row)}, source: int32(source), imposed: c.imposed}
		if c.kinds != nil && c.kinds[row] != merge.Row {
			e.Kind, e.source = c.kinds[row], int32(len(f.orderings))
		}
		return e
	})
	if kept {
		f.rows, f.orderings = append(f.rows, c.rows), append(f.orderings, f.table.OrderingOf(c.rows))
		f.bytes += columns.Bytes(c.rows)
	}
	return nil
}

// listedAs returns what the entries of a delete block are, given their ordering values.
func (t *Table) listedAs(ordering []arrow.Array) (merge.Kind, merge.Ranker) {
	rank, comparable := t.Ranks(ordering)
	if !comparable || len(ordering) == 0 || t.Config.DeletesErase {
		return merge.Erase, merge.Unranked // Hudi lets a delete win if it cannot compare it
	}
	return merge.Delete, rank
}

func (f *Fold) addDeletes(c change) {
	ordering := c.rows.Columns()[1:]
	kind, rank := f.table.listedAs(ordering)
	kept := f.addEntries(c.rows.Column(0).(*array.String), true, func(row int) entry {
		return entry{Version: merge.Version{Rank: rank(row), Kind: kind}, source: int32(len(f.orderings)), imposed: c.imposed}
	})
	if kept {
		f.orderings = append(f.orderings, ordering)
		f.bytes += columns.Bytes(c.rows)
	}
}

// addEntries reports whether any entry now refers to the source of keys. Listed
// means that they are entries of a delete block.
func (f *Fold) addEntries(keys *array.String, listed bool, entryAt func(row int) entry) (kept bool) {
	f.entries = slices.Grow(f.entries, keys.Len())
	var hashes [256]uint32
	for start := 0; start < keys.Len(); start += len(hashes) {
		next := hashes[:min(len(hashes), keys.Len()-start)]
		for i := range next {
			next[i] = keyset.Hash(keys.Value(start + i))
		}
		f.keys.Warm(next)
		for i, hash := range next {
			e := entryAt(start + i)
			e.row = int32(start + i)
			if id, added := f.keys.AddHashed(keys.Value(start+i), hash); added {
				f.entries, kept = append(f.entries, e), true
			} else if f.follow(&f.entries[id], e, listed) {
				kept = true
			}
		}
	}
	return kept
}

// follow reports whether anything is left of a version that is logged after an older one.
func (f *Fold) follow(older *entry, e entry, listed bool) bool {
	if listed && !e.imposed {
		e.Version = e.Listed(older.Version)
	}
	switch {
	case f.blender.active() && !e.imposed && e.Kind == merge.Row && older.Kind == merge.Row:
		f.blender.join(older, e)
	case e.imposed || e.Beats(older.Version):
		*older = e
	default:
		return false
	}
	return true
}

// A batch that is put together from others stays within both of these.
const (
	batchRows  = 32 << 10
	batchBytes = 16 << 20
)

// BatchRows returns how many rows like those of sources to put in one batch.
func BatchRows(sources []arrow.RecordBatch) int {
	widest := int64(1)
	for _, source := range sources {
		widest = max(widest, columns.Bytes(source)/max(1, source.NumRows()))
	}
	return int(max(1, min(batchRows, batchBytes/widest)))
}
