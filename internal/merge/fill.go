package merge

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Filling says which of a winning row's values stand for "as it was", and so
// give way to the losing row's. Under the zero Filling none does.
type Filling struct {
	Nulls bool
	// Marker, unless empty, is such a value in text columns, and with MarksBytes in those of bytes.
	Marker     string
	MarksBytes bool
}

// Gaps reports which rows of a column give way. It is nil where none does.
type Gaps func(row int) bool

// Absent is the Gaps of a column that a partial update leaves out.
func Absent(int) bool { return true }

// Gaps returns those of one column.
func (f Filling) Gaps(values arrow.Array) Gaps {
	if f.Nulls && values.NullN() > 0 {
		return values.IsNull
	}
	if f.Marker == "" {
		return nil
	}
	switch values := values.(type) {
	case *array.String:
		return func(row int) bool { return values.IsValid(row) && values.Value(row) == f.Marker }
	case *array.Binary:
		if f.MarksBytes {
			return func(row int) bool { return values.IsValid(row) && values.ValueString(row) == f.Marker }
		}
	}
	return nil
}

// Cell places one column's value, as a row of one of several batches.
type Cell struct{ Source, Row int32 }

// Fill gives the winner the loser's cell wherever its own is a gap. Both are
// rows: a delete neither gives nor takes. The gaps are by source and column.
func Fill(winner, loser []Cell, gaps func(source int32) []Gaps) {
	for column, cell := range winner {
		if of := gaps(cell.Source); of != nil && of[column] != nil && of[column](int(cell.Row)) {
			winner[column] = loser[column]
		}
	}
}
