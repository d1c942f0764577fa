package columns

import "slices"

// Span is a run of rows in one of several sources.
type Span struct {
	Source, Start, Len int32
}

// Selection lists rows to gather, in order. The zero value is empty.
type Selection struct {
	Spans []Span
	Rows  int
}

// Add appends one row.
func (s *Selection) Add(source, row int) { s.AddRun(source, row, 1) }

// AddRun appends count rows from start on, joining them to the last span if they follow it.
func (s *Selection) AddRun(source, start, count int) {
	if count == 0 {
		return
	}
	s.Rows += count
	if n := len(s.Spans); n > 0 {
		if last := &s.Spans[n-1]; last.Source == int32(source) && last.Start+last.Len == int32(start) {
			last.Len += int32(count)
			return
		}
	}
	if len(s.Spans) == cap(s.Spans) {
		s.Spans = slices.Grow(s.Spans, len(s.Spans)) // append grows a long slice by only a quarter
	}
	s.Spans = append(s.Spans, Span{int32(source), int32(start), int32(count)})
}

// Cut returns the first rows of the selection, and the rest. They may share its memory.
func (s *Selection) Cut(rows int) (head, tail Selection) {
	count, over := 0, -rows
	for ; over < 0; count++ {
		over += int(s.Spans[count].Len)
	}
	head, tail = Selection{s.Spans[:count:count], rows}, Selection{s.Spans[count:], s.Rows - rows}
	if over > 0 {
		head.Spans, tail.Spans = slices.Clone(head.Spans), slices.Clone(s.Spans[count-1:])
		head.Spans[count-1].Len -= int32(over)
		tail.Spans[0].Start, tail.Spans[0].Len = tail.Spans[0].Start+head.Spans[count-1].Len, int32(over)
	}
	return head, tail
}

// Split cuts the selection into pieces of the given number of rows, and a last one
// of the rest. The pieces may share its memory.
func (s *Selection) Split(rows int) []Selection {
	var pieces []Selection
	spans, used := s.Spans, int32(0) // used counts the rows of spans[0] that are in earlier pieces
	for left := s.Rows; left > 0; left -= rows {
		piece := Selection{Rows: min(rows, left)}
		count, over := 0, -int(used)-piece.Rows
		for ; over < 0; count++ {
			over += int(spans[count].Len)
		}
		piece.Spans = spans[:count:count]
		if used > 0 || over > 0 {
			piece.Spans = slices.Clone(piece.Spans)
			piece.Spans[0].Start += used
			piece.Spans[0].Len -= used
			piece.Spans[count-1].Len -= int32(over)
		}
		if used = 0; over > 0 {
			count--
			used = spans[count].Len - int32(over)
		}
		pieces, spans = append(pieces, piece), spans[count:]
	}
	return pieces
}
