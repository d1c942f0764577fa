package columns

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
	s.Spans = append(s.Spans, Span{int32(source), int32(start), int32(count)})
}

// Split cuts the selection into pieces of the given number of rows, and a last one of the rest.
func (s *Selection) Split(rows int) []Selection {
	var pieces []Selection
	var piece Selection
	for _, span := range s.Spans {
		for span.Len > 0 {
			if piece.Spans == nil {
				piece.Spans = make([]Span, 0, min(rows, len(s.Spans)))
			}
			taken := min(span.Len, int32(min(rows-piece.Rows, s.Rows)))
			piece.AddRun(int(span.Source), int(span.Start), int(taken))
			span.Start, span.Len = span.Start+taken, span.Len-taken
			if piece.Rows == rows {
				pieces, piece = append(pieces, piece), Selection{}
			}
		}
	}
	if piece.Rows > 0 {
		pieces = append(pieces, piece)
	}
	return pieces
}
