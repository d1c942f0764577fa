package input

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

// refusal is a row of a batch, counted from 0, that fails a check.
type refusal struct {
	row int
	*errs.InputError
}

// sift finds all that a check of the rows from start to end refuses, though it names one at a
// time. The runs that pass do so in order. After a bad row it tries few, so that many cost little.
func sift(start, end int, check func(start, end int) error) (refused []refusal, err error) {
	const fewest = 8
	for window := end - start; start < end; {
		stop := min(start+window, end)
		err := check(start, stop)
		if err == nil {
			start, window = stop, 2*window
			continue
		}
		bad, ok := errors.AsType[*errs.InputError](err)
		if !ok || bad.Row < 1 || bad.Row > int64(stop-start) {
			return nil, err
		}
		row := start + int(bad.Row) - 1
		// A check goes column by column, so an earlier row may be bad too.
		earlier, err := sift(start, row, check)
		if err != nil {
			return nil, err
		}
		refused = append(append(refused, earlier...), refusal{row, bad})
		start, window = row+1, fewest
	}
	return refused, nil
}

// without returns the values that belong to the other rows.
func without[T any](values []T, refused []refusal) []T {
	if values == nil {
		return nil
	}
	kept, start := make([]T, 0, len(values)-len(refused)), 0
	for _, r := range refused {
		kept, start = append(kept, values[start:r.row]...), r.row+1
	}
	return append(kept, values[start:]...)
}

// siftable is a batch of a Source that rejects bad rows. A write calls Sift, and takes what that returns.
type siftable struct {
	*batch
	// texts is nil unless the file is text.
	texts    []string
	rejected []Rejected
}

// Sift rejects the rows that check refuses. It is good only within the batch's iteration.
func (b *siftable) Sift(check func(arrow.RecordBatch) error) (arrow.RecordBatch, error) {
	// What is wrong without any rows is wrong with the columns.
	if err := check(b.part(0, 0)); err != nil {
		if bad, ok := errors.AsType[*errs.InputError](err); ok {
			bad.File, bad.Row = b.file, 0
		}
		return nil, err
	}
	refused, err := sift(0, int(b.NumRows()), func(start, end int) error { return check(b.part(start, end)) })
	if err == nil {
		err = b.reject(refused)
	}
	return b.batch, err
}

// part is some of a batch's rows, without their origin.
type part struct {
	arrow.RecordBatch
	gaps
}

func (b *batch) part(start, end int) part {
	p := part{b.NewSlice(int64(start), int64(end)), slices.Clone(b.gaps)}
	for i, flags := range p.gaps {
		if flags != nil {
			p.gaps[i] = flags[start:end]
		}
	}
	return p
}

func (b *siftable) reject(refused []refusal) (err error) {
	if len(refused) == 0 {
		return nil
	}
	var selection columns.Selection
	start := 0
	for _, r := range refused {
		_, number, line := b.Origin(r.row)
		b.rejected = append(b.rejected, rejection(r.InputError, number, line, b.text(r.row)))
		selection.AddRun(0, start, r.row-start)
		start = r.row + 1
	}
	selection.AddRun(0, start, int(b.NumRows())-start)
	kept := &batch{file: b.file, before: b.before, numbers: without(b.allNumbers(), refused), lines: without(b.lines, refused)}
	for _, flags := range b.gaps {
		kept.gaps = append(kept.gaps, without(flags, refused))
	}
	if len(refused) == int(b.NumRows()) {
		kept.RecordBatch = b.NewSlice(0, 0)
	} else {
		kept.RecordBatch, err = columns.GatherBatch([]arrow.RecordBatch{b.RecordBatch}, selection)
	}
	b.batch, b.texts = kept, without(b.texts, refused)
	return err
}

func (b *batch) allNumbers() []int32 {
	if b.numbers != nil {
		return b.numbers
	}
	return consecutive(int(b.NumRows()))
}

func consecutive(count int) []int32 {
	numbers := make([]int32, count)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

func (b *siftable) text(row int) string {
	if b.texts != nil {
		return b.texts[row]
	}
	return rowAsJSON(b.RecordBatch, row)
}
