package write

import (
	"cmp"
	"context"
	"maps"

	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// Prepared is an Input that has passed its checks against one schema. It lasts
// until the Input is prepared again or released.
type Prepared struct {
	reach
	// table has the schema that the rows need, and before is the one that it had.
	table  *sliceio.Table
	before *schema.Schema
	// whole is nil if the rows are spilled, in shares that have no key in common.
	whole  *changes
	shares [][]shareBlock
	pieces []piece
	// sieve is nil unless the shares have gaps to fill.
	sieve *sieve
}

// Prepare checks the rows against a table, which need not exist yet, and touches nothing.
func (in *Input) Prepare(ctx context.Context, t *sliceio.Table, threads int) (*Prepared, error) {
	evolved := t
	columns, err := in.evolve(t)
	if err == nil && columns != t.Schema {
		evolved, err = t.WithSchema(columns)
	}
	if err := cmp.Or(err, t.CheckMergeable()); err != nil {
		return nil, err
	}
	p := &Prepared{table: evolved, before: t.Schema, pieces: in.pieces}
	if weight := in.weightIn(evolved); !in.Empty() && (in.file != nil || weight > in.Memory.Limit()/2) {
		err = in.scatter(ctx, p, weight, threads)
	} else if p.whole, err = prepare(ctx, evolved, in.pieces, threads); err == nil {
		p.reach = p.whole.reach
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Erasing empties the input, and returns the changes that erase stored rows, given as
// their record key and partition path. Rows with the same key in other partitions stay.
func (in *Input) Erasing(ctx context.Context, t *sliceio.Table, stored sliceio.Batches, threads int) (*Prepared, error) {
	in.Release()
	if err := in.Add(ctx, erase, stored); err != nil {
		return nil, err
	}
	return in.Prepare(ctx, t, threads)
}

// evolved returns the table as the changes leave it.
func (p *Prepared) evolved(t *sliceio.Table) (*sliceio.Table, error) {
	t = withConfig(t, p.table.Config)
	if t.Schema.Equal(p.table.Schema) {
		return t, nil
	}
	return t.WithSchema(p.table.Schema)
}

// suits reports whether p is what Prepare would make for t.
func (p *Prepared) suits(t *sliceio.Table) bool {
	return p != nil && p.before.Equal(t.Schema) && maps.Equal(p.table.Config.Properties, t.Config.Properties) &&
		p.table.Config.KeyNamesField == t.Config.KeyNamesField
}

func (p *Prepared) rows() int64 { return rowsIn(p.pieces) }

// CheckAlone finds the faults that would show once the changes met an empty table.
func (p *Prepared) CheckAlone(ctx context.Context, threads int) error {
	if p.partial || len(p.table.Config.Key) > 1 {
		_, err := p.Alone(ctx, threads)
		return err
	}
	return checkNesting(p.table.Config, p.stocked, nil)
}

// Alone is CheckAlone, and counts what the changes would do.
func (p *Prepared) Alone(ctx context.Context, threads int) (counts Counts, err error) {
	count := func(ctx context.Context, c *changes, threads int) (Counts, error) {
		c, err := c.filled(ctx, p.table, new(lookup), threads)
		if err == nil {
			err = c.groupUnlessFresh(ctx)
		}
		if err != nil {
			return Counts{}, err
		}
		return route(c, nil, holdings{}, rules{}).Counts, nil
	}
	for share, err := range eachShare(ctx, p, threads, count) {
		if err != nil {
			return Counts{}, err
		}
		counts.add(share)
	}
	return counts, checkNesting(p.table.Config, p.stocked, nil)
}
