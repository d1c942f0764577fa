package input

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// Read yields the rows of all files, in order and in the types of target.
//
// A batch has those columns of target that its file names, so a missing column
// can be told from a null one. Names match in spite of case and surrounding
// spaces. A column that target lacks is an error, except for Hudi's meta columns.
//
// A batch stays valid for good. It also has this method, which takes a row's
// index and returns its number in its file, from 1, and its line if that is text:
//
//	Origin(row int) (file string, number, line int64)
//
// Under Options.NoteAbsent this one says which rows lack a column of the batch,
// and gives nil if none does:
//
//	Absent(column int) []bool
func (s *Source) Read(ctx context.Context, target *schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		plans, err := s.plans(ctx, target)
		if err != nil {
			yield(nil, err)
			return
		}
		files := slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return f.empty })
		for p, err := range s.pass(ctx, files, func(ctx context.Context, f *file) iter.Seq[task] { return f.format.read(ctx, plans[f]) }) {
			if err != nil {
				yield(nil, err)
				return
			}
			if p.rows > 0 && !yield(&batch{p.batch, p.file.name, p.before, p.lines, p.absent}, nil) {
				return
			}
		}
	}
}

type batch struct {
	arrow.RecordBatch
	file   string
	before int64
	lines  []int64
	absent [][]bool
}

func (b *batch) Absent(column int) []bool {
	if b.absent == nil {
		return nil
	}
	return b.absent[column]
}

func (b *batch) Origin(row int) (file string, number, line int64) {
	if b.lines != nil {
		line = b.lines[row]
	}
	return b.file, b.before + int64(row) + 1, line
}

// plan says what becomes of one file's columns.
type plan struct {
	source *Source
	// schema has the columns of the target that the file names.
	schema *schema.Schema
	arrow  *arrow.Schema
	// outputs gives the place in schema of each header that is wanted.
	outputs map[string]int
	// numbersAsText names the columns whose strings may hold JSON's numbers.
	numbersAsText map[string]bool
}

func (s *Source) plans(ctx context.Context, target *schema.Schema) (map[*file]*plan, error) {
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	fields := newMatcher(target.Fields)
	plans, numbersAsText := map[*file]*plan{}, s.numbersAsText(target, fields)
	for _, f := range s.files {
		if f.empty {
			continue
		}
		p, err := s.plan(f, target, fields)
		if err != nil {
			return nil, err
		}
		p.numbersAsText, plans[f] = numbersAsText, p
	}
	return plans, nil
}

func (s *Source) numbersAsText(target *schema.Schema, fields matcher) map[string]bool {
	names, declarations := map[string]bool{}, newMatcher(s.options.Declared)
	headers, sightings := s.gather()
	for i, header := range headers {
		var all shape
		for _, seen := range sightings[i] {
			all.merge(seen.shape)
		}
		if field := fields.find(header); field >= 0 && (all.needsText() || declarations.find(header) >= 0) {
			names[target.Fields[field].Name] = true
		}
	}
	return names
}

func (s *Source) plan(f *file, target *schema.Schema, fields matcher) (*plan, error) {
	headersOf := make([][]string, len(target.Fields))
	for _, header := range f.columns.names {
		if i := fields.find(header); i >= 0 {
			headersOf[i] = append(headersOf[i], header)
		} else if !schema.IsMeta(header) && !s.options.IgnoreUnknown && !s.typeless[fold(header)] {
			return nil, &errs.InputError{
				File: f.name, Row: f.columns.find(header).row, Line: f.columns.find(header).line, Column: header,
				Cause:  "the table has no such column",
				Remedy: "drop it, or rename it to one of " + listNames(target.WithoutMeta().Names()),
			}
		}
	}
	p := &plan{source: s, schema: &schema.Schema{Name: target.Name}, outputs: map[string]int{}}
	_, keyed := f.format.(*jsonFormat)
	for i, headers := range headersOf {
		// In JSON different rows may spell a key differently.
		if len(headers) > 1 && !keyed {
			return nil, &errs.InputError{
				File: f.name, Column: target.Fields[i].Name,
				Cause: fmt.Sprintf("both %q and %q stand for it", headers[0], headers[1]), Remedy: "rename or drop one of them",
			}
		}
		for _, header := range headers {
			p.outputs[header] = len(p.schema.Fields)
			s.noteName(header, target.Fields[i].Name)
		}
		if len(headers) > 0 {
			p.schema.Fields = append(p.schema.Fields, target.Fields[i])
		}
	}
	p.arrow = p.schema.Arrow()
	return p, nil
}

func (p *plan) noteNotJSON(column string) {
	p.source.warn(fmt.Sprintf("column %q has text that is not JSON, which is stored as VARIANT strings", column))
}

// batchRows is the most rows in a batch: fewer if even null ones take much room.
func (p *plan) batchRows() int {
	const mostRows, mostBytes = 64 << 10, 16 << 20
	return max(min(mostRows, mostBytes/max(leastWidth(p.schema.Fields), 1)), 1)
}

func leastWidth(fields []schema.Field) (width int) {
	for _, f := range fields {
		width += 8 + f.Type.Size + f.Type.Dimension*f.Type.Element.Width() + leastWidth(f.Type.Fields)
	}
	return width
}

// batcher collects the rows of one chunk of text into batches.
type batcher struct {
	plan    *plan
	emit    func(piece) error
	columns []*text.Builder
	lines   []int64
	absent  [][]bool
	// expected is about how many rows are still to come.
	limit, expected int
}

func newBatcher(p *plan, c chunk, newline byte, emit func(piece) error) *batcher {
	return &batcher{plan: p, emit: emit, limit: p.batchRows(), expected: strings.Count(c.text, string(newline)) + 1}
}

func (b *batcher) rows() int { return len(b.lines) }

// builders returns those to which the next row goes.
func (b *batcher) builders() []*text.Builder {
	if b.columns == nil {
		room := max(min(b.expected, b.limit), 1)
		b.columns, b.lines = make([]*text.Builder, len(b.plan.schema.Fields)), make([]int64, 0, room)
		for i, field := range b.plan.schema.Fields {
			if b.columns[i] = text.NewBuilder(field, room); b.plan.numbersAsText[field.Name] {
				b.columns[i].TakeNumbersAsText()
			}
		}
	}
	return b.columns
}

// noteAbsent marks a column that the next row lacks.
func (b *batcher) noteAbsent(column int) {
	if b.absent == nil {
		b.absent = make([][]bool, len(b.columns))
	}
	b.absent[column] = append(padded(b.absent[column], b.rows()), true)
}

func padded(flags []bool, rows int) []bool { return append(flags, make([]bool, rows-len(flags))...) }

func (b *batcher) endRow(line int64) error {
	if b.lines = append(b.lines, line); len(b.lines) < b.limit {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if b.rows() == 0 {
		return nil
	}
	arrays := make([]arrow.Array, len(b.columns))
	for i, column := range b.columns {
		if arrays[i] = column.Array(); column.NotJSON() > 0 {
			b.plan.noteNotJSON(b.plan.schema.Fields[i].Name)
		}
	}
	for i, flags := range b.absent {
		if flags != nil {
			b.absent[i] = padded(flags, b.rows())
		}
	}
	p := piece{rows: b.rows(), lines: b.lines, absent: b.absent, batch: array.NewRecordBatch(b.plan.arrow, arrays, int64(b.rows()))}
	b.columns, b.lines, b.absent, b.expected = nil, nil, nil, b.expected-p.rows
	return b.emit(p)
}
