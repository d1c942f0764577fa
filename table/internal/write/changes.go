package write

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
)

// changes are rows in memory that have passed their checks.
type changes struct {
	reach
	chunks []*chunk
	// sources holds the stored batches of the chunks that have one, and owners those chunks.
	sources []arrow.RecordBatch
	owners  []*chunk

	rows int
	// share is which of a spilled input's they are.
	share int
	// keys is nil until the rows are grouped.
	keys  *keyset.Set
	byKey keyset.Groups[ref]
	// global means that a key is one row in the whole table.
	global bool
	// ambiguous holds the keys that other values could spell too.
	ambiguous *keyset.Set
}

// ref is one row of the input.
type ref struct {
	key, chunk, row int32
}

// anyPartition is the partition of a delete or a partial row that names none.
const anyPartition = -1

func (c *changes) partitionOf(r ref) int32 {
	if of := c.chunks[r.chunk].partitionOf; of != nil {
		return of[r.row]
	}
	return anyPartition
}

func prepare(ctx context.Context, t *sliceio.Table, pieces []piece, threads int) (*changes, error) {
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
	c := &changes{reach: newReach(), chunks: chunks}
	for _, chunk := range chunks {
		c.rows += chunk.keys.Len()
		if c.include(t.Config, chunk); chunk.stored != nil {
			chunk.source, c.sources, c.owners = int32(len(c.sources)), append(c.sources, chunk.stored), append(c.owners, chunk)
		}
	}
	c.global = t.Config.GlobalKeys() && !c.asFound
	if c.mayBeFresh(t) {
		return c, nil
	}
	if err := c.group(ctx); err != nil {
		return nil, err
	}
	return c, c.checkSpellings(t)
}

const warmKeys = 256

// group numbers the keys, unless that is done.
func (c *changes) group(ctx context.Context) error {
	rows := c.rows
	if c.keys != nil {
		return nil
	}
	if rows >= math.MaxInt32 {
		return errs.New(errs.ErrUnsupported, "%d rows in memory at once are not supported; give the write a smaller budget", rows)
	}
	keys, refs := keyset.New(rows), make([]ref, 0, rows)
	for i, chunk := range c.chunks {
		if err := ctx.Err(); err != nil {
			return err
		}
		for row, hash := range chunk.hashes {
			if row%warmKeys == 0 {
				keys.Warm(chunk.hashes[row:min(row+warmKeys, len(chunk.hashes))])
			}
			id, _ := keys.AddHashed(chunk.keys.Value(row), hash)
			refs = append(refs, ref{key: int32(id), chunk: int32(i), row: int32(row)})
		}
	}
	c.keys, c.byKey = keys, keyset.Group(keys.Len(), refs, func(r *ref) int32 { return r.key })
	if rows > c.keys.Len() && c.chunks[0].ordinals != nil {
		// A share keeps upserts, deletes and partitions apart, so its rows are not in the input's order.
		for id := range c.keys.Len() {
			slices.SortFunc(c.byKey.Of(id), func(a, b ref) int {
				return cmp.Compare(c.chunks[a.chunk].ordinals[a.row], c.chunks[b.chunk].ordinals[b.row])
			})
		}
	}
	return nil
}
