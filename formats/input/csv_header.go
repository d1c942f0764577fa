package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// sampleRows is how many rows settle a file's dialect.
const sampleRows = 50

// sampledRow is a row of a file's head, as one dialect reads it.
type sampledRow struct {
	cells []cell
	// filled counts the cells that are not blank.
	filled         int
	line, nextLine int64
	end            int
}

// opening is how a file starts, as one dialect reads it.
type opening struct {
	dialect
	// rows has no blank ones. The first is the header.
	rows   []sampledRow
	titled bool
	err    *errs.InputError
}

func readOpening(d dialect, head sample, line int64, mayBeTitled bool) opening {
	o := opening{dialect: d}
	scanner := csvScanner{dialect: d, text: head.text, at: head.start, line: line}
	for len(o.rows) < sampleRows && scanner.more() {
		if o.err = scanner.scan(); o.err != nil {
			o.err.Line = scanner.rowLine
			break
		}
		if !scanner.more() && !head.whole {
			break
		}
		row := sampledRow{cells: slices.Clone(scanner.cells), line: scanner.rowLine, nextLine: scanner.line, end: scanner.at}
		for i, c := range row.cells {
			if row.cells[i].text = strings.Clone(c.text); text.Trim(c.text) != "" {
				row.filled++
			}
		}
		if row.filled > 0 {
			o.rows = append(o.rows, row)
		}
	}
	if mayBeTitled {
		o.dropTitle()
	}
	return o
}

// dropTitle passes short rows above a wider row of names. A blank row must part
// them, unless they fill one cell and a table of three columns or more follows.
func (o *opening) dropTitle() {
	widest := 0
	for i := 1; i < len(o.rows); i++ {
		if widest = max(widest, o.rows[i-1].filled); widest > 2 {
			return
		}
		row := o.rows[i]
		parted := row.line > o.rows[i-1].nextLine
		unmistakable := widest == 1 && row.filled > 2 && i+1 < len(o.rows) && len(o.rows[i+1].cells) == len(row.cells)
		if (parted || unmistakable) && row.filled > max(widest, len(o.rows[0].cells)-1) && !slices.ContainsFunc(row.cells, isValue) {
			o.rows, o.titled = o.rows[i:], true
			return
		}
	}
}

func isValue(c cell) bool { return c.text != "" && strings.ContainsAny(c.text[:1], "-0123456789") }

// score is how well a dialect fits: 0 if it does not split the header, and
// otherwise the rows that are as wide as the header, and then that width.
func (o opening) score() int {
	if len(o.rows) == 0 || len(o.rows[0].cells) == 1 {
		return 0
	}
	width, score := len(o.rows[0].cells), 0
	for _, row := range o.rows {
		if len(row.cells) == width {
			score += 2 * maxColumns
		}
	}
	return score + width
}

// findOpening tries each separator, unless the options name one, or the file does as it does for Excel.
func findOpening(head sample, tabs bool, options *Options) opening {
	separators, newline, line := ",;\t|", head.newline(), int64(1)
	if tabs {
		separators = "\t,;|"
	}
	first, _, _ := strings.Cut(head.text[head.start:], string(newline))
	if named, ok := strings.CutPrefix(strings.Trim(first, "\"\r"), "sep="); ok && len(named) == 1 && named != `"` && named[0] != newline {
		separators, line, head.start = named, 2, min(head.start+len(first)+1, len(head.text))
	}
	separators = cmp.Or(options.Separator, separators)
	for ; line < int64(options.HeaderLine) && head.start < len(head.text); line++ {
		_, rest, _ := strings.Cut(head.text[head.start:], string(newline))
		head.start = len(head.text) - len(rest)
	}
	var best opening
	for i, separator := range []byte(separators) {
		o := readOpening(dialect{separator: separator, newline: newline}, head, line, options.HeaderLine == 0)
		if o.looksPadded() {
			o = readOpening(dialect{separator: separator, newline: newline, padded: true}, head, line, options.HeaderLine == 0)
		}
		if i == 0 || o.score() > best.score() {
			best = o
		}
		if tabs && i == 0 && o.score() > 0 {
			break
		}
	}
	return best
}

func (o opening) looksPadded() bool {
	return o.score() > 0 && !slices.ContainsFunc(o.rows[0].cells[1:], func(c cell) bool { return c.quoted || !strings.HasPrefix(c.text, " ") })
}

// headers returns the names of the cells of each row. Some may be empty.
func (o opening) headers() ([]string, *errs.InputError) {
	header := o.rows[0]
	names, seen := make([]string, len(header.cells)), map[string]bool{}
	seen[indexColumn] = strings.TrimSpace(header.cells[0].text) == ""
	for i, c := range header.cells {
		names[i] = strings.TrimSpace(c.text)
		switch {
		case !utf8.ValidString(c.text):
			return nil, &errs.InputError{Line: header.line, Cause: "the header is not valid UTF-8", Remedy: encodingRemedy}
		case names[i] != "" && seen[fold(names[i])]:
			return nil, &errs.InputError{
				Line: header.line, Column: names[i], Cause: "the header has this name twice, case aside", Remedy: "rename or drop one of the columns",
			}
		}
		seen[fold(names[i])] = true
	}
	// Some programs end every row but the header with a separator.
	if len(o.rows) > 2 && !slices.ContainsFunc(o.rows[1:], func(row sampledRow) bool {
		return len(row.cells) != len(names)+1 || !row.cells[len(names)].blank()
	}) {
		names = append(names, "")
	}
	return names, nil
}

func newCSVFormat(s *Source, f *file, head sample, tabs bool) (format, error) {
	o := findOpening(head, tabs, &s.options)
	if len(o.rows) == 0 {
		switch {
		case o.err != nil:
		case head.whole && s.options.HeaderLine > 1:
			o.err = &errs.InputError{Cause: fmt.Sprintf("there is nothing from line %d on", s.options.HeaderLine), Remedy: "check --header-line"}
		case head.whole:
			return nil, nil
		default:
			o.err = &errs.InputError{Cause: fmt.Sprintf("no header ends within the limit of %d KiB", headSize>>10), Remedy: "start the file with a row of names"}
		}
		o.err.File = f.name
		return nil, o.err
	}
	headers, err := o.headers()
	if err != nil {
		err.File = f.name
		return nil, err
	}
	if o.titled {
		s.warn(fmt.Sprintf("%s: the header is on line %d; the title above it is skipped", f.name, o.rows[0].line))
	}
	format := &csvFormat{
		source: s, file: f, dialect: o.dialect, headers: headers,
		layout: layout{skip: o.rows[0].end, line: o.rows[0].nextLine, newline: o.newline, cut: o.cut},
	}
	format.layout.footer, format.layout.filler = s.options.SkipFooter, " \t\r\n"+string(o.separator)
	for i := 1; i < len(headers); i++ {
		if headers[i] == "" {
			format.unnamed = append(format.unnamed, i)
		}
	}
	return format, nil
}
