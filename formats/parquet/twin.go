package parquet

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

// twin follows a column that repeats Hudi's record key, as a single key of text
// does. While it does so it is not encoded, and gets the key's chunks again.
type twin struct {
	// key and column are positions among the file's columns. A column of 0 is none.
	key, column int
	sought      bool
}

// follow looks at the next rows, and reports whether the twin has parted from the key.
func (t *twin) follow(root *node, batch arrow.RecordBatch, first, count int) (parted bool) {
	if !t.sought {
		t.seek(root, batch, first, count)
	} else if t.column > 0 {
		return !sameText(batch.Column(t.key), batch.Column(t.column), first, count)
	}
	return false
}

func (t *twin) seek(root *node, batch arrow.RecordBatch, first, count int) {
	t.sought = true
	keys := batch.Schema().FieldIndices(schema.RecordKey)
	if len(keys) == 0 {
		return
	}
	t.key = keys[0]
	for i := t.key + 1; i < len(root.children) && t.column == 0; i++ {
		if root.children[i].def == root.children[t.key].def && sameText(batch.Column(t.key), batch.Column(i), first, count) {
			t.column = i
		}
	}
}

// sameText is false for columns with nulls.
func sameText(a, b arrow.Array, first, count int) bool {
	x, isText := a.(*array.String)
	y, alike := b.(*array.String)
	if !isText || !alike || x.NullN() > 0 || y.NullN() > 0 {
		return false
	}
	xs, ys := x.ValueOffsets()[first:first+count+1], y.ValueOffsets()[first:first+count+1]
	for i, end := range xs {
		if end-xs[0] != ys[i]-ys[0] {
			return false
		}
	}
	return bytes.Equal(columns.BufferBytes(x.Data(), 2)[xs[0]:xs[count]], columns.BufferBytes(y.Data(), 2)[ys[0]:ys[count]])
}
