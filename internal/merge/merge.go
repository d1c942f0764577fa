// Package merge is Hudi's rule for which of two versions of a key stands.
// De-duplication, lookups, scans, copy-on-write and compaction all decide by it.
package merge

import (
	"cmp"
	"strings"
)

// Kind is what a version does to its key.
type Kind uint8

const (
	// Row gives the key a row.
	Row Kind = iota
	// Delete removes the row, and competes by its ordering value like a row.
	Delete
	// Erase is a delete without an ordering value. It beats whatever came before,
	// and loses to whatever comes after.
	Erase
)

// Rank stands for a row's ordering values, and compares as they do. Under
// commit-time ordering every rank is zero.
type Rank struct {
	number int64
	text   string
}

// Detached returns a rank that does not keep the batch that it came from alive.
func (r Rank) Detached() Rank { return Rank{r.number, strings.Clone(r.text)} }

// Version is one state of a key.
type Version struct {
	Rank Rank
	Kind Kind
}

// Beats reports whether v stands when it is written after older. A tie goes to v.
func (v Version) Beats(older Version) bool {
	if v.Kind == Erase || older.Kind == Erase {
		return true
	}
	return cmp.Or(cmp.Compare(v.Rank.number, older.Rank.number), strings.Compare(v.Rank.text, older.Rank.text)) >= 0
}

// Listed returns what an entry of a delete block amounts to when it is logged
// after older: it does not weaken an Erase into a delete that a row could beat.
func (v Version) Listed(older Version) Version {
	if older.Kind == Erase {
		return older
	}
	return v
}
