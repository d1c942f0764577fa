// Package v21 reads and writes the pages of Lance formats 2.1 and 2.2.
//
// Only leaves have columns. Each repeats the shape of the lists and structs
// around it as levels: an entry for every value, and for every place where a
// null or an empty list cuts the way to a value short.
package v21

import (
	"bytes"

	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
)

// levels are entries counted from the top-level field, where Lance counts from
// the leaf and anew in each page. So they mean the same for all leaves and pages.
type levels struct {
	len int
	// repeats is 0 where a row starts, and k where an entry continues the k-th
	// list from the outside. It is nil if there are no lists.
	repeats []uint8
	// stops says where each entry is cut short. It may be nil if none is.
	stops []uint8
}

// present is the stop of an entry that is not cut short.
const present = 255

func nullStop(n *fields.Node) uint8  { return uint8(2 * n.Depth) }
func emptyStop(n *fields.Node) uint8 { return uint8(2*n.Depth + 1) }

// slotStop returns the least stop of an entry that has a slot in the field's
// array. The fields of a null struct have slots; a null list's items do not.
func slotStop(n *fields.Node) uint8 {
	for around := n.Parent; around != nil; around = around.Parent {
		if around.Shape == fields.List {
			return emptyStop(around) + 1
		}
	}
	return 0
}

func (l *levels) repeat(entry int) uint8 {
	if l.repeats == nil {
		return 0
	}
	return l.repeats[entry]
}

func (l *levels) stop(entry int) uint8 {
	if l.stops == nil {
		return present
	}
	return l.stops[entry]
}

func (l levels) slice(from, to int) levels {
	l.len = to - from
	if l.repeats != nil {
		l.repeats = l.repeats[from:to]
	}
	if l.stops != nil {
		l.stops = l.stops[from:to]
	}
	return l
}

func (l *levels) rows() int {
	if l.repeats == nil {
		return l.len
	}
	return bytes.Count(l.repeats, []byte{0})
}

// slots counts the entries that stop at least as late as least.
func (l *levels) slots(least uint8) int {
	slots := l.len
	if least > 0 {
		for _, stop := range l.stops {
			if stop < least {
				slots--
			}
		}
	}
	return slots
}

func (l *levels) append(more levels) {
	l.repeats = append(values.Grow(l.repeats, len(more.repeats)), more.repeats...)
	if more.stops != nil {
		l.stops = append(values.Grow(padStops(l.stops, l.len), more.len), more.stops...)
	}
	if l.len += more.len; l.stops != nil {
		l.stops = padStops(l.stops, l.len)
	}
}

func padStops(stops []uint8, length int) []uint8 {
	stops = values.Grow(stops, length-len(stops))
	for len(stops) < length {
		stops = append(stops, present)
	}
	return stops
}
