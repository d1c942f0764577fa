package output

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func csvHeader(columns *schema.Schema, inert bool) []byte {
	var header []byte
	for i, f := range columns.Fields {
		if i > 0 {
			header = append(header, ',')
		}
		header = cellAppender(inert)(header, f.Name)
	}
	return append(header, '\n')
}

func csvRows(columns *schema.Schema, inert bool) func(*printer, arrow.RecordBatch) appender {
	return func(p *printer, batch arrow.RecordBatch) appender {
		cells := make([]appender, len(columns.Fields))
		for i, f := range columns.Fields {
			cells[i] = orElse(batch.Column(i), "", p.csv(batch.Column(i), f, inert))
		}
		return func(dst []byte, row int) []byte {
			for i, cell := range cells {
				if i > 0 {
					dst = append(dst, ',')
				}
				dst = cell(dst, row)
			}
			return dst
		}
	}
}

// plain spells a scalar without quotes, and anything else as JSON. It is for rows that are not null.
func (p *printer) plain(values arrow.Array, f schema.Field) appender {
	if f.Type.Scalar() {
		return text.Appender(values, f.Type)
	}
	return p.json(values, f.Type, f.Name)
}

func (p *printer) csv(values arrow.Array, f schema.Field, inert bool) appender {
	if texts, ok := values.(*array.String); ok && !inert {
		return func(dst []byte, row int) []byte { return appendCSVCell(dst, texts.Value(row)) }
	}
	plain := p.plain(values, f)
	isText := slices.Contains([]schema.Kind{schema.String, schema.Enum, schema.Bytes, schema.Fixed}, f.Type.Kind)
	if f.Type.Scalar() && !isText {
		return plain // never empty, and nothing in it needs quotes
	}
	// JSON starts no formula, since a string keeps its quotes.
	appendCell := cellAppender(inert && isText)
	return func(dst []byte, row int) []byte {
		p.scratch = plain(p.scratch[:0], row)
		return appendCell(dst, text.View(p.scratch))
	}
}

func cellAppender(inert bool) func(dst []byte, value string) []byte {
	if inert {
		return appendInertCell
	}
	return appendCSVCell
}

func appendInertCell(dst []byte, value string) []byte { return appendCSVCell(dst, Inert(value)) }

// Inert marks text as such, where a spreadsheet would take it for a formula.
func Inert(value string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(value, " \u00a0\ufeff\x00"))
	if strings.ContainsRune("=+-@\t\r\n＝＋－＠", first) {
		return "'" + value
	}
	return value
}

// needsQuotes covers the other usual separators too, so that no reader splits a cell.
func needsQuotes(word uint64) bool {
	return below(word, ' ')|holds(word, '"')|holds(word, ',')|holds(word, ';') != 0
}

// appendCSVCell quotes as RFC 4180 does. It also quotes the empty string, to tell
// it from null, and outer spaces, which some readers trim.
func appendCSVCell(dst []byte, value string) []byte {
	if value != "" && value[0] != ' ' && value[len(value)-1] != ' ' && !anyWord(value, needsQuotes) {
		return append(dst, value...)
	}
	dst = append(dst, '"')
	for {
		before, after, found := strings.Cut(value, `"`)
		if dst = append(append(dst, before...), '"'); !found {
			return dst
		}
		dst, value = append(dst, '"'), after
	}
}
