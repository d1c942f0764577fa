package input

import (
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// words is a set of the usual words for null. Each has two bits: bare and quoted.
type words uint32

func wordOf(trimmed string, quoted bool) (word words) {
	if len(trimmed) > len("#N/A") {
		return 0
	}
	switch trimmed {
	case "NA":
		word = 1 << 0
	case "N/A":
		word = 1 << 2
	case "n/a":
		word = 1 << 4
	case "#N/A":
		word = 1 << 6
	case "NULL":
		word = 1 << 8
	case "null":
		word = 1 << 10
	case "Null":
		word = 1 << 12
	case "None":
		word = 1 << 14
	case `\N`:
		word = 1 << 16
	case "<NA>":
		word = 1 << 18
	case "NaT":
		word = 1 << 20
	}
	if quoted {
		return word << 1
	}
	return word
}

// parsed reports whether a word such as NA can never be a value of this kind.
func parsed(kind schema.Kind) bool {
	switch kind {
	case schema.String, schema.Enum, schema.Bytes, schema.Fixed, schema.Variant:
		return false
	default:
		return true
	}
}

// nullWords is what one CSV file writes for null.
type nullWords struct {
	usual words
	given []string
}

// nullWords finds the words that the file uses where they cannot be values. The
// target says which columns those are, so that a small file is read like a large one.
func (f *csvFormat) nullWords(p *plan) nullWords {
	nulls := nullWords{given: f.source.options.Null}
	var texts []int
	for i, header := range f.file.columns.names {
		column := f.file.columns.shapes[i]
		kind := column.resolve().Kind
		output, wanted := p.outputs[header]
		if wanted {
			kind = p.schema.Fields[output].Type.Kind
		}
		if parsed(kind) {
			nulls.usual |= column.words
		} else if wanted {
			texts = append(texts, i)
		}
	}
	for _, i := range texts {
		f.source.noteNulled(f.file.columns.names[i], f.file.columns.shapes[i].words&nulls.usual)
	}
	return nulls
}

// noteNulled warns of the words for null that are also common values, as NA is Namibia's code.
func (s *Source) noteNulled(column string, nulled words) {
	for _, word := range []string{"NA", "None"} {
		if nulled&(wordOf(word, false)|wordOf(word, true)) != 0 {
			s.warn(fmt.Sprintf("%s in the text column %q is read as null, as in the file's other columns; if it is a value, write nulls as empty cells", word, column))
		}
	}
}

func (n *nullWords) isNull(c cell, kind schema.Kind) bool {
	trimmed := text.Trim(c.text)
	switch {
	case trimmed == "":
		holdsText := kind == schema.String || kind == schema.Bytes
		return !holdsText || c.text == "" && !c.quoted
	case n.usual&wordOf(trimmed, c.quoted) != 0 || slices.Contains(n.given, trimmed):
		return kind != schema.Variant || trimmed != "null"
	default:
		return false
	}
}
