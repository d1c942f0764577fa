package sliceio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/schema"
)

// scatter divides a slice's changes and base rows among buckets on the disk, by
// the hash of their keys. All versions of a key keep their order in one bucket,
// so that each bucket can be folded alone.
type scatter struct {
	table *Table
	// folded is the columns of the rows, and limit what the fold of a bucket may hold.
	folded *schema.Schema
	limit  int64
	depth  int

	file    *spill.File
	buckets []bucket
}

type bucket struct {
	changes []storedChange
	base    []spill.Block
	// rows counts those of the changes, and weight what their fold would hold.
	rows, weight int64
}

// storedChange has its rows, and their kinds as a last column, in a block.
type storedChange struct {
	change
	block    spill.Block
	hasKinds bool
}

const (
	// More buckets at once would cut batches too fine, so a heavy one is divided again.
	leastBuckets, mostBuckets = 4, 64
	maxDepth                  = 2
	// leastDivided is the rows from which dividing a bucket saves more than it takes.
	leastDivided = 64
)

// newScatter makes enough buckets for changes whose fold would hold weight bytes.
func (t *Table) newScatter(folded *schema.Schema, weight, limit int64, depth int) *scatter {
	count := min(max(leastBuckets, (weight+weight/2)/limit+1), mostBuckets, max(leastBuckets, weight/(leastDivided*bytesPerKey)))
	return &scatter{table: t, folded: folded, limit: limit, depth: depth, file: t.Memory.NewFile(), buckets: make([]bucket, count)}
}

func (s *scatter) addChange(c change) error {
	return s.divide(c, func(to *bucket, stored storedChange, rows int) {
		to.changes = append(to.changes, stored)
		to.rows, to.weight = to.rows+int64(rows), to.weight+stored.block.Size()+int64(rows)*bytesPerKey
	})
}

func (s *scatter) addBase(rows arrow.RecordBatch) error {
	return s.divide(change{rows: rows}, func(to *bucket, stored storedChange, _ int) { to.base = append(to.base, stored.block) })
}

func (s *scatter) divide(whole change, keep func(to *bucket, stored storedChange, rows int)) error {
	var keys *array.String
	if whole.rows != nil {
		var err error
		if keys, err = s.table.keysIn(whole); err != nil {
			return err
		}
	}
	var arena columns.Arena
	for i, rows := range spill.Divide(keys, len(s.buckets), s.depth) {
		if rows.Rows == 0 {
			// A partial update changes how all that follows it is merged, whatever its keys.
			if whole.absent != nil {
				keep(&s.buckets[i], storedChange{change: change{absent: whole.absent}}, 0)
			}
			continue
		}
		piece, err := whole.copied(rows, &arena)
		if err != nil {
			return err
		}
		stored, err := store(piece, s.file)
		if err != nil {
			return err
		}
		arena.Release()
		keep(&s.buckets[i], stored, rows.Rows)
	}
	return nil
}

func store(c change, file *spill.File) (stored storedChange, err error) {
	if stored.hasKinds = c.kinds != nil; stored.hasKinds {
		c.rows = withNumbers(c.rows, arrow.PrimitiveTypes.Uint8, arrow.GetBytes(c.kinds))
	}
	stored.block, err = file.Append(c.rows)
	stored.change = change{listed: c.listed, absent: c.absent, imposed: c.imposed}
	return stored, err
}

func (s storedChange) load() (c change, err error) {
	if c = s.change; s.block == (spill.Block{}) {
		return c, nil
	}
	if c.rows, err = s.block.Read(); err != nil || !s.hasKinds {
		return c, err
	}
	last := int(c.rows.NumCols()) - 1
	c.kinds = arrow.GetValues[merge.Kind](c.rows.Column(last).Data(), 1)
	c.rows = array.NewRecordBatch(arrow.NewSchema(c.rows.Schema().Fields()[:last], nil), c.rows.Columns()[:last], c.rows.NumRows())
	return c, nil
}

// withNumbers adds a last column, which has no name.
func withNumbers(rows arrow.RecordBatch, of arrow.DataType, values []byte) arrow.RecordBatch {
	numbers := array.MakeFromData(array.NewData(of, int(rows.NumRows()), []*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0))
	fields := append(rows.Schema().Fields(), arrow.Field{Type: of})
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clone(rows.Columns()), numbers), rows.NumRows())
}

// merge folds a bucket, visits the rows that stand, and adds what it did to result.
func (s *scatter) merge(ctx context.Context, b *bucket, result *outcome, visit func(*picks) error) error {
	if b.weight > s.limit && b.rows > leastDivided && s.depth < maxDepth {
		return s.mergeDivided(ctx, b, result, visit)
	}
	fold := s.table.newFold(s.folded, int(min(b.rows, s.limit/bytesPerKey)))
	err := b.each(ctx, fold.add, func(base arrow.RecordBatch) error {
		kept, err := fold.apply(base)
		if err != nil {
			return err
		}
		return visit(kept)
	})
	if err == nil {
		err = fold.eachRest(visit)
	}
	if err != nil {
		return err
	}
	return result.add(fold)
}

func (s *scatter) mergeDivided(ctx context.Context, b *bucket, result *outcome, visit func(*picks) error) error {
	finer := s.table.newScatter(s.folded, b.weight, s.limit, s.depth+1)
	defer finer.file.Close()
	err := b.each(ctx, finer.addChange, finer.addBase)
	for i := 0; err == nil && i < len(finer.buckets); i++ {
		err = finer.merge(ctx, &finer.buckets[i], result, visit)
	}
	return err
}

func (b *bucket) each(ctx context.Context, changed func(change) error, based func(arrow.RecordBatch) error) error {
	for _, stored := range b.changes {
		c, err := stored.load()
		if err == nil {
			err = changed(c)
		}
		if err != nil {
			return err
		}
	}
	for _, block := range b.base {
		rows, err := block.Read()
		if err == nil {
			err = based(rows)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
