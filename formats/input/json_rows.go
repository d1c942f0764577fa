package input

import (
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// framing is how a JSON file holds its objects.
type framing uint8

const (
	oneALine   framing = iota
	inArray            // [{...}, {...}]
	inSequence         // one after another, over any lines, as jq prints them
)

func framingOf(head sample) framing {
	content := strings.TrimLeft(head.text[head.start:], " \t\r\n")
	if strings.HasPrefix(content, "[") {
		return inArray
	}
	var s text.Scanner
	s.Reset(content)
	first := s.Skip()
	// A fault near the end of the head may only be where the head was cut.
	if spansLines := strings.IndexByte(first, head.newline()) >= 0; spansLines && (s.Fault() == "" || !head.whole && s.Offset() > headSize/2) {
		return inSequence
	}
	return oneALine
}

// cut returns the length of the whole rows that start text.
func (f *jsonFormat) cut(text string, first bool) int {
	if f.framing == oneALine {
		return strings.LastIndexByte(text, f.layout.newline) + 1
	}
	depth, end := 0, 0
	if f.framing == inArray && first {
		depth = -1
	}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"' && text[at] != '\n'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				end = at + 1
			}
		}
	}
	return end
}

// jsonRows walks the objects of a chunk.
type jsonRows struct {
	text.Scanner
	format *jsonFormat
	chunk  chunk
	// rest is the lines not yet given to the Scanner.
	rest string
	// whole is the one that it has.
	whole string
	alone text.Scanner
	// line is that of offset counted, in what the Scanner has.
	line    int64
	counted int
	started bool
}

func (f *jsonFormat) rows(c chunk) *jsonRows {
	r := &jsonRows{format: f, chunk: c, line: c.line}
	if f.framing == oneALine {
		r.rest, r.line = c.text, c.line-1
	} else {
		r.Reset(c.text)
	}
	return r
}

// each calls visit with a Scanner that stands at each object. Where bad rows are collected it first
// finds the row's end and text; in a file that is not one row a line, broken JSON hides where the next starts.
func (r *jsonRows) each(refuse refuser, visit func(s *text.Scanner, line int64, row string) error) error {
	rejecting := r.format.source.options.Reject != nil
	for r.advance() && r.Fault() == "" {
		r.Peek()
		s, line, row := &r.Scanner, r.currentLine(), ""
		if rejecting {
			if s, row = r.isolate(); r.Fault() != "" {
				break
			}
		}
		var err error
		if s.Peek() == '{' {
			err = visit(s, line, row)
		} else {
			s.Expected("an object")
			err = refuse(blame(s, nil, ""), line, row)
		}
		if err != nil {
			return err
		}
	}
	if r.Fault() == "" {
		return nil
	}
	err := blame(&r.Scanner, nil, "")
	err.File = r.format.file.name
	return refuse(err, r.currentLine(), "")
}

// isolate passes a row, and returns its text and a Scanner of that alone. A broken
// row takes the rest of its line, and its Scanner has the fault.
func (r *jsonRows) isolate() (*text.Scanner, string) {
	start := r.Offset()
	row := r.Skip()
	if r.format.framing == oneALine && !r.Done() && r.Peek() != '{' {
		r.Expected("the end of the line")
	}
	if r.format.framing == oneALine && r.Fault() != "" {
		r.alone, r.Scanner = r.Scanner, text.Scanner{}
		return &r.alone, r.whole[start:]
	}
	r.alone.Reset(row)
	return &r.alone, row
}

func (r *jsonRows) advance() bool {
	switch r.format.framing {
	case inSequence:
		return !r.Done()
	case inArray:
		return r.advanceInArray()
	}
	for r.Done() && r.Fault() == "" {
		if r.rest == "" {
			return false
		}
		var line string
		line, r.rest, _ = strings.Cut(r.rest, string(r.format.layout.newline))
		// Files that were joined end to end may each bring a byte-order mark.
		r.whole = strings.TrimPrefix(line, utf8Mark)
		r.Reset(r.whole)
		r.line++
	}
	return true
}

// advanceInArray relies on chunks being cut straight after an element.
func (r *jsonRows) advanceInArray() (more bool) {
	switch {
	case r.chunk.first && !r.started:
		r.started = true
		r.Peek()
		more = r.Enter(']')
	case r.Done() && !r.chunk.last:
		return false
	default:
		more = r.Next(']')
	}
	if !more && (!r.Done() || !r.chunk.last) {
		r.Expected("the end of the file")
	}
	return more
}

// currentLine returns the line at which the Scanner stands, or failed.
func (r *jsonRows) currentLine() int64 {
	if r.format.framing != oneALine {
		r.line += int64(strings.Count(r.chunk.text[r.counted:r.Offset()], string(r.format.layout.newline)))
		r.counted = r.Offset()
	}
	return r.line
}

// blame returns an error, or the fault that caused it. It is nil if there is neither.
func blame(s *text.Scanner, err *errs.InputError, column string) *errs.InputError {
	if s.Fault() != "" && (err == nil || !strings.HasSuffix(err.Cause, s.Fault())) {
		err = text.SyntaxRefusal(column, s)
	}
	if strings.HasSuffix(s.Fault(), "UTF-8") {
		err.Remedy = encodingRemedy
	}
	return err
}
