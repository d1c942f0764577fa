package sink

import (
	"context"
	"iter"
	"sort"

	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/rows"
	"github.com/parkalake/parka/table"
)

// batch is the parts that go to one table in one go. Its rows are numbered through them all.
type batch struct {
	*runner
	target *target
	layout *rows.Layout
	parts  []*part

	// starts has the number of each part's first row.
	starts []int
	marks  []rows.Mark
	// keys are those that are deleted or changed, and rowsOf gives all the rows of each.
	// The order of the changes to any other key needs no care.
	keys   *keyset.Set
	rowsOf keyset.Groups[keyedRow]
	// departures are the deletes that begin a change of key. Arrivals has the upserts that end one, by the old key.
	departures []keyedRow
	arrivals   map[int32][]int
	rejected   int64
}

type keyedRow struct{ key, row int32 }

// span is the rows from start up to end.
type span struct{ start, end int }

func (s span) holds(row int) bool { return s.start <= row && row < s.end }

func (b *batch) partOf(row int) int { return sort.SearchInts(b.starts, row+1) - 1 }

func (b *batch) locate(row int) (p *part, within int) {
	i := b.partOf(row)
	return b.parts[i], row - b.starts[i]
}

// each yields the parts that have rows in s, with those rows as the part counts them.
func (b *batch) each(s span) iter.Seq2[*part, span] {
	return func(yield func(*part, span) bool) {
		for i := b.partOf(s.start); i < len(b.parts) && b.starts[i] < s.end; i++ {
			if !yield(b.parts[i], span{max(s.start-b.starts[i], 0), min(s.end-b.starts[i], len(b.parts[i].Marks))}) {
				return
			}
		}
	}
}

func (b *batch) index() error {
	b.keys, b.arrivals = keyset.New(0), map[int32][]int{}
	for _, p := range b.parts {
		if err := p.Widen(b.layout); err != nil {
			return err
		}
		start := len(b.marks)
		b.starts, b.marks = append(b.starts, start), append(b.marks, p.Marks...)
		b.noteKeys(p, start)
	}
	if b.keys.Len() == 0 {
		return nil
	}
	var found []keyedRow
	var key []byte
	for i, p := range b.parts {
		spell := b.layout.Keys(p.Rows)
		for row, mark := range p.Marks {
			if mark.Op != message.Upsert && !mark.Deletes() {
				continue
			}
			key = spell(key[:0], row)
			if id := b.keys.Find(text.View(key)); id >= 0 {
				found = append(found, keyedRow{int32(id), int32(b.starts[i] + row)})
			}
		}
	}
	b.rowsOf = keyset.Group(b.keys.Len(), found, func(r *keyedRow) int32 { return r.key })
	return nil
}

func (b *batch) noteKeys(p *part, start int) {
	spell := b.layout.Keys(p.Rows)
	var spelled []byte
	for row, mark := range p.Marks {
		switch {
		case mark.Deletes():
			before := len(spelled)
			spelled = spell(spelled, row)
			if id, _ := b.keys.Add(text.View(spelled[before:])); mark.MovesAway {
				b.departures = append(b.departures, keyedRow{int32(id), int32(start + row)})
			}
		case mark.MovedHere:
			id, _ := b.keys.Add(p.OldKeys[row])
			b.arrivals[int32(id)] = append(b.arrivals[int32(id)], start+row)
		}
	}
}

// addChanges gives a transaction the span's changes, and counts the upserts that a later delete makes void.
//
// Upserts and deletes go in separate batches, in alternate phases. A row is in the first
// phase of its kind that is no earlier than that of the last change to its key.
func (b *batch) addChanges(ctx context.Context, tx *table.Tx, s span) (dropped int64, err error) {
	truncated := false
	for row := s.end - 1; row >= s.start && !truncated; row-- {
		if truncated = b.marks[row].Op == message.Truncate; truncated {
			tx.DeleteAll()
			s.start = row + 1
		}
	}
	if s.start == s.end {
		return 0, nil
	}
	if err := b.fillMoved(ctx, s, truncated); err != nil {
		return 0, err
	}
	phases, dropped := b.phases(s)
	var selections [][]pick
	for row := s.start; row < s.end; row++ {
		phase := int(phases[row-s.start])
		if phase == noPhase || b.marks[row].Op != message.Upsert && !b.marks[row].Deletes() {
			continue
		}
		for len(selections) <= phase {
			selections = append(selections, nil)
		}
		selections[phase] = b.pickRow(selections[phase], row)
	}
	for phase, picks := range selections {
		for _, pick := range picks {
			if err := b.addPick(ctx, tx, pick, phase%2 == 1); err != nil {
				return 0, err
			}
		}
	}
	return dropped, nil
}

const noPhase = -1

// phases are even for upserts and odd for deletes.
func (b *batch) phases(s span) (phases []int32, dropped int64) {
	phases = make([]int32, s.end-s.start)
	for id := range b.keys.Len() {
		changes := b.within(s, id)
		first := len(changes) - 1
		for first > 0 && (!b.marks[changes[first].row].Deletes() || b.marks[changes[first].row].Ordered) {
			first--
		}
		var phase int32
		for i, change := range changes {
			mark := b.marks[change.row]
			switch {
			case i < first:
				if phases[int(change.row)-s.start] = noPhase; mark.Op == message.Upsert {
					dropped++
				}
				continue
			case mark.Deletes() != (phase%2 == 1):
				phase++
			}
			phases[int(change.row)-s.start] = phase
		}
	}
	return phases, dropped
}

// within returns the rows of a key that are in s.
func (b *batch) within(s span, key int) []keyedRow {
	all := b.rowsOf.Of(key)
	from := sort.Search(len(all), func(i int) bool { return int(all[i].row) >= s.start })
	return all[from:sort.Search(len(all), func(i int) bool { return int(all[i].row) >= s.end })]
}
