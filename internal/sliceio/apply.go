package sliceio

import (
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
)

// Values of entry.met.
const (
	unmet uint32 = iota
	wonOverBase
	lostToBase
)

func (e *entry) beatsBase(rank merge.Rank) bool {
	return e.imposed || e.Beats(merge.Version{Rank: rank})
}

// apply picks the rows that base rows amount to under the logs. Several goroutines may call it.
func (f *Fold) apply(base arrow.RecordBatch) (*picks, error) {
	keys, rank, err := f.table.Versions(base)
	if err != nil {
		return nil, err
	}
	baseSource, runStart := len(f.rows), 0
	hits := f.keys.FindAll(keys, make([]keyset.Hit, 0, min(keys.Len(), f.Len())))
	kept := f.blender.newPicks(f.rows, base, min(2*len(hits)+1, keys.Len()))
	leaveOut := func(row int) {
		kept.addRun(baseSource, runStart, row-runStart)
		runStart = row + 1
	}
	f.warm(hits)
	for _, hit := range hits {
		e, row := &f.entries[hit.ID], int(hit.Row)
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
			if !f.defers || !atomic.CompareAndSwapUint32(&e.deferred, 0, 1) {
				kept.add(e)
			}
		}
	}
	leaveOut(keys.Len())
	return kept, nil
}

// warm reads entries ahead, since an atomic store would wait for each miss of the cache in turn.
func (f *Fold) warm(hits []keyset.Hit) {
	var sum int32
	for _, hit := range hits {
		sum += f.entries[hit.ID].row
	}
	runtime.KeepAlive(sum)
}

// settle is apply for base rows that are not wanted themselves: it only strikes
// out the log rows that lose to them.
func (f *Fold) settle(base arrow.RecordBatch) error {
	keys, rank, err := f.table.Versions(base)
	if err != nil {
		return err
	}
	for _, hit := range f.keys.FindAll(keys, nil) {
		if e := &f.entries[hit.ID]; !e.beatsBase(rank(int(hit.Row))) {
			atomic.StoreUint32(&e.met, lostToBase)
		}
	}
	return nil
}

// eachRest picks the log rows that no base row has dealt with.
func (f *Fold) eachRest(visit func(*picks) error) error {
	rest, limit := f.blender.newPicks(f.rows, nil, 0), 0
	for id := range f.entries {
		e := &f.entries[id]
		if e.Kind != merge.Row || e.met != unmet && e.deferred == 0 {
			continue
		}
		if limit == 0 {
			limit = BatchRows(f.rows)
		}
		if rest.add(e); rest.rows() == limit {
			if err := visit(rest); err != nil {
				return err
			}
			rest = f.blender.newPicks(f.rows, nil, 0)
		}
	}
	if rest.rows() == 0 {
		return nil
	}
	return visit(rest)
}
