package write

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/sliceio"
)

// Check gives a batch the checks of a write that need no other rows. The Row of its error counts within the batch.
func Check(t *sliceio.Table, e Evolution, op Op, batch arrow.RecordBatch) error {
	p := piece{op: op, rows: batch}
	p.sparse, _ = batch.(sparse)
	in := Input{Evolution: e, pieces: []piece{p}}
	columns, err := in.evolve(t)
	if err == nil && columns != t.Schema {
		t, err = t.WithSchema(columns)
	}
	if err == nil {
		_, err = newChunk(t, p)
	}
	return err
}
