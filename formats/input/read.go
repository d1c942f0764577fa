package input

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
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
		for p, err := range s.pass(ctx, "reading", files, func(ctx context.Context, f *file) iter.Seq[task] { return f.format.read(ctx, plans[f]) }) {
			more := false
			switch {
			case err != nil:
			case s.options.Reject != nil:
				more, err = s.offer(p, yield)
			default:
				more = p.rows == 0 || yield(p.rowsKept(), nil)
			}
			if err != nil {
				yield(nil, err)
			}
			if !more {
				return
			}
		}
	}
}

type batch struct {
	arrow.RecordBatch
	gaps
	conform.SoundVariants
	file   string
	before int64
	// numbers is nil if no row between these was left out.
	numbers []int32
	lines   []int64
}

func (p piece) rowsKept() *batch {
	return &batch{RecordBatch: p.batch, gaps: p.absent, file: p.file.name, before: p.before, numbers: p.numbers, lines: p.lines}
}

// gaps marks, by column, the rows that lack it.
type gaps [][]bool

func (g gaps) Absent(column int) []bool {
	if g == nil {
		return nil
	}
	return g[column]
}

func (b *batch) Origin(row int) (file string, number, line int64) {
	if b.lines != nil {
		line = b.lines[row]
	}
	if b.numbers != nil {
		row = int(b.numbers[row])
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
		if s.dropped[fold(header)] {
			continue
		}
		if i := fields.find(header); i >= 0 {
			headersOf[i] = append(headersOf[i], header)
		} else if !schema.IsMeta(header) && !s.options.IgnoreUnknown && !s.typeless[fold(header)] {
			return nil, &errs.InputError{
				File: f.name, Row: f.columns.find(header).row, Line: f.columns.find(header).line, Column: header,
				Cause:  "the table has no such column",
				Remedy: "rename it, or leave it out with --drop-columns; " + suggest.Name(header, "columns", target.WithoutMeta().Names()),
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

func (p *plan) batchRows() int { return text.BatchRows(p.schema.Fields) }
