package input

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// rivals are the pairs of notations that may give one cell two meanings.
var rivals = map[notation][2]notation{numberNotations: {decimalPoint, decimalComma}, dateNotations: {dayFirst, monthFirst}}

// tryNotations reports whether one of two rivals reads a cell. If only one does, the other is ruled
// out. A cell that neither reads is a bad one, and says nothing of how the rest are written.
func (s *shape) tryNotations(cell string, one, other notation) bool {
	var buffers [2][64]byte
	first, firstReads := one.appendPlain(buffers[0][:0], cell)
	second, secondReads := other.appendPlain(buffers[1][:0], cell)
	switch {
	case !firstReads && !secondReads:
		return false
	case !firstReads:
		s.ruledOut, first = s.ruledOut|one, second
	case !secondReads:
		s.ruledOut, second = s.ruledOut|other, first
	}
	if string(first) != string(second) {
		s.seen |= seenTwoWays
	}
	if string(first) != cell || string(second) != cell {
		s.seen |= seenLocal
	}
	return true
}

// strays counts the texts that are in no notation.
func (s *shape) strays() int { return s.texts - s.localNumbers - s.localDates }

// observeText takes a value that is no plain number or date. Only in a cell may it be a local number.
func (s *shape) observeText(value string, isCell bool) {
	if s.oddity == "" {
		s.oddity = strings.Clone(value[:min(len(value), 100)])
	}
	// In a column of prose the search soon ends.
	const patience, longest = 32, 60
	switch {
	case 2*s.strays() > patience+s.values || len(value) > longest:
	case isCell && s.tryNotations(value, decimalPoint, decimalComma):
		if s.localNumbers++; isAddress(value) {
			s.addresses++
		}
	case s.tryNotations(value, dayFirst, monthFirst):
		s.localDates++
	}
	s.texts++
}

func isAddress(value string) bool {
	if strings.Count(value, ".") != 3 {
		return false
	}
	for part := range strings.SplitSeq(value, ".") {
		if _, err := strconv.ParseUint(part, 10, 8); err != nil {
			return false
		}
	}
	return true
}

// onlyAddresses reports whether every value that reads as a number could be an IPv4 address.
func (s *shape) onlyAddresses() bool {
	return s.addresses > 0 && s.addresses == s.localNumbers && s.seen&numbers == 0
}

// spelling is how one column of a text file is written.
type spelling struct {
	// notation is 0 for the plain one.
	notation notation
	// doubtful means that nothing in the file rules out the notation's rival.
	doubtful bool
	// addresses means that a new column is text, though one of numbers can take the cells.
	addresses bool
}

// settler picks a notation for each column of a file, by its own cells or else by the other columns'.
type settler struct {
	allowed, proven notation
	separator       byte
}

func newSettler(options *Options, columns *members, separator byte) settler {
	s := settler{allowed: decimalMarks[options.DecimalMark] | dateOrders[options.DateOrder], separator: separator}
	for _, column := range columns.shapes {
		for _, pair := range [...]notation{numberNotations, dateNotations} {
			if fits := s.allowed & pair &^ column.ruledOut; fits != pair && column.strays() == 0 && !column.onlyAddresses() && !s.mayBeList(fits) {
				s.proven |= fits
			}
		}
	}
	return s
}

// mayBeList is true of "1,5" in a file that is separated by commas.
func (s settler) mayBeList(fits notation) bool {
	return fits == decimalComma && s.separator == ',' && s.allowed&decimalPoint != 0
}

func (s settler) settle(column *shape) spelling {
	if column == nil || column.seen&seenLocal == 0 || 2*column.strays() > column.values {
		return spelling{}
	}
	pair := numberNotations
	if column.localDates > column.localNumbers {
		pair = dateNotations
	}
	fits := s.allowed & pair &^ column.ruledOut
	contradicted := fits == 0
	if contradicted {
		fits = s.allowed & pair
	} else if narrowed := fits & s.proven; narrowed != 0 {
		fits = narrowed
	}
	// 1.234 is taken as it stands, unless something speaks for a decimal comma, as semicolons do.
	suspect := fits == decimalComma || fits == numberNotations && s.separator == ';'
	if column.texts == column.strays() && !suspect {
		return spelling{}
	}
	open := fits == pair && (contradicted || column.seen&seenTwoWays != 0 || column.strays() > 0)
	return spelling{notation: fits & -fits, doubtful: open || s.mayBeList(fits), addresses: column.onlyAddresses()}
}

// respell returns a cell as it is written plainly, in buffer, or else unchanged.
func (s spelling) respell(cell string, buffer *[]byte) string {
	var ok bool
	if *buffer, ok = s.notation.appendPlain((*buffer)[:0], text.Trim(cell)); ok {
		return text.View(*buffer)
	}
	return cell
}

// doubt refuses a cell that the notation and its rival do not read alike.
func (s spelling) doubt(cell string) *errs.InputError {
	pair, question, remedy := rivals[numberNotations], "which mark is the decimal one", `give --decimal-mark "." or --decimal-mark ","`
	if s.notation&dateNotations != 0 {
		pair, question, remedy = rivals[dateNotations], "whether the day or the month is first", "give --date-order dmy or --date-order mdy"
	}
	var one, other []byte
	if (spelling{notation: pair[0]}).respell(cell, &one) == (spelling{notation: pair[1]}).respell(cell, &other) {
		return nil
	}
	return &errs.InputError{Cause: fmt.Sprintf("nothing in the file says %s in %s", question, text.Quote(cell)), Remedy: remedy}
}

// observe is shape.observeCell for a column with this spelling. One in doubt is text.
func (s spelling) observe(column *shape, c cell, nulls []string, buffer *[]byte) {
	if s.doubtful || s.addresses {
		if column.seen |= seenText; column.doubt == nil && !s.addresses {
			column.doubt = s.doubt(c.text)
		}
		column.observeCell(c, nulls)
		return
	}
	switch value := text.Trim(c.text); {
	case s.notation&numberNotations == 0 || value == "":
	case strings.Contains(value, " "):
		column.seen |= seenSpaced
	case len(value) <= 3 && value[len(value)-1]-'0' <= 9:
		column.seen |= seenSmall
	}
	c.text = s.respell(c.text, buffer)
	column.observeCell(c, nulls)
}

// reading is how a column's text becomes values of its target. The zero value takes it as it stands.
type reading struct {
	spelling
	// numbered means that dates may be written as numbers.
	numbered bool
}

func readingOf(kind schema.Kind, column *shape, written spelling) reading {
	if !parsed(kind) || column == nil {
		return reading{}
	}
	return reading{written, isDated(kind) && column.seen&(seenInteger|seenFraction) != 0}
}

func (r reading) append(builder *text.Builder, cell string, options *Options, buffer *[]byte) (err *errs.InputError) {
	if r.doubtful {
		if err := r.doubt(cell); err != nil {
			return err
		}
	}
	if r.notation != 0 {
		cell = r.respell(cell, buffer)
	}
	if r.numbered {
		if cell, err = dateOfNumber(cell, options.SerialDates); err != nil {
			return err
		}
	}
	return builder.AppendText(cell)
}
