package input

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// noteMistyped warns of a new column or struct member whose name is near that of a table's which its file lacks.
func (s *Source) noteMistyped(table *schema.Schema, known matcher) {
	for _, f := range s.files {
		if !f.empty {
			s.compareNames("", &f.columns, table, known.find)
		}
	}
}

// compareNames looks at one level, below the path that prefix spells.
func (s *Source) compareNames(prefix string, given *members, stored *schema.Schema, find func(name string) int) {
	var fresh []string
	lacked := stored.Names()
	for i, name := range given.names {
		switch at := find(name); {
		case prefix == "" && (schema.IsMeta(name) || s.dropped[fold(name)]):
		case at < 0:
			fresh = append(fresh, name)
		default:
			lacked[at] = ""
			if f := stored.Fields[at]; f.Type.Kind == schema.Struct {
				parts := &schema.Schema{Fields: f.Type.Fields}
				s.compareNames(prefix+f.Name+".", &cmp.Or(given.shapes[i].inside, given.shapes[i]).members, parts, parts.Index)
			}
		}
	}
	// More new names than this are no slips, and comparing each with each would take long.
	if len(fresh) > 32 {
		return
	}
	outcome := "which becomes null in these rows"
	if s.options.NoteAbsent && prefix == "" {
		outcome = "which keeps its stored values"
	}
	for _, name := range fresh {
		if meant := suggest.Nearest(avroName(name), lacked); meant != "" {
			s.warn(fmt.Sprintf("column %q is new to the table, and the input lacks %q, %s; if the name is mistyped, "+
				"correct it and write the rows again. --no-evolve refuses new columns", prefix+name, prefix+meant, outcome))
		}
	}
}

// noteStaysText warns that the option which would have settled a new column comes too late for a stored one.
func (s *Source) noteStaysText(name string, sightings []sighting) {
	for _, option := range []struct {
		flag, given, values string
		settles             notation
	}{
		{"--date-order", s.options.DateOrder, "dates", dateNotations},
		{"--decimal-mark", s.options.DecimalMark, "numbers", numberNotations},
	} {
		if option.given != "" && slices.ContainsFunc(sightings, func(seen sighting) bool { return seen.writtenIn(option.settles) }) {
			s.warn(fmt.Sprintf("column %q is text in the table, and %s cannot change a stored column, so its values are stored as they stand; "+
				"to have %s, write to a new table", name, option.flag, option.values))
		}
	}
}

// writtenIn reports whether all of a column's values are dates, or numbers, in one of these notations.
func (s sighting) writtenIn(notations notation) bool {
	csv, isCSV := s.file.format.(*csvFormat)
	if !isCSV {
		return notations == dateNotations && s.texts > 0 && s.texts == s.localDates
	}
	at := slices.Index(s.file.columns.shapes, s.shape)
	for i, written := range csv.spellings {
		if written.notation&notations != 0 && csv.nameOf(i) == s.file.columns.names[at] {
			return s.resolve().Kind != schema.String
		}
	}
	return false
}
