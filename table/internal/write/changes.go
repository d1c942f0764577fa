package write

import (
	"cmp"
	"context"
	"maps"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// Changes are an Input that has passed its checks against one schema, grouped by key.
type Changes struct {
	// table has the schema that the rows need, and before is the one that it had.
	table  *sliceio.Table
	before *schema.Schema
	op     Op
	chunks []*chunk
	// sources holds the stored batches of the chunks that have one.
	sources []arrow.RecordBatch

	keys  *keyset.Set
	byKey keyset.Groups[ref]
	// partitions numbers the partition paths that the rows name.
	partitions *keyset.Set
	// global means that a key is one row in the whole table.
	global bool
	// everywhere means that some row needs a look at every partition.
	everywhere bool
	// asFound means that the keys were read from the table, whatever their buckets.
	asFound bool
	// ambiguous holds the keys that other values could spell too.
	ambiguous *keyset.Set
}

// ref is one row of the input.
type ref struct {
	key, chunk, row int32
}

// anyPartition is the partition of a delete or a partial row that names none.
const anyPartition = -1

func (c *Changes) partitionOf(r ref) int32 {
	if of := c.chunks[r.chunk].partitionOf; of != nil {
		return of[r.row]
	}
	return anyPartition
}

// Prepare checks the rows against a table, which need not exist yet. Every fault
// that lies in the rows alone shows here, before anything is touched.
func (in *Input) Prepare(ctx context.Context, t *sliceio.Table, threads int) (*Changes, error) {
	evolved := t
	columns, err := in.evolve(t)
	if err == nil && columns != t.Schema {
		evolved, err = t.WithSchema(columns)
	}
	if err := cmp.Or(err, t.CheckMergeable()); err != nil {
		return nil, err
	}
	changes, err := prepare(ctx, evolved, in.pieces, threads)
	if err != nil {
		return nil, err
	}
	changes.before = t.Schema
	return changes, nil
}

func prepare(ctx context.Context, t *sliceio.Table, pieces []piece, threads int) (*Changes, error) {
	chunks, faults := make([]*chunk, len(pieces)), make([]error, len(pieces))
	err := parallel.Each(ctx, threads, len(chunks), func(_ context.Context, i int) error {
		chunks[i], faults[i] = newChunk(t, pieces[i])
		return faults[i]
	})
	for i, fault := range faults {
		if fault != nil {
			return nil, pieces[i].place(fault) // the first in the input, whichever was found first
		}
	}
	if err != nil {
		return nil, err
	}
	changes, err := group(ctx, t, chunks, t.Config.GlobalKeys())
	if err != nil {
		return nil, err
	}
	return changes, changes.checkSpellings(t)
}

// Erasing returns the changes that erase stored rows, given as their record key
// and partition path. Rows with the same key in other partitions stay.
func Erasing(ctx context.Context, t *sliceio.Table, stored sliceio.Batches) (*Changes, error) {
	if err := t.CheckMergeable(); err != nil {
		return nil, err
	}
	var chunks []*chunk
	for batch, err := range stored {
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, erasingChunk(batch))
	}
	changes, err := group(ctx, t, chunks, false)
	if err != nil {
		return nil, err
	}
	changes.asFound = true
	return changes, nil
}

const warmKeys = 256

func group(ctx context.Context, t *sliceio.Table, chunks []*chunk, global bool) (*Changes, error) {
	c := &Changes{table: t, before: t.Schema, op: Upsert, chunks: chunks, global: global, everywhere: global, partitions: keyset.New(0)}
	rows := 0
	for i, chunk := range chunks {
		rows += chunk.keys.Len()
		if i == 0 {
			c.op = chunk.op
		} else if chunk.op != c.op {
			c.op = Upsert
		}
		c.adopt(chunk)
	}
	if rows >= math.MaxInt32 {
		return nil, errs.New(errs.ErrUnsupported, "a write of %d rows is not supported; split it", rows)
	}
	c.keys = keyset.New(rows)
	refs := make([]ref, 0, rows)
	for i, chunk := range chunks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for row, hash := range chunk.hashes {
			if row%warmKeys == 0 {
				c.keys.Warm(chunk.hashes[row:min(row+warmKeys, len(chunk.hashes))])
			}
			id, _ := c.keys.AddHashed(chunk.keys.Value(row), hash)
			refs = append(refs, ref{key: int32(id), chunk: int32(i), row: int32(row)})
		}
		chunk.hashes = nil
	}
	c.byKey = keyset.Group(c.keys.Len(), refs, func(r *ref) int32 { return r.key })
	return c, nil
}

// adopt gives a chunk's rows and partitions their numbers in the whole write.
func (c *Changes) adopt(chunk *chunk) {
	if chunk.stored != nil {
		chunk.source, c.sources = int32(len(c.sources)), append(c.sources, chunk.stored)
	}
	c.everywhere = c.everywhere || chunk.partitionOf == nil
	numbers := make([]int32, len(chunk.paths))
	for i, path := range chunk.paths {
		id, _ := c.partitions.Add(path)
		numbers[i] = int32(id)
	}
	for row, local := range chunk.partitionOf {
		if local == anyPartition {
			c.everywhere = true
		} else {
			chunk.partitionOf[row] = numbers[local]
		}
	}
}

// evolved returns the table as the changes leave it.
func (c *Changes) evolved(t *sliceio.Table) (*sliceio.Table, error) {
	t = withConfig(t, c.table.Config)
	if t.Schema.Equal(c.table.Schema) {
		return t, nil
	}
	return t.WithSchema(c.table.Schema)
}

// suit reports whether the changes are what Prepare would make for t.
func (c *Changes) suit(t *sliceio.Table) bool {
	return c != nil && c.before.Equal(t.Schema) && maps.Equal(c.table.Config.Properties, t.Config.Properties) &&
		c.table.Config.KeyNamesField == t.Config.KeyNamesField
}

// CheckAlone finds the faults that would show once the changes met an empty table.
func (c *Changes) CheckAlone(ctx context.Context, threads int) error {
	if _, err := c.filled(ctx, c.table, nil, threads); err != nil {
		return err
	}
	return c.checkNesting(nil)
}

// Alone counts what whole rows would do to an empty table.
func (c *Changes) Alone() Counts {
	return route(c, nil, keyset.Groups[index.Holding]{}, rules{}).Counts
}
