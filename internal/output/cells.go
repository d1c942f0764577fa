package output

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/mattn/go-runewidth"

	"github.com/parkalake/parka/schema"
)

const (
	ellipsis = "…"
	// mostWidth is where JSON and bytes are cut, however wide the terminal.
	mostWidth = 60
	// mostBytes is where any cell is cut, so that one huge value is not held, nor other rows padded to it.
	mostBytes = 1024
	// shownElements are the first of a long vector.
	shownElements = 3
)

// cells returns a reader of a column's text for a terminal.
func (p *printer) cells(values arrow.Array, f schema.Field) func(row int) string {
	plain := p.plain(values, f)
	if f.Type.Kind == schema.Vector && f.Type.Dimension > shownElements+1 {
		plain = vectorStarts(values.(*array.FixedSizeList))
	}
	plain = orElse(values, "NULL", plain)
	bulky := !f.Type.Scalar() || f.Type.Kind == schema.Bytes || f.Type.Kind == schema.Fixed
	return func(row int) string {
		p.scratch = plain(p.scratch[:0], row)
		if len(p.scratch) > mostBytes {
			p.scratch = append(bytes.ToValidUTF8(p.scratch[:mostBytes], nil), ellipsis...)
		}
		cell := Visible(string(p.scratch))
		if bulky {
			return shorten(cell)
		}
		return cell
	}
}

func vectorStarts(vectors *array.FixedSizeList) appender {
	element := vectorElements(vectors)
	return func(dst []byte, row int) []byte {
		start, end := vectors.ValueOffsets(row)
		dst = append(dst, '[')
		for i := range shownElements {
			dst = append(element(dst, int(start)+i), ',')
		}
		return fmt.Appendf(dst, "%s %d more]", ellipsis, end-start-shownElements)
	}
}

func shorten(cell string) string { return runewidth.Truncate(cell, mostWidth, ellipsis) }

// steers reports whether a terminal would obey r and not just show it.
func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Visible escapes control codes and bytes that are not UTF-8, as Go would.
func Visible(cell string) string {
	if utf8.ValidString(cell) && !strings.ContainsFunc(cell, steers) {
		return cell
	}
	var shown strings.Builder
	for cell != "" {
		r, size := utf8.DecodeRuneInString(cell)
		char := cell[:size]
		if steers(r) || r == utf8.RuneError && size == 1 {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		shown.WriteString(char)
		cell = cell[size:]
	}
	return shown.String()
}
