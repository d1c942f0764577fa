package input

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// batcher collects the rows of one chunk of text into batches.
type batcher struct {
	plan *plan
	emit func(piece) error
	rows *text.Rows
	// next is the piece so far, but for its batch.
	next      piece
	rejecting bool
	respelled []byte
	// expected is about how many rows are still to come.
	limit, expected int
}

func newBatcher(p *plan, c chunk, newline byte, emit func(piece) error) *batcher {
	return &batcher{
		plan: p, emit: emit, rejecting: p.source.options.Reject != nil,
		limit: p.batchRows(), expected: strings.Count(c.text, string(newline)) + 1,
	}
}

// kept counts the rows that the builders have.
func (b *batcher) kept() int { return len(b.next.lines) }

// builders returns those to which the next row goes.
func (b *batcher) builders() []*text.Builder {
	if b.rows == nil {
		room := max(min(b.expected, b.limit), 1)
		b.rows, b.next.lines = text.NewRows(b.plan.schema.Fields, room), make([]int64, 0, room)
		for i, field := range b.plan.schema.Fields {
			if b.plan.takesJSON(field) {
				b.rows.Columns[i].TakeAnyAsText()
			}
			if b.plan.numbersAsText[field.Name] {
				b.rows.Columns[i].TakeNumbersAsText()
			}
		}
	}
	return b.rows.Columns
}

// noteAbsent marks a column that the next row lacks.
func (b *batcher) noteAbsent(column int) {
	if b.next.absent == nil {
		b.next.absent = make(gaps, len(b.rows.Columns))
	}
	b.next.absent[column] = append(padded(b.next.absent[column], b.kept()), true)
}

func padded(flags []bool, rows int) []bool { return append(flags, make([]bool, rows-len(flags))...) }

// keep ends a row that the builders have taken.
func (b *batcher) keep(line int64, row string) error {
	if b.next.lines = append(b.next.lines, line); b.rejecting {
		b.next.numbers, b.next.texts = append(b.next.numbers, int32(b.next.rows)), append(b.next.texts, strings.Clone(row))
	}
	if b.next.rows++; b.rows.End() && b.next.rows < b.limit {
		return nil
	}
	return b.flush()
}

// refuse ends a bad row, and with it the task unless such rows are collected.
// An error that names the file is about all of it.
func (b *batcher) refuse(err *errs.InputError, line int64, row string) error {
	if !b.rejecting || err.File != "" {
		return placed(err, b.next.rows, line)
	}
	if b.rows != nil {
		b.rows.Undo()
	}
	for i, flags := range b.next.absent {
		b.next.absent[i] = flags[:min(len(flags), b.kept())]
	}
	b.next.rows++
	if b.next.rejected = append(b.next.rejected, rejection(err, int64(b.next.rows), line, row)); b.next.rows < b.limit {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if b.next.rows == 0 {
		return nil
	}
	if b.kept() > 0 {
		b.next.batch = b.batch()
	}
	for i, flags := range b.next.absent {
		if flags != nil {
			b.next.absent[i] = padded(flags, b.kept())
		}
	}
	p := b.next
	b.rows, b.next, b.expected = nil, piece{}, b.expected-p.rows
	return b.emit(p)
}

func (b *batcher) batch() arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.rows.Columns))
	for i, column := range b.rows.Columns {
		if arrays[i] = column.Array(); column.NotJSON() > 0 {
			b.plan.noteNotJSON(b.plan.schema.Fields[i].Name)
		}
	}
	return array.NewRecordBatch(b.plan.arrow, arrays, int64(b.kept()))
}

// tally counts the rows of a survey, which passes over bad ones if Read is to collect them.
type tally struct {
	rows      int
	rejecting bool
}

func (t *tally) refuse(err *errs.InputError, line int64, _ string) error {
	if !t.rejecting || err.File != "" {
		return placed(err, t.rows, line)
	}
	t.rows++
	return nil
}
