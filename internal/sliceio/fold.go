package sliceio

import (
	"sync/atomic"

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
	columns *schema.Schema
	only    *keyset.Set // nil keeps every key
	keys    *keyset.Set
	entries []entry // by the key's number

	rows      []arrow.RecordBatch
	orderings [][]arrow.Array
	blender   blender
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
}

// Len returns the number of keys.
func (f *Fold) Len() int { return len(f.entries) }

// Find returns a key's position, or -1.
func (f *Fold) Find(key string) int { return f.keys.Find(key) }

// At returns the key at a position, with its standing version.
func (f *Fold) At(i int) (string, merge.Version) { return f.keys.Keys()[i], f.entries[i].Version }

// addRows takes rows that have the fold's columns. Kind says which are deletes,
// and absent which columns a partial update leaves alone.
func (f *Fold) addRows(batch arrow.RecordBatch, kind func(row int) merge.Kind, absent []bool, imposed bool) error {
	keys, rank, err := f.table.Versions(batch)
	if err != nil {
		return err
	}
	source := len(f.rows)
	f.blender.setSource(source, batch, absent)
	kept := f.add(keys, false, func(row int) entry {
		e := entry{Version: merge.Version{Rank: rank(row), Kind: kind(row)}, source: int32(source), imposed: imposed}
		if e.Kind != merge.Row {
			e.source = int32(len(f.orderings))
		}
		return e
	})
	if kept {
		f.rows, f.orderings = append(f.rows, batch), append(f.orderings, f.table.OrderingOf(batch))
	}
	return nil
}

func (f *Fold) addDeletes(deletes Deletes, imposed bool) {
	kind := merge.Delete
	rank, comparable := f.table.Ranks(deletes.Ordering)
	if !comparable || len(deletes.Ordering) == 0 || f.table.Config.DeletesErase {
		kind, rank = merge.Erase, merge.Unranked // Hudi lets a delete win if it cannot compare it
	}
	kept := f.add(deletes.Keys, true, func(row int) entry {
		return entry{Version: merge.Version{Rank: rank(row), Kind: kind}, source: int32(len(f.orderings)), imposed: imposed}
	})
	if kept {
		f.orderings = append(f.orderings, deletes.Ordering)
	}
}

// add reports whether any entry now refers to the source of keys. Listed means
// that they are entries of a delete block.
func (f *Fold) add(keys *array.String, listed bool, entryAt func(row int) entry) (kept bool) {
	blends := f.blender.active()
	for row := range keys.Len() {
		key := keys.Value(row)
		if f.only != nil && f.only.Find(key) < 0 {
			continue
		}
		e := entryAt(row)
		e.row = int32(row)
		id, added := f.keys.Add(key)
		if added {
			f.entries, kept = append(f.entries, e), true
			continue
		}
		older := &f.entries[id]
		if listed && !e.imposed {
			e.Version = e.Listed(older.Version)
		}
		switch {
		case blends && !e.imposed && e.Kind == merge.Row && older.Kind == merge.Row:
			f.blender.join(older, e)
		case e.imposed || e.Beats(older.Version):
			*older = e
		default:
			continue
		}
		kept = true
	}
	return kept
}

// Values of entry.met.
const (
	unmet uint32 = iota
	wonOverBase
	lostToBase
)

func (e *entry) beatsBase(rank merge.Rank) bool {
	return e.imposed || e.Beats(merge.Version{Rank: rank})
}

// apply returns base rows as the logs leave them. Several goroutines may call it.
func (f *Fold) apply(base arrow.RecordBatch) (arrow.RecordBatch, error) {
	keys, rank, err := f.table.Versions(base)
	if err != nil {
		return nil, err
	}
	baseSource, runStart := len(f.rows), 0
	kept := f.blender.newPicks(baseSource, base)
	leaveOut := func(row int) {
		kept.addRun(baseSource, runStart, row-runStart)
		runStart = row + 1
	}
	for row := range keys.Len() {
		key := keys.Value(row)
		id := f.keys.Find(key)
		if id < 0 {
			if f.only != nil && f.only.Find(key) < 0 {
				leaveOut(row)
			}
			continue
		}
		e := &f.entries[id]
		met := lostToBase
		if e.beatsBase(rank(row)) {
			met = wonOverBase
		}
		atomic.StoreUint32(&e.met, met)
		switch {
		case e.Kind == merge.Row && !e.imposed && kept.blends():
			leaveOut(row)
			kept.addJoined(e, row, met == wonOverBase)
		case met == wonOverBase:
			leaveOut(row)
			kept.add(e)
		}
	}
	leaveOut(keys.Len())
	return kept.gather(append(f.rows[:baseSource:baseSource], base))
}

// settle is apply for base rows that are not wanted themselves: it only strikes
// out the log rows that lose to them.
func (f *Fold) settle(base arrow.RecordBatch) error {
	keys, rank, err := f.table.Versions(base)
	if err != nil {
		return err
	}
	for row := range keys.Len() {
		if id := f.keys.Find(keys.Value(row)); id >= 0 && !f.entries[id].beatsBase(rank(row)) {
			atomic.StoreUint32(&f.entries[id].met, lostToBase)
		}
	}
	return nil
}

// emitRest hands over the log rows that no base row has dealt with.
func (f *Fold) emitRest(emit func(arrow.RecordBatch) error) error {
	rest, limit := f.blender.newPicks(len(f.rows), nil), 0
	flush := func() error {
		batch, err := rest.gather(f.rows)
		if err != nil {
			return err
		}
		rest = f.blender.newPicks(len(f.rows), nil)
		return emit(batch)
	}
	for id := range f.entries {
		e := &f.entries[id]
		if e.Kind != merge.Row || e.met != unmet {
			continue
		}
		if limit == 0 {
			limit = BatchRows(f.rows)
		}
		if rest.add(e); rest.rows() == limit {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if rest.rows() == 0 {
		return nil
	}
	return flush()
}

// tombstones returns the ordered deletes that stand, once the base file has been applied.
func (f *Fold) tombstones() ([]Deletes, error) {
	keys, rows := make([][]string, len(f.orderings)), make([]columns.Selection, len(f.orderings))
	for id, key := range f.keys.Keys() {
		if e := &f.entries[id]; e.Kind == merge.Delete && e.met != lostToBase {
			keys[e.source] = append(keys[e.source], key)
			rows[e.source].Add(0, int(e.row))
		}
	}
	var standing []Deletes
	for source, ordering := range f.orderings {
		if len(keys[source]) == 0 {
			continue
		}
		values, err := columns.GatherBatch([]arrow.RecordBatch{columns.Batch(ordering...)}, rows[source])
		if err != nil {
			return nil, err
		}
		standing = append(standing, Deletes{Keys: columns.Strings(keys[source]), Ordering: values.Columns()})
	}
	return standing, nil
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

func (f *Fold) effects() (added, replaced, removed int64) {
	for id := range f.entries {
		switch e := &f.entries[id]; {
		case e.met == unmet && e.Kind == merge.Row:
			added++
		case e.met == wonOverBase && e.Kind == merge.Row:
			replaced++
		case e.met == wonOverBase:
			removed++
		}
	}
	return added, replaced, removed
}
