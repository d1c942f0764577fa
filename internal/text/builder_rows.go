package text

import (
	"fmt"
	"math"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

const (
	// maxRowLists is the limit on the arrays and maps of one row once they are
	// parsed: a few bytes of text may stand for a wide struct of nulls.
	maxRowLists = 128 << 20
	// batchBytes is about as much as a batch should take before its text.
	batchBytes = 16 << 20
	// leastBytes is what any value is counted as.
	leastBytes = 8
)

// room is what builders may still take before Arrow's 32-bit offsets, or the memory, run out.
type room struct {
	// lists counts the bytes in the elements of arrays and maps.
	lists, mostLists int64
	mostValues       int
}

func fullRoom() *room { return &room{mostLists: leastBytes * math.MaxInt32, mostValues: math.MaxInt32} }

func leastWidth(fields ...schema.Field) (width int64) {
	for _, f := range fields {
		width += int64(leastBytes+f.Type.Size+f.Type.Dimension*f.Type.Element.Width()) + leastWidth(f.Type.Fields...)
	}
	return width
}

// addElement makes sure of the room for one more in an array or map.
func (b *Builder) addElement() *errs.InputError {
	if b.room.lists += b.elementWidth; b.room.lists <= b.room.mostLists {
		return nil
	}
	return &errs.InputError{
		Column: b.path, Cause: fmt.Sprintf("the arrays and maps take more than the limit of %d MiB once parsed", b.room.mostLists>>20),
		Remedy: "split them among several rows, or declare the column a VARIANT",
	}
}

// fits reports whether a buffer's offsets reach so many more bytes.
func (b *Builder) fits(buffer *columns.Buffer, more int) bool {
	return more <= b.room.mostValues-len(buffer.Values)
}

// BatchRows is the most rows in a batch: fewer if even null ones take much room.
func BatchRows(fields []schema.Field) int {
	const mostRows = 64 << 10
	return int(max(min(mostRows, batchBytes/max(leastWidth(fields...), 1)), 1))
}

// Rows builds the columns of one batch, a row at a time.
type Rows struct {
	Columns []*Builder
	room    *room
	// count and lists are as of the last whole row.
	count int
	lists int64
}

// NewRows makes room for about so many.
func NewRows(fields []schema.Field, rows int) *Rows {
	r := &Rows{Columns: make([]*Builder, len(fields)), room: fullRoom()}
	r.room.mostLists = maxRowLists
	for i, field := range fields {
		r.Columns[i] = builderOver(columns.NewBuffer(field.Arrow(), rows), field, field.Name, r.room)
	}
	return r
}

// End keeps the row that each column has been given, and reports whether the batch has room for another.
func (r *Rows) End() bool {
	r.count, r.lists = r.count+1, r.room.lists
	return r.lists < batchBytes
}

// Undo takes back what the columns have been given since the last End, even if that failed.
func (r *Rows) Undo() {
	r.room.lists = r.lists
	for _, column := range r.Columns {
		column.out.Truncate(r.count)
	}
}
