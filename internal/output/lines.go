package output

import (
	"context"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/parallel"
)

// appender appends the text of one row.
type appender = func(dst []byte, row int) []byte

// printer makes the appenders of one goroutine, and keeps the first error that they meet.
type printer struct {
	err     error
	scratch []byte
}

// lines writes a line of text for each row, formatting stretches of a batch in parallel.
type lines struct {
	w       io.Writer
	threads int
	header  []byte // until it is written
	printer func(p *printer, batch arrow.RecordBatch) appender
}

const (
	rowsPerTask = 2048
	// chunkSize keeps text in the cache until it is written, and bounds memory however long rows are.
	chunkSize = 256 << 10
)

var chunks = sync.Pool{New: func() any { return new([]byte) }}

func (l *lines) Write(batch arrow.RecordBatch) error {
	if err := l.writeHeader(); err != nil {
		return err
	}
	rows := int(batch.NumRows())
	if rows <= rowsPerTask || parallel.Threads(l.threads) == 1 {
		return l.format(batch, 0, rows, l.writeChunk)
	}
	// A sliced array writes down its count of nulls when first asked, so ask before it is shared.
	l.printer(new(printer), batch)
	tasks := func(yield func(parallel.Task[*[]byte], error) bool) {
		for start := 0; start < rows; start += rowsPerTask {
			task := func(_ context.Context, emit func(*[]byte) error) error {
				return l.format(batch, start, min(start+rowsPerTask, rows), emit)
			}
			if !yield(task, nil) {
				return
			}
		}
	}
	for chunk, err := range parallel.Ordered(context.Background(), l.threads, tasks) {
		if err == nil {
			err = l.writeChunk(chunk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lines) format(batch arrow.RecordBatch, start, end int, emit func(*[]byte) error) error {
	var p printer
	appendRow := l.printer(&p, batch)
	for row := start; row < end; {
		chunk := chunks.Get().(*[]byte)
		text := (*chunk)[:0]
		for ; row < end && len(text) < chunkSize; row++ {
			text = append(appendRow(text, row), '\n')
		}
		if *chunk = text; p.err != nil {
			return p.err
		}
		if err := emit(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (l *lines) writeChunk(chunk *[]byte) error {
	defer chunks.Put(chunk)
	_, err := l.w.Write(*chunk)
	return err
}

func (l *lines) writeHeader() (err error) {
	if l.header != nil {
		_, err = l.w.Write(l.header)
		l.header = nil
	}
	return err
}

func (l *lines) Close() error { return l.writeHeader() }
