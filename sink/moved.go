package sink

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/rows"
	"github.com/parkalake/parka/table"
)

// Debezium sends a change of key as a delete and an upsert, and the upsert leaves out the large
// values that did not change. They are under the old key: earlier in the batch, in the table,
// or, if a commit fell between the two records, in the table as it was before the delete.

// nextSpan ends a commit before a delete whose upsert is not in it, if the row's last
// version would otherwise never reach the table, where that upsert will look for it.
func (b *batch) nextSpan(start int) span {
	s := span{start, len(b.marks)}
	for cut := true; cut; {
		cut = false
		for _, d := range b.departures {
			if !s.holds(int(d.row)) || slices.ContainsFunc(b.arrivals[d.key], s.holds) {
				continue
			}
			if slices.ContainsFunc(b.within(span{start, int(d.row)}, int(d.key)), func(r keyedRow) bool { return b.marks[r.row].Op == message.Upsert }) {
				s.end, cut = int(d.row), true
			}
		}
	}
	return s
}

// gap is a value that a row lacks, and where it is: in another row, or stored under a key.
type gap struct {
	row, column int
	from        int
	storedAs    string
}

// fillMoved gives the span's rows whose keys changed the values that they had.
func (b *batch) fillMoved(ctx context.Context, s span, truncated bool) error {
	var gaps []gap
	wanted := map[string]bool{}
	for row := s.start; len(b.arrivals) > 0 && row < s.end; row++ {
		if mark := b.marks[row]; !mark.MovedHere || !mark.Partial {
			continue
		}
		for column := range b.layout.Fields {
			if !b.lacks(row, column) {
				continue
			}
			g := b.trace(s, gap{row: row, column: column})
			if gaps = append(gaps, g); g.storedAs != "" && !truncated {
				wanted[g.storedAs] = true
			}
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	stored, err := b.lookUp(ctx, wanted)
	if err != nil {
		return err
	}
	return b.fill(gaps, stored)
}

func (b *batch) lacks(row, column int) bool {
	p, within := b.locate(row)
	return p.Absent[column] != nil && p.Absent[column][within]
}

// trace follows a value back through the old key's changes, and through any change of key before those.
func (b *batch) trace(s span, g gap) gap {
	g.from = -1
	moved := g.row
	for range len(b.arrivals) + 1 { // keys may have been swapped in a ring
		p, within := b.locate(moved)
		key := p.OldKeys[within]
		earlier := b.beforeDeparture(s, key, moved)
		for len(earlier) > 0 {
			last := int(earlier[len(earlier)-1].row)
			if b.marks[last].Deletes() {
				return g
			}
			if b.marks[last].Op == message.Upsert && !b.lacks(last, g.column) {
				g.from = last
				return g
			}
			if b.marks[last].MovedHere {
				moved = last
				break
			}
			earlier = earlier[:len(earlier)-1]
		}
		if len(earlier) == 0 {
			g.storedAs = key
			break
		}
	}
	return g
}

// beforeDeparture returns a key's changes up to the delete that matches an arrival. That
// is the last one before it, or the first after if the old key's partition lags.
func (b *batch) beforeDeparture(s span, key string, arrival int) []keyedRow {
	changes := b.within(s, b.keys.Find(key))
	departs := func(r keyedRow) bool { return b.marks[r.row].MovesAway && b.marks[r.row].Deletes() }
	before := len(b.within(span{s.start, arrival}, b.keys.Find(key)))
	at := before - 1
	for at >= 0 && !departs(changes[at]) {
		at--
	}
	if later := slices.IndexFunc(changes[before:], departs); at < 0 && later >= 0 {
		at = before + later
	} else if at < 0 {
		return changes[:before]
	}
	for at > 0 && departs(changes[at-1]) { // a tombstone's delete
		at--
	}
	return changes[:at]
}

// storedRows are rows of the table, by key.
type storedRows struct {
	batches []arrow.RecordBatch
	at      map[string][2]int
}

// lookUp finds the last version of each key, going back through the commits for one that is deleted.
func (b *batch) lookUp(ctx context.Context, wanted map[string]bool) (*storedRows, error) {
	const mostCommits = 64
	stored := &storedRows{at: map[string][2]int{}}
	if err := b.read(ctx, stored, wanted, ""); err != nil || len(wanted) == 0 {
		return stored, err
	}
	timeline, err := b.target.table.Timeline(ctx)
	if err != nil {
		return nil, err
	}
	commits := timeline.Commits()
	for i := len(commits) - 2; i >= max(0, len(commits)-mostCommits) && len(wanted) > 0 && err == nil; i-- {
		err = b.read(ctx, stored, wanted, commits[i].Time)
	}
	if errors.Is(err, table.ErrExpired) {
		err = nil
	}
	return stored, err
}

// read takes the keys that it finds out of wanted.
func (b *batch) read(ctx context.Context, into *storedRows, wanted map[string]bool, asOf string) error {
	if len(wanted) == 0 {
		return nil
	}
	for found, err := range b.target.table.Scan(ctx, table.Query{Keys: slices.Sorted(maps.Keys(wanted)), AsOf: asOf}) {
		if err != nil {
			return err
		}
		found.Retain()
		if found, err = conform.Stored(found, b.layout.Nullable()); err != nil {
			return err
		}
		spell := b.layout.Keys(found)
		for row := range int(found.NumRows()) {
			if key := string(spell(nil, row)); wanted[key] {
				into.at[key] = [2]int{len(into.batches), row}
				delete(wanted, key)
			}
		}
		into.batches = append(into.batches, found)
	}
	return nil
}

// fill rebuilds each column of a part that has gaps. One whose value is nowhere stays a gap.
func (b *batch) fill(gaps []gap, stored *storedRows) error {
	type place struct{ part, column int }
	fillings := map[place]map[int][2]int{}
	for _, g := range gaps {
		from, found := stored.at[g.storedAs]
		switch {
		case g.from >= 0:
			from = [2]int{b.partOf(g.from), g.from - b.starts[b.partOf(g.from)]}
		case found:
			from[0] += len(b.parts)
		default:
			b.warnOnce(b.target, rows.Warning{Column: b.layout.Fields[g.column].Name, Text: "a row's key changed and its value did not, but the row under the old key is not to be found"})
			continue
		}
		at := place{b.partOf(g.row), g.column}
		if fillings[at] == nil {
			fillings[at] = map[int][2]int{}
		}
		fillings[at][g.row-b.starts[at.part]] = from
	}
	for at, filling := range fillings {
		if err := b.fillColumn(at.part, at.column, filling, stored); err != nil {
			return err
		}
	}
	return nil
}

// fillColumn takes rows from other batches, which count through the parts and then the stored ones.
func (b *batch) fillColumn(part, column int, filling map[int][2]int, stored *storedRows) (err error) {
	var sources []arrow.Array
	for _, p := range b.parts {
		sources = append(sources, p.Rows.Column(column))
	}
	for _, found := range stored.batches {
		sources = append(sources, found.Column(column))
	}
	p := b.parts[part]
	var selection columns.Selection
	for row := range p.Marks {
		if from, ok := filling[row]; ok {
			selection.Add(from[0], from[1])
			p.Absent[column][row] = false
		} else {
			selection.Add(part, row)
		}
	}
	all := slices.Clone(p.Rows.Columns())
	if all[column], err = columns.Gather(sources, selection); err == nil {
		p.Rows = array.NewRecordBatch(p.Rows.Schema(), all, p.Rows.NumRows())
	}
	return err
}
