package write

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// Changes are an Input that has passed its checks against one schema, grouped by key.
type Changes struct {
	schema *schema.Schema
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
	// ambiguous holds the keys that other values could spell too.
	ambiguous *keyset.Set
}

// ref is one row of the input.
type ref struct {
	key, chunk, row int32
}

// anyPartition is the partition of a delete that names none.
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
	chunks, faults := make([]*chunk, len(in.pieces)), make([]error, len(in.pieces))
	err := parallel.Each(ctx, threads, len(chunks), func(_ context.Context, i int) error {
		chunks[i], faults[i] = newChunk(t, in.pieces[i])
		return faults[i]
	})
	for i, fault := range faults {
		if fault != nil {
			return nil, in.pieces[i].place(fault) // the first in the input, whichever was found first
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
	var chunks []*chunk
	for batch, err := range stored {
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, erasingChunk(batch))
	}
	return group(ctx, t, chunks, false)
}

const warmKeys = 256

func group(ctx context.Context, t *sliceio.Table, chunks []*chunk, global bool) (*Changes, error) {
	c := &Changes{schema: t.Schema, op: Upsert, chunks: chunks, global: global, everywhere: global, partitions: keyset.New(0)}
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
		chunk.partitionOf[row] = numbers[local]
	}
}

// inScope returns the slices in which the keys must be looked for.
func (c *Changes) inScope(all []filegroup.Slice) []filegroup.Slice {
	if c.everywhere {
		return all
	}
	var scoped []filegroup.Slice
	for _, slice := range all {
		if c.partitions.Find(slice.Partition) >= 0 {
			scoped = append(scoped, slice)
		}
	}
	return scoped
}
