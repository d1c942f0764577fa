package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// notation is a set of the local ways in which CSV files write numbers and dates.
type notation uint8

const (
	decimalPoint notation = 1 << iota // 1,234.5
	decimalComma                      // 1.234,5
	dayFirst                          // 31/01/2026
	monthFirst                        // 1/31/2026

	numberNotations = decimalPoint | decimalComma
	dateNotations   = dayFirst | monthFirst
	allNotations    = numberNotations | dateNotations
)

var (
	decimalMarks = map[string]notation{"": numberNotations, ".": decimalPoint, ",": decimalComma}
	dateOrders   = map[string]notation{"": dateNotations, "dmy": dayFirst, "mdy": monthFirst}
)

// respell returns a cell as it is written plainly, in buffer, or else unchanged.
func (n notation) respell(cell string, buffer []byte) (string, []byte) {
	buffer, ok := n.appendPlain(buffer[:0], text.Trim(cell))
	if !ok {
		return cell, buffer
	}
	return text.View(buffer), buffer
}

func (n notation) appendPlain(dst []byte, cell string) ([]byte, bool) {
	switch n {
	case decimalPoint:
		return appendNumber(dst, cell, ".", ",")
	case decimalComma:
		return appendNumber(dst, cell, ",", ".")
	default:
		return appendDate(dst, cell, n == dayFirst)
	}
}

func appendNumber(dst []byte, cell, mark, grouper string) ([]byte, bool) {
	for _, minus := range [...]string{"-", "\u2212"} {
		if rest, ok := strings.CutPrefix(cell, minus); ok {
			dst, cell = append(dst, '-'), rest
			break
		}
	}
	lead, cell := cutDigits(cell)
	dst = append(dst, lead...)
	// An ordinary space is not among these, since it is how telephone numbers are written.
	for _, grouper := range [...]string{grouper, "\u00a0", "\u202f", "'", "\u2019"} {
		for strings.HasPrefix(cell, grouper) {
			var group string
			if group, cell = cutDigits(cell[len(grouper):]); len(group) != 3 || lead == "" || len(lead) > 3 || lead[0] == '0' {
				return dst, false
			}
			dst = append(dst, group...)
		}
	}
	if rest, ok := strings.CutPrefix(cell, mark); ok {
		dst, cell = append(dst, '.'), rest
	} else if cell != "" && cell[0]|0x20 != 'e' {
		return dst, false
	}
	dst = append(dst, cell...)
	_, ok := text.SplitNumber(text.View(dst))
	return dst, ok
}

func cutDigits(cell string) (digits, rest string) {
	i := 0
	for i < len(cell) && cell[i]-'0' <= 9 {
		i++
	}
	return cell[:i], cell[i:]
}

var months = []string{
	"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december",
}

// cutDatePart takes a day, or a month by number or name, and what parts it from the next.
func cutDatePart(cell string) (part string, named bool, separator, rest string) {
	part, rest = cutDigits(cell)
	if end := strings.IndexAny(cell, " -/."); part == "" && end >= 3 {
		month := slices.IndexFunc(months, func(name string) bool { return len(name) >= end && strings.EqualFold(name[:end], cell[:end]) })
		if month >= 0 {
			part, named, rest = fmt.Sprint(month+1), true, cell[end:]
		}
	}
	after := strings.TrimLeft(rest, " -/.,")
	return part, named, rest[:len(rest)-len(after)], after
}

func appendDate(dst []byte, cell string, dayIsFirst bool) ([]byte, bool) {
	day, firstNamed, separator, cell := cutDatePart(cell)
	if day == "" || len(day) > 2 {
		return dst, false
	}
	month, secondNamed, again, cell := cutDatePart(cell)
	year, cell := cutDigits(cell)
	switch {
	case month == "" || len(month) > 2 || len(year) != 4 || year < "1500" || firstNamed && secondNamed:
		return dst, false
	case firstNamed || secondNamed:
		dayIsFirst = secondNamed
	case separator != again || separator != "/" && separator != "-" && (separator != "." || !dayIsFirst):
		return dst, false
	}
	if !dayIsFirst {
		day, month = month, day
	}
	dst = append(dst, year...)
	for _, part := range [...]string{month, day} {
		dst = append(append(dst, "-0"[:3-len(part)]...), part...)
	}
	dst = append(dst, cell...)
	_, ok := text.SplitMoment(text.View(dst))
	return dst, ok
}

// doubt says why a column's notation could not be settled.
type doubt struct {
	cause, remedy string
	// kinds are those as which the column cannot be read.
	kinds []schema.Kind
}

// settleNotations picks a notation for each column that needs one, by its own
// cells or else by the other columns'. It reports whether it picked any.
func (f *csvFormat) settleNotations() bool {
	options := f.source.options
	allowed, proven := decimalMarks[options.DecimalMark]|dateOrders[options.DateOrder], notation(0)
	for _, column := range f.file.columns.shapes {
		if fits := allowed &^ column.ruledOut; fits&(fits-1) == 0 && !f.mayBeList(fits) {
			proven |= fits
		}
	}
	notations := make([]notation, len(f.headers))
	for i := range notations {
		if column := f.file.columns.find(f.nameOf(i)); column != nil {
			notations[i], column.doubt = f.settle(column, allowed&^column.ruledOut, proven)
		}
	}
	if slices.Max(notations) != 0 {
		f.notations = notations
	}
	return f.notations != nil
}

// mayBeList is true of "1,5" in a file that is separated by commas.
func (f *csvFormat) mayBeList(fits notation) bool {
	return fits == decimalComma && f.dialect.separator == ',' && f.source.options.DecimalMark == ""
}

func (f *csvFormat) settle(column *shape, fits, proven notation) (notation, *doubt) {
	if narrowed := fits & proven; narrowed != 0 {
		fits = narrowed
	}
	switch {
	case column.seen&seenLocal == 0 && (fits != decimalComma || column.seen&seenFraction == 0):
		return 0, nil
	case fits&(fits-1) == 0 && !f.mayBeList(fits):
		return fits, nil
	case column.twoWays == "" && !f.mayBeList(fits):
		return fits & -fits, nil
	case fits&dateNotations != 0:
		return 0, &doubt{
			cause:  fmt.Sprintf("nothing in the file says whether the day or the month is first in %s", text.Quote(column.twoWays)),
			remedy: "give --date-order dmy or --date-order mdy",
			kinds:  []schema.Kind{schema.Date, schema.Timestamp, schema.LocalTimestamp},
		}
	default:
		return 0, &doubt{
			cause:  fmt.Sprintf("nothing in the file says what the comma means in %s", text.Quote(column.oddity)),
			remedy: "give --decimal-mark , or --decimal-mark .",
			kinds:  []schema.Kind{schema.Int, schema.Long, schema.Float, schema.Double, schema.Decimal},
		}
	}
}

// tryNotations rules out those in which a cell cannot be read, and reports whether any is left.
func (s *shape) tryNotations(cell string) bool {
	var buffers [2][64]byte
	for _, pair := range [...][2]notation{{decimalPoint, decimalComma}, {dayFirst, monthFirst}} {
		var readings [2][]byte
		for i, n := range pair {
			ok := s.ruledOut&n == 0
			if ok {
				readings[i], ok = n.appendPlain(buffers[i][:0], cell)
			}
			if !ok {
				s.ruledOut |= n
			}
		}
		if s.twoWays == "" && s.ruledOut&(pair[0]|pair[1]) == 0 && string(readings[0]) != string(readings[1]) {
			s.twoWays = strings.Clone(cell)
		}
	}
	return s.ruledOut != allNotations
}
