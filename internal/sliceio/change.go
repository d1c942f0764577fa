package sliceio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/schema"
)

// change is a batch of what is merged over a base file.
type change struct {
	// rows have the columns that were asked for, unless they are listed deletes:
	// those have a key, and then their ordering values.
	rows   arrow.RecordBatch
	listed bool
	// kinds says which rows are deletes. It is nil if none is.
	kinds []merge.Kind
	// absent says which columns a partial update leaves alone. It is nil for any other.
	absent []bool
	// imposed means that a write has already found that these versions stand.
	imposed bool
}

func (t *Table) keysIn(c change) (*array.String, error) {
	if c.listed {
		return c.rows.Column(0).(*array.String), nil
	}
	return t.keysOf(c.rows)
}

// copied returns some of the rows.
func (c change) copied(rows columns.Selection, into *columns.Arena) (_ change, err error) {
	if all := c.kinds; all != nil {
		c.kinds = make([]merge.Kind, 0, rows.Rows)
		for _, span := range rows.Spans {
			c.kinds = append(c.kinds, all[span.Start:span.Start+span.Len]...)
		}
	}
	c.rows, err = into.CopyBatch([]arrow.RecordBatch{c.rows}, rows)
	return c, err
}

// narrowed returns a copy of the rows that have one of the keys.
func (t *Table) narrowed(c change, only *keyset.Set) (change, error) {
	keys, err := t.keysIn(c)
	if err != nil {
		return change{}, err
	}
	var rows columns.Selection
	for _, hit := range only.FindAll(keys, nil) {
		rows.Add(0, int(hit.Row))
	}
	return c.copied(rows, nil)
}

// origin is where changes come from: a block of a log, or a piece of what a write imposes.
type origin struct {
	log   filegroup.File
	block *logfile.Block

	deletes Deletes
	rows    Rows
}

// eachOrigin visits a slice's blocks and then a write's changes, in the order in which they are merged.
func (t *Table) eachOrigin(ctx context.Context, logs []filegroup.File, imposed Changes, visit func(origin) error) error {
	if t.unmergeable != nil && len(logs) > 0 {
		return t.unmergeable
	}
	err := t.eachBlock(ctx, logs, func(block *logfile.Block, log filegroup.File) error { return visit(origin{log: log, block: block}) })
	for i := 0; err == nil && i < len(imposed.Deletes); i++ {
		err = visit(origin{deletes: imposed.Deletes[i]})
	}
	for i := 0; err == nil && i < len(imposed.Updates); i++ {
		err = visit(origin{rows: imposed.Updates[i]})
	}
	return err
}

// readOrigin visits an origin's changes. Allocate gives the buffers of logged rows.
func (t *Table) readOrigin(ctx context.Context, from origin, want *schema.Schema, allocate func(int) []byte, visit func(change) error) error {
	switch {
	case from.rows != nil:
		rows, err := from.rows(nil)
		if err != nil {
			return err
		}
		return visit(change{rows: columns.Project(rows, want.Arrow()), kinds: t.kindsOf(rows), imposed: true})
	case from.block == nil:
		return visit(change{rows: columns.Batch(append([]arrow.Array{from.deletes.Keys}, from.deletes.Ordering...)...), listed: true, imposed: true})
	case from.block.Kind == logfile.Delete:
		return readDeletes(ctx, from.block, visit)
	default:
		return t.readLogged(ctx, from, want, allocate, visit)
	}
}
