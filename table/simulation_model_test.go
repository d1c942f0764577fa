package table

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

// simEvent is a write that may have happened, or a read, between two steps of a run.
type simEvent struct {
	who        string
	began, end int
	upserts    []simRow
	deletes    []simRow
	// unknown marks a write that happened at any time after it began, or never.
	unknown bool
	// read marks a read, of all rows or of those with one ID, and saw holds its rows.
	read      bool
	only, saw string
}

func (e simEvent) String() string {
	if e.read {
		return fmt.Sprintf("%5d-%5d %s reads %q%s", e.began, e.end, e.who, e.saw, strings.TrimSuffix(" of "+e.only, " of "))
	}
	return fmt.Sprintf("%5d-%5d %s upserts %q, deletes %q, outcome unknown: %t", e.began, e.end, e.who, simText(e.upserts), simText(e.deletes), e.unknown)
}

// simModel is the map that a table must behave as.
type simModel struct {
	index Index
	rows  map[string]simRow
}

func (m simModel) key(row simRow) string {
	if m.index == PartitionIndex {
		return row.ID + "/" + row.Region
	}
	return row.ID
}

func (m simModel) after(e simEvent) simModel {
	m.rows = maps.Collect(maps.All(m.rows))
	for _, row := range e.upserts {
		if stored, ok := m.rows[m.key(row)]; !ok || row.TS >= stored.TS {
			m.rows[m.key(row)] = row
		}
	}
	for _, row := range e.deletes {
		delete(m.rows, m.key(row))
	}
	return m
}

func (m simModel) scan(only string) string {
	return simText(slices.DeleteFunc(slices.Collect(maps.Values(m.rows)), func(row simRow) bool { return only != "" && row.ID != only }))
}

// explains reports whether the events can be put in one order, each between its
// beginning and its end, in which every read sees the map as it then is.
func (m simModel) explains(events []simEvent) bool {
	tried := map[string]bool{}
	placed := make([]byte, len(events))
	var search func(m simModel) bool
	search = func(m simModel) bool {
		rows, deadline := m.scan(""), math.MaxInt
		if tried[string(placed)+rows] {
			return false
		}
		tried[string(placed)+rows] = true
		for i, e := range events {
			if placed[i] == 0 && !e.unknown {
				deadline = min(deadline, e.end)
			}
		}
		for i, e := range events {
			if placed[i] != 0 || e.began > deadline || e.read && e.saw != m.scan(e.only) {
				continue
			}
			if placed[i] = 1; search(m.after(e)) {
				return true
			}
			placed[i] = 0
		}
		return deadline == math.MaxInt
	}
	return search(m)
}

func TestTheSimulationsModelRejectsWhatItShould(t *testing.T) {
	write := func(began, end int, rows string) simEvent {
		return simEvent{began: began, end: end, upserts: simRows(rows)}
	}
	read := func(began, end int, rows string) simEvent {
		return simEvent{began: began, end: end, read: true, saw: rows}
	}
	maybe := simEvent{began: 1, end: 2, upserts: simRows("a@1/n"), unknown: true}
	for name, events := range map[string][]simEvent{
		"good: a read beside a write":  {write(1, 5, "a@1/n"), read(2, 3, ""), read(3, 4, "a@1/n")},
		"good: unknown, and late":      {maybe, read(3, 4, ""), read(5, 6, "a@1/n")},
		"good: unknown, and never":     {maybe, read(3, 4, "")},
		"good: a lower row loses":      {write(1, 2, "a@2/n"), write(3, 4, "a@1/s"), read(5, 6, "a@2/n")},
		"bad: a lost commit":           {write(1, 2, "a@1/n"), read(3, 4, "")},
		"bad: a refused commit":        {read(3, 4, "a@1/n")},
		"bad: half a commit":           {write(1, 5, "a@1/n b@1/n"), read(2, 3, "a@1/n")},
		"bad: a duplicate":             {write(1, 4, "a@1/n"), write(2, 3, "a@2/s"), read(5, 6, "a@1/n a@2/s")},
		"bad: a commit that goes back": {maybe, read(3, 4, "a@1/n"), read(5, 6, "")},
	} {
		if got := (simModel{}).explains(events); got != strings.HasPrefix(name, "good") {
			t.Errorf("%s: explained: %t", name, got)
		}
	}
}
