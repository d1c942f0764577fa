package input

import (
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// noteMistyped warns of a new column whose name is near that of a table's column which its file lacks.
func (s *Source) noteMistyped(table *schema.Schema, known matcher) {
	// So many new columns are no slips, and comparing each with each would take long.
	const mostNew = 32
	for _, f := range s.files {
		var fresh []string
		lacked := table.Names()
		for _, header := range f.columns.names {
			if at := known.find(header); at >= 0 {
				lacked[at] = ""
			} else if !schema.IsMeta(header) && !s.dropped[fold(header)] {
				fresh = append(fresh, header)
			}
		}
		if f.empty || len(fresh) > mostNew {
			continue
		}
		for _, header := range fresh {
			if meant := suggest.Nearest(avroName(header), lacked); meant != "" {
				s.warnMistyped(header, meant)
			}
		}
	}
}

func (s *Source) warnMistyped(header, meant string) {
	outcome := "which becomes null in these rows"
	if s.options.NoteAbsent {
		outcome = "which keeps its stored values"
	}
	s.warn(fmt.Sprintf("column %q is new to the table, and the input lacks %q, %s; if the name is mistyped, "+
		"correct it and write the rows again. --no-evolve refuses new columns", header, meant, outcome))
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
