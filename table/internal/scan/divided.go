package scan

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
)

const (
	// bytesPerSighting is about what a row's key takes in the differ's tables.
	bytesPerSighting = 200
	// leastLoggedRow is about the fewest bytes of a row in a log.
	leastLoggedRow            = 64
	leastBuckets, mostBuckets = 2, 256
	leastBucketRows           = 64
)

var errOverBudget = errors.New("the keys exceed the memory budget")

// rounds names rows, as many at a time as the budget allows.
type rounds = iter.Seq2[keysByGroup, error]

// differences is run within the budget. Keys that exceed it go to the file, divided
// by their hash, and each bucket is compared alone.
func (d *differ) differences(ctx context.Context, file *spill.File) (deleted, altered rounds, err error) {
	if err := d.chooseColumns(ctx); err != nil {
		return nil, nil, err
	}
	d.limit = d.memory.Share(4).Limit()
	gone, other, err := d.run(ctx)
	if !errors.Is(err, errOverBudget) {
		return gone.atOnce, other.atOnce, err
	}
	limit := d.limit
	d.limit = 0
	buckets, err := d.divide(ctx, file, limit)
	goneBlocks, otherBlocks := blocksByGroup{}, blocksByGroup{}
	for i := 0; err == nil && i < len(buckets); i++ {
		d.bucket = buckets[i]
		if gone, other, err = d.run(ctx); err == nil {
			err = errors.Join(goneBlocks.add(gone, file), otherBlocks.add(other, file))
		}
	}
	return goneBlocks.rounds(d.before.slices, limit), otherBlocks.rounds(d.after.slices, limit), err
}

func (k keysByGroup) atOnce(yield func(keysByGroup, error) bool) { yield(k, nil) }

// bucket has some of the sightings of each side.
type bucket map[*side]blocksByGroup

func (d *differ) divide(ctx context.Context, file *spill.File, limit int64) ([]bucket, error) {
	rows, err := d.mostRows(ctx)
	buckets := make([]bucket, max(leastBuckets, min(rows*bytesPerSighting/limit+1, rows/leastBucketRows, mostBuckets)))
	for i := range buckets {
		buckets[i] = bucket{&d.before: {}, &d.after: {}}
	}
	for _, from := range []*side{&d.before, &d.after} {
		for i := 0; err == nil && i < len(from.slices); i++ {
			err = d.readSightings(ctx, from, from.slices[i], func(seen arrow.RecordBatch) error {
				return scatter(seen, file, len(buckets), func(to int, block spill.Block) {
					blocks, id := buckets[to][from], from.slices[i].ID
					blocks[id] = append(blocks[id], block)
				})
			})
		}
	}
	return buckets, err
}

func scatter(seen arrow.RecordBatch, file *spill.File, buckets int, keep func(bucket int, block spill.Block)) error {
	for bucket, rows := range spill.Divide(seen.Column(0).(*array.String), buckets, 0) {
		if rows.Rows == 0 {
			continue
		}
		piece, err := columns.GatherBatch([]arrow.RecordBatch{seen}, rows)
		if err != nil {
			return err
		}
		block, err := file.Append(piece)
		if err != nil {
			return err
		}
		keep(bucket, block)
	}
	return nil
}

// mostRows guesses at the rows of both sides.
func (d *differ) mostRows(ctx context.Context) (rows int64, err error) {
	for _, from := range []*side{&d.before, &d.after} {
		for _, slice := range from.slices {
			rows += sliceio.Bytes(filegroup.Slice{Logs: slice.Logs}) / leastLoggedRow
			if slice.Base == nil {
				continue
			}
			base, err := basefile.Open(ctx, from.table.Store, *slice.Base)
			if err != nil {
				return 0, from.at.Explain(ctx, err)
			}
			rows += base.Rows()
			_ = base.Close()
		}
	}
	return rows, nil
}

// blocksByGroup holds batches whose first column is keys.
type blocksByGroup map[filegroup.ID][]spill.Block

func (b blocksByGroup) add(chosen keysByGroup, file *spill.File) error {
	for id, keys := range chosen {
		block, err := file.Append(columns.Batch(columns.Strings(keys.Keys())))
		if err != nil {
			return err
		}
		b[id] = append(b[id], block)
	}
	return nil
}

func (b blocksByGroup) each(id filegroup.ID, visit func(arrow.RecordBatch) error) error {
	for _, block := range b[id] {
		rows, err := block.Read()
		if err == nil {
			err = visit(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b blocksByGroup) rounds(in []filegroup.Slice, limit int64) rounds {
	return func(yield func(keysByGroup, error) bool) {
		chosen, held := keysByGroup{}, int64(0)
		for _, slice := range in {
			for _, block := range b[slice.ID] {
				rows, err := block.Read()
				if err != nil {
					yield(nil, err)
					return
				}
				keys := rows.Column(0).(*array.String)
				for row := range keys.Len() {
					chosen.add(slice.ID, keys.Value(row))
				}
				if held += int64(keys.Len()) * bytesPerSighting; held < limit {
					continue
				}
				if !yield(chosen, nil) {
					return
				}
				chosen, held = keysByGroup{}, 0
			}
		}
		yield(chosen, nil)
	}
}
