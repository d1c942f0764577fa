package input

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/progress"
)

// format reads one file, as tasks that may run at once.
type format interface {
	// survey gives pieces that describe the columns.
	survey(ctx context.Context) iter.Seq[task]
	// read gives pieces with batches.
	read(ctx context.Context, p *plan) iter.Seq[task]
}

// task reads a part of a file. In its error, Row counts from the end of its last piece.
type task = parallel.Task[piece]

func failing(err error) task {
	return func(context.Context, func(piece) error) error { return err }
}

// piece is what was learnt from, or made of, some consecutive rows.
type piece struct {
	// rows counts the rejected ones too.
	rows int

	// A survey gives these.
	columns *members
	odd     oddRows
	// misencoded means that text which was taken for UTF-8 is not.
	misencoded bool

	// batch is nil if every row was rejected.
	batch arrow.RecordBatch
	// lines holds the line on which each row of text starts.
	lines  []int64
	absent gaps
	// Where rows may be rejected, numbers holds the place among rows of each that
	// is not, and texts its text. Row in rejected counts from the piece's start.
	numbers  []int32
	texts    []string
	rejected []Rejected

	// The pass sets these. before counts the file's earlier rows.
	file   *file
	before int64
	err    error
}

// pass runs the tasks of all files in parallel, and yields their pieces in order.
func (s *Source) pass(ctx context.Context, stage string, files []*file, tasksOf func(context.Context, *file) iter.Seq[task]) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		meter := progress.From(ctx).Start(stage, progress.Bytes, sizeOf(files))
		defer meter.End()
		tasks := func(yield func(task, error) bool) {
			for _, f := range files {
				counted := int64(0)
				f.advance = func(position int64) {
					meter.Add(position - counted)
					counted = position
				}
				for work := range tasksOf(ctx, f) {
					if !yield(labelled(f, work), nil) {
						return
					}
				}
				f.advance(f.size)
			}
		}
		var last piece
		for p, err := range parallel.Ordered(ctx, s.options.Threads, tasks) {
			if p.file == last.file {
				p.before = last.before + int64(last.rows)
			}
			if p.err != nil {
				err = p.locate()
			}
			if last = p; !yield(p, err) || err != nil {
				return
			}
		}
	}
}

func sizeOf(files []*file) (size int64) {
	for _, f := range files {
		size += f.size
	}
	return size
}

// labelled sends a task's error as a piece, because only the reader of the
// pieces knows how many rows came before.
func labelled(f *file, work task) task {
	return func(ctx context.Context, emit func(piece) error) error {
		err := work(ctx, func(p piece) error {
			p.file = f
			return emit(p)
		})
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return emit(piece{file: f, err: err})
	}
}

func (p piece) locate() error {
	bad, ok := errors.AsType[*errs.InputError](p.err)
	if !ok {
		return p.err
	}
	located := *bad
	if located.File = p.file.name; located.Row > 0 {
		located.Row += p.before
	}
	return &located
}

// placed sets the row, counted from 0, and the line of an error.
func placed(err *errs.InputError, row int, line int64) error {
	err.Row, err.Line = int64(row)+1, line
	return err
}
