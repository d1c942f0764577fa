package output

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/schema"
)

const (
	// sampleRows are held back to set the widths. The rest stream.
	sampleRows = 1000
	// leastWidth is as far as a column of text shrinks before columns are left out.
	leastWidth = 16
	// leastSummary keeps the counts in the last line, however narrow the terminal.
	leastSummary = 60
	gap          = "  "
)

// table aligns rows for a terminal.
type table struct {
	w       *bufio.Writer
	columns []*tableColumn
	width   int        // of the terminal
	spare   int        // cells of the terminal's width that no column has taken
	sample  [][]string // until the header is written
	started bool
	rows    int64
}

type tableColumn struct {
	field  schema.Field
	title  string
	number bool // aligned right
	rigid  bool // never cut, since a part of a number or a time misleads
	wanted int  // width of the widest cell in the sample
	width  int  // 0 if the column is left out
}

func newTable(w io.Writer, columns *schema.Schema, width int) *table {
	if width <= 0 {
		width = math.MaxInt32
	}
	t := &table{w: bufio.NewWriter(w), width: width, spare: width}
	for _, f := range columns.Fields {
		c := &tableColumn{field: f, title: Visible(f.Name)}
		c.wanted = max(runewidth.StringWidth(c.title), 1)
		switch f.Type.Kind {
		case schema.Int, schema.Long, schema.Float, schema.Double, schema.Decimal:
			c.number, c.rigid = true, true
		case schema.Boolean, schema.Date, schema.Time, schema.Timestamp, schema.LocalTimestamp:
			c.rigid = true
		}
		t.columns = append(t.columns, c)
	}
	return t
}

func (t *table) Write(batch arrow.RecordBatch) error {
	var p printer
	readers := make([]func(int) string, len(t.columns))
	for i, c := range t.columns {
		readers[i] = p.cells(batch.Column(i), c.field)
	}
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(readers))
		for i, read := range readers {
			if !t.started || t.columns[i].width > 0 {
				cells[i] = read(row)
			}
		}
		if p.err != nil {
			return p.err
		}
		if t.rows++; t.started {
			t.widen(cells)
			t.line(cells)
		} else if t.sample = append(t.sample, cells); len(t.sample) == sampleRows {
			t.start()
		}
	}
	return t.w.Flush()
}

func (t *table) start() {
	for _, cells := range t.sample {
		for i, c := range t.columns {
			c.wanted = max(c.wanted, runewidth.StringWidth(cells[i]))
		}
	}
	t.admit()
	t.share()
	titles, rules := make([]string, len(t.columns)), make([]string, len(t.columns))
	for i, c := range t.columns {
		titles[i], rules[i] = c.title, strings.Repeat("-", c.width)
	}
	t.line(titles)
	t.line(rules)
	for _, cells := range t.sample {
		t.line(cells)
	}
	t.sample, t.started = nil, true
}

// admit gives columns their least width while there is room: the first, then the
// last, which may be a result such as _distance, and then the rest from the left.
func (t *table) admit() {
	order := t.columns
	if last := len(order) - 1; last > 1 {
		order = append([]*tableColumn{order[0], order[last]}, order[1:last]...)
	}
	for i, c := range order {
		least := c.wanted
		if !c.rigid {
			least = min(least, leastWidth)
		}
		switch {
		case i == 0:
			c.width = min(least, t.spare)
			t.spare -= c.width
		case len(gap)+least <= t.spare:
			c.width = least
			t.spare -= len(gap) + least
		case i > 1:
			return
		}
	}
}

// share deals the spare cells out evenly among the columns that want more.
func (t *table) share() {
	for dealt := true; dealt; {
		dealt = false
		for _, c := range t.columns {
			if t.spare > 0 && 0 < c.width && c.width < c.wanted {
				c.width, t.spare, dealt = c.width+1, t.spare-1, true
			}
		}
	}
}

// widen makes room, as far as there is any, for a row that is wider than the sample.
func (t *table) widen(cells []string) {
	for i, c := range t.columns {
		if more := min(runewidth.StringWidth(cells[i])-c.width, t.spare); c.width > 0 && more > 0 {
			c.width, t.spare = c.width+more, t.spare-more
		}
	}
}

// line leaves any error in the buffer, for Flush to report.
func (t *table) line(cells []string) {
	var line []string
	for i, c := range t.columns {
		switch {
		case c.width == 0:
		case c.number:
			line = append(line, runewidth.FillLeft(cells[i], c.width))
		case c.rigid:
			line = append(line, runewidth.FillRight(cells[i], c.width))
		default:
			line = append(line, runewidth.FillRight(runewidth.Truncate(cells[i], c.width, ellipsis), c.width))
		}
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(line, gap), " "))
}

func (t *table) Close() error {
	if !t.started {
		t.start()
	}
	var hidden []string
	for _, c := range t.columns {
		if c.width == 0 {
			hidden = append(hidden, c.title)
		}
	}
	summary := plural.Of(t.rows, "row")
	if len(hidden) > 0 {
		summary += fmt.Sprintf("; no room for %s: %s", plural.Of(len(hidden), "column"), shorten(strings.Join(hidden, ", ")))
	}
	fmt.Fprintf(t.w, "(%s)\n", runewidth.Truncate(summary, max(t.width-len("()"), leastSummary), ellipsis))
	return t.w.Flush()
}
