package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

const (
	chunkSize = 1 << 20
	// maxRow is the limit on the text of one row.
	maxRow = 64 << 20
)

// chunk is a run of whole rows. Its text is good until its task returns.
type chunk struct {
	text        string
	line        int64
	first, last bool
}

// layout says where a text file's rows are.
type layout struct {
	// skip is the bytes before the first row, which is on the given line.
	skip    int
	line    int64
	newline byte
	// cut returns the length of the whole rows that start text, or 0.
	cut func(text string, first bool) int
	// footer is the lines to leave out at the end, and filler all that a blank one may hold.
	footer int
	filler string
}

// withoutFooter cuts off what would be the footer if the file ended here.
func (l layout) withoutFooter(text string) string {
	for i := 0; i < l.footer && text != ""; i++ {
		text = text[:strings.LastIndexByte(strings.TrimRight(text, l.filler), l.newline)+1]
	}
	return text
}

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// chunks makes a task of each chunk of a file.
func (f *file) chunks(l layout, work func(c chunk, emit func(piece) error) error) iter.Seq[task] {
	return func(yield func(task) bool) {
		content, err := f.stream()
		if err != nil {
			yield(failing(err))
			return
		}
		defer content.close()
		reader := chunkReader{layout: l, content: content}
		for first, last := true, false; !last; first = false {
			buffer := chunkBuffers.Get().(*[chunkSize]byte)
			c, err := reader.next(buffer[:0], first)
			if err != nil {
				yield(failing(err))
				return
			}
			f.advance(content.source.position())
			if last = c.last; !yield(func(_ context.Context, emit func(piece) error) error {
				defer chunkBuffers.Put(buffer)
				return work(c, emit)
			}) {
				return
			}
		}
	}
}

// surveyChunks is chunks, but a chunk that shows the encoding to be wrong only says so.
func (f *file) surveyChunks(l layout, work func(c chunk, emit func(piece) error) error) iter.Seq[task] {
	return f.chunks(l, func(c chunk, emit func(piece) error) error {
		if !f.encodingKnown && !utf8.ValidString(c.text) {
			return emit(piece{misencoded: true})
		}
		return work(c, emit)
	})
}

type chunkReader struct {
	layout
	content io.Reader
	// rest is the start of a row that the last chunk did not finish.
	rest []byte
}

func (r *chunkReader) next(buffer []byte, first bool) (chunk, error) {
	if first {
		if _, err := io.CopyN(io.Discard, r.content, int64(r.skip)); err != nil {
			return chunk{}, err
		}
	}
	buffer = append(buffer, r.rest...)
	for {
		n, err := io.ReadFull(r.content, buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		last, end := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF), len(r.withoutFooter(text.View(buffer)))
		if !last && err != nil {
			if bad, ok := errors.AsType[*errs.InputError](err); ok {
				bad.Line = r.line + r.countLines(buffer)
			}
			return chunk{}, err
		}
		if !last {
			end = r.cut(text.View(buffer[:end]), first)
		}
		switch {
		case last || end > 0:
			c := chunk{text: text.View(buffer[:end]), line: r.line, first: first, last: last}
			r.line += r.countLines(buffer[:end])
			r.rest = append(r.rest[:0], buffer[end:]...)
			return c, nil
		case len(buffer) >= maxRow:
			return chunk{}, &errs.InputError{
				Row: 1, Line: r.line,
				Cause:  fmt.Sprintf("the row is longer than the limit of %d MiB", maxRow>>20),
				Remedy: "look for a quote or bracket that is never closed, or use Parquet",
			}
		}
		buffer = append(make([]byte, 0, min(4*len(buffer), maxRow)), buffer...)
	}
}

func (r *chunkReader) countLines(text []byte) int64 {
	return int64(bytes.Count(text, []byte{r.newline}))
}
