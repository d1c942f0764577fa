package input

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// oddRows are those of a CSV file that may not be what they are taken for.
type oddRows struct {
	// separators counts the rows that have nothing else.
	separators     int
	firstSeparator int64
	// totals is the line of the last row, if that looks like a sum of the others.
	totals int64
	// header is the first line that repeats the header, as where files were joined.
	header int64
}

func (o *oddRows) merge(later oddRows, hasRows bool) {
	o.separators, o.firstSeparator = o.separators+later.separators, cmp.Or(o.firstSeparator, later.firstSeparator)
	if o.header = cmp.Or(o.header, later.header); hasRows {
		o.totals = later.totals
	}
}

var totalsRow = regexp.MustCompile(`(?i)^[\s",;|]*((grand |sub-?)?total[se]?|sum|(gesamt)?summe|gesamt|totaal|summa|итого|合計|合计)[ :"]*([,;|\t]|$)`)

func (s *Source) noteRows(f *file) {
	if f.odd.separators > 0 {
		s.warn(fmt.Sprintf("%s: skipped %s of nothing but separators, from line %d", f.name, plural.Of(f.odd.separators, "row"), f.odd.firstSeparator))
	}
	if f.odd.header > 0 {
		s.warn(fmt.Sprintf("%s: line %d repeats the header, but is read as data; if files were joined, give them one by one", f.name, f.odd.header))
	}
	if f.odd.totals > 0 {
		s.warn(fmt.Sprintf("%s: line %d looks like a row of totals, but is read as data; --skip-footer 1 leaves it out", f.name, f.odd.totals))
	}
}

var (
	datedName = regexp.MustCompile(`(?i:(^|_)(date|datum|day|time|timestamp|ts|dt|dob|born|created|updated|modified|due|start|end)(_|$)|_(at|on)$|^date|date$)|[a-z](At|On|Date|Time)$`)
	withUnit  = regexp.MustCompile(`^[-(]?(\p{Sc} ?-?[0-9][0-9.,]*|[0-9][0-9.,]*[ \x{a0}]?[\p{Sc}%])\)?$`)
)

// noteGuess says why a new column has its type, where that may be a surprise.
func (s *Source) noteGuess(name string, column *shape) {
	switch kind := column.resolve().Kind; {
	case kind == schema.Variant && column.oddity != "" && column.seen&(seenLiteral|seenObject|seenArray) == seenLiteral:
		s.warn(fmt.Sprintf("column %q is a VARIANT, because it has text such as %s among other values", name, text.Quote(column.oddity)))
	case kind != schema.String:
		if days, _ := strconv.ParseFloat(column.firstNumber, 64); column.numeric() && column.before == 5 && days > 20_000 && days < 60_000 && datedName.MatchString(name) {
			s.warn(fmt.Sprintf("column %q is read as numbers; if %s is a spreadsheet's date, give --serial-dates 1900 --column-types %s:%s",
				name, column.firstNumber, name, map[bool]schema.Kind{true: schema.Date, false: schema.LocalTimestamp}[kind == schema.Long]))
		}
	case column.doubt != nil:
		s.warn(fmt.Sprintf("column %q is read as text, because %v", name, column.doubt))
	case column.seen&seenSpaced != 0 && column.texts == 0:
		s.warn(fmt.Sprintf("column %q is read as text, because spaces part its digits; if it holds amounts, give --column-types %s:long", name, name))
	case column.texts > 0 && column.texts == column.localDates:
		s.warn(fmt.Sprintf("column %q is read as text, because %s is not an ISO date; to read it as one, give --column-types %s:%s",
			name, text.Quote(column.oddity), name, map[bool]schema.Kind{false: schema.Date, true: schema.LocalTimestamp}[strings.Contains(column.oddity, ":")]))
	case withUnit.MatchString(column.oddity):
		s.warn(fmt.Sprintf("column %q is read as text, because of the unit in %s", name, text.Quote(column.oddity)))
	case column.texts > 0 && column.texts*3 <= column.values:
		s.warn(fmt.Sprintf("column %q is read as text, because of %s such as %s among %d that are not",
			name, plural.Of(column.texts, "text value"), text.Quote(column.oddity), column.values-column.texts))
	}
}
