package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/output"
)

// Rejected is a bad row that Read has left out.
type Rejected struct {
	File string `json:"file"`
	// Row counts the file's rows from 1, and Line its lines. Line is 0 unless the file is text.
	Row  int64 `json:"row"`
	Line int64 `json:"line,omitempty"`
	// Column is empty if no one column is at fault.
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
	// Text is the row as the file has it, or as JSON if the file is not text.
	Text string `json:"text"`
}

func rejection(err *errs.InputError, row, line int64, text string) Rejected {
	return Rejected{
		Row: row, Line: line, Column: err.Column, Reason: err.Cause, Remedy: err.Remedy, Text: strings.Clone(strings.TrimRight(text, "\r\n")),
	}
}

// Exclude makes later calls of Read reject the row that a write's error names. It is
// for the few faults that show only beside the table's stored rows. It reports whether
// there is such a row and Options.Reject to take it, and so a point in writing again.
func (s *Source) Exclude(err error) bool {
	bad, ok := errors.AsType[*errs.InputError](err)
	if !ok || bad.Row == 0 || bad.Column == "" || s.options.Reject == nil {
		return false
	}
	excluded := false
	for _, f := range s.files {
		if f.name == bad.File && f.excluded[bad.Row] == nil {
			if f.excluded == nil {
				f.excluded = map[int64]*errs.InputError{}
			}
			f.excluded[bad.Row], excluded = bad, true
		}
	}
	return excluded
}

// rowAsJSON falls back on Arrow's own spelling, since the row may have a value that Hudi has no type for.
func rowAsJSON(batch arrow.RecordBatch, row int) string {
	var text strings.Builder
	w, err := output.New(&text, "jsonl", batch.Schema(), output.Options{Threads: 1})
	if err == nil && w.Write(batch.NewSlice(int64(row), int64(row)+1)) == nil && w.Close() == nil {
		return text.String()
	}
	values := map[string]any{}
	for i, column := range batch.Columns() {
		if values[batch.ColumnName(i)] = nil; column.IsValid(row) {
			values[batch.ColumnName(i)] = column.ValueStr(row)
		}
	}
	spelled, _ := json.Marshal(values) // strings cannot fail
	return string(spelled)
}

// offer yields a piece's good rows, and then gives its bad ones, and those that the write found, to Options.Reject.
func (s *Source) offer(p piece, yield func(arrow.RecordBatch, error) bool) (more bool, err error) {
	b := &siftable{batch: p.rowsKept(), texts: p.texts}
	for _, r := range p.rejected {
		r.Row += p.before
		b.rejected = append(b.rejected, r)
	}
	if p.batch != nil {
		if err := b.reject(b.among(p.file.excluded)); err != nil {
			return false, err
		}
		if b.NumRows() > 0 && !yield(b, nil) {
			return false, nil
		}
	}
	slices.SortFunc(b.rejected, func(a, b Rejected) int { return cmp.Compare(a.Row, b.Row) })
	for _, r := range b.rejected {
		r.File = p.file.name
		if err := s.options.Reject(r); err != nil {
			return false, err
		}
	}
	b.texts, b.rejected = nil, nil
	return true, nil
}

func (b *batch) among(excluded map[int64]*errs.InputError) (refused []refusal) {
	for row := 0; len(excluded) > 0 && row < int(b.NumRows()); row++ {
		if _, number, _ := b.Origin(row); excluded[number] != nil {
			refused = append(refused, refusal{row, excluded[number]})
		}
	}
	return refused
}
