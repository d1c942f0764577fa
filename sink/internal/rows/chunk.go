package rows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/message"
)

// Mark says what a row of a [Chunk] stands for.
type Mark struct {
	Op message.Op
	// Ordered marks a delete that has ordering values.
	Ordered bool
	// Partial marks an upsert of which some columns are to keep their stored values.
	Partial bool
	// MovesAway marks the delete of a row whose key changes, and MovedHere the
	// upsert under its new key, whose stored values are under the old.
	MovesAway, MovedHere bool
}

// Deletes reports whether the row is a delete of either kind.
func (m Mark) Deletes() bool { return m.Op == message.Delete || m.Op == message.Tombstone }

// Chunk is a run of changes. A delete has only its key and ordering values.
type Chunk struct {
	Layout *Layout
	Rows   arrow.RecordBatch
	Marks  []Mark
	// Absent says by column, unless nil, which rows keep their stored value.
	Absent [][]bool
	// OldKeys has the old key of each row that is MovedHere, as Keys spells it.
	OldKeys  map[int]string
	Warnings []Warning
}

// Chunk returns the rows. The builder must not be used again.
func (b *Builder) Chunk() *Chunk {
	arrays := make([]arrow.Array, len(b.columns))
	for i, c := range b.columns {
		arrays[i] = c.Array()
	}
	chunk := &Chunk{Layout: b.layout, Marks: b.marks, Absent: b.absent, Warnings: b.warnings}
	chunk.Rows = array.NewRecordBatch(b.layout.Nullable().Arrow(), arrays, int64(len(b.marks)))
	if len(b.oldKeys) == 0 || b.oldKeys[0].Rows == 0 {
		return chunk
	}
	var fields []schema.Field
	var parts []arrow.Array
	for _, c := range b.oldKeys {
		fields, parts = append(fields, c.Field), append(parts, c.Array())
	}
	spell := speller(fields, parts)
	chunk.OldKeys = map[int]string{}
	for row, mark := range b.marks {
		if mark.MovedHere {
			chunk.OldKeys[row] = string(spell(nil, len(chunk.OldKeys)))
		}
	}
	return chunk
}

// Nullable returns the columns as a chunk has them, where any may be null.
func (l *Layout) Nullable() *schema.Schema { return conform.Nullable(&schema.Schema{Fields: l.Fields}) }

// Widen gives a chunk the columns of a layout that has grown from its own.
func (c *Chunk) Widen(l *Layout) (err error) {
	if c.Layout != l {
		c.Rows, err = conform.Stored(c.Rows, l.Nullable())
		c.Layout, c.Absent = l, append(c.Absent, make([][]bool, len(l.Fields)-len(c.Absent))...)
	}
	return err
}

// Keys returns a function that appends a row's key, as table.Query takes it. The rows
// have the layout's types, and at least its key columns.
func (l *Layout) Keys(rows arrow.RecordBatch) func(dst []byte, row int) []byte {
	fields := l.Schema().Select(l.Named(l.Key)...).Fields
	parts := make([]arrow.Array, len(fields))
	for i, f := range fields {
		parts[i] = rows.Column(rows.Schema().FieldIndices(f.Name)[0])
	}
	return speller(fields, parts)
}

func speller(fields []schema.Field, parts []arrow.Array) func(dst []byte, row int) []byte {
	appenders := make([]func([]byte, int) []byte, len(parts))
	for i, f := range fields {
		appenders[i] = text.Appender(parts[i], f.Type)
	}
	return func(dst []byte, row int) []byte {
		for i, f := range fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			if len(fields) > 1 {
				dst = append(append(dst, f.Name...), ':')
			}
			if parts[i].IsNull(row) {
				dst = append(dst, "__null__"...)
			} else {
				dst = appenders[i](dst, row)
			}
		}
		return dst
	}
}
