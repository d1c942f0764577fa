package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// rivals are the pairs of notations that may give one cell two meanings.
var rivals = [...][2]notation{{decimalPoint, decimalComma}, {dayFirst, monthFirst}}

// tryNotations rules out those in which a cell cannot be read.
func (s *shape) tryNotations(cell string) {
	var buffers [2][64]byte
	for _, pair := range rivals {
		var readings [2][]byte
		for i, n := range pair {
			ok := s.ruledOut&n == 0
			if ok {
				readings[i], ok = n.appendPlain(buffers[i][:0], cell)
			}
			if !ok {
				s.ruledOut |= n
			} else if string(readings[i]) != cell {
				s.seen |= seenLocal
			}
		}
		if s.twoWays == "" && s.ruledOut&(pair[0]|pair[1]) == 0 && string(readings[0]) != string(readings[1]) {
			s.twoWays = strings.Clone(cell)
		}
	}
}

// spelling is how one column of a CSV file is written.
type spelling struct {
	// notation is 0 for the plain one.
	notation notation
	// doubtful means that nothing in the file rules out the notation's rival.
	doubtful bool
}

// settleSpellings picks a notation for each column, by its own cells or else by
// the other columns'. It reports whether any is not the plain one.
func (f *csvFormat) settleSpellings() bool {
	options := f.source.options
	allowed, proven := decimalMarks[options.DecimalMark]|dateOrders[options.DateOrder], notation(0)
	for _, column := range f.file.columns.shapes {
		if fits := allowed &^ column.ruledOut; fits&(fits-1) == 0 && !f.mayBeList(fits) {
			proven |= fits
		}
	}
	for i := range f.spellings {
		if column := f.file.columns.find(f.nameOf(i)); column != nil {
			f.spellings[i] = f.settle(column, allowed&^column.ruledOut, proven)
		}
	}
	return slices.ContainsFunc(f.spellings, func(s spelling) bool { return s.notation != 0 })
}

// mayBeList is true of "1,5" in a file that is separated by commas.
func (f *csvFormat) mayBeList(fits notation) bool {
	return fits == decimalComma && f.dialect.separator == ',' && f.source.options.DecimalMark == ""
}

func (f *csvFormat) settle(column *shape, fits, proven notation) spelling {
	if narrowed := fits & proven; narrowed != 0 {
		fits = narrowed
	}
	// 1.234 is taken as it stands, unless something speaks for a decimal comma, as semicolons do.
	suspect := fits == decimalComma || fits == numberNotations && f.dialect.separator == ';'
	if column.seen&seenLocal == 0 || column.texts == 0 && !suspect {
		return spelling{}
	}
	return spelling{notation: fits & -fits, doubtful: f.mayBeList(fits) || fits&(fits-1) != 0 && column.twoWays != ""}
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
	pair, question, remedy := rivals[0], "which mark is the decimal one", `give --decimal-mark "." or --decimal-mark ","`
	if s.notation&dateNotations != 0 {
		pair, question, remedy = rivals[1], "whether the day or the month is first", "give --date-order dmy or --date-order mdy"
	}
	var one, other []byte
	if (spelling{notation: pair[0]}).respell(cell, &one) == (spelling{notation: pair[1]}).respell(cell, &other) {
		return nil
	}
	return &errs.InputError{Cause: fmt.Sprintf("nothing in the file says %s in %s", question, text.Quote(cell)), Remedy: remedy}
}

// observe is shape.observeCell for a column with this spelling. One in doubt is text.
func (s spelling) observe(column *shape, c cell, nulls []string, buffer *[]byte) {
	switch {
	case s.doubtful:
		if column.seen |= seenText; column.doubt == nil {
			column.doubt = s.doubt(c.text)
		}
	case s.notation != 0:
		c.text = s.respell(c.text, buffer)
	}
	column.observeCell(c, nulls)
}
