package write

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
)

// sparse is a batch whose rows may each lack some of its columns.
type sparse interface {
	Absent(column int) []bool
}

// absent returns which of a partial piece's rows lack a column. It is nil if none does.
func (p *piece) absent(name string) merge.Gaps {
	if p.op != Partial {
		return nil
	}
	found := p.rows.Schema().FieldIndices(name)
	if len(found) == 0 {
		return merge.Absent
	}
	if p.sparse == nil || p.sparse.Absent(found[0]) == nil {
		return nil
	}
	flags := p.sparse.Absent(found[0])[p.start:]
	return func(row int) bool { return flags[row] }
}

// lacking returns which rows lack the columns of a role, or nil if none does.
// A row must have all of them or none, apart from those that are in the key.
func (p *piece) lacking(t *sliceio.Table, role string, paths []string) (merge.Gaps, error) {
	names := slices.DeleteFunc(sliceio.Roots(paths), func(name string) bool { return slices.Contains(t.Config.Key, name) })
	gaps := make([]merge.Gaps, len(names))
	for i, name := range names {
		gaps[i] = p.absent(name)
	}
	first := slices.IndexFunc(gaps, func(g merge.Gaps) bool { return g != nil })
	if first < 0 {
		return nil, nil
	}
	for row := 0; len(gaps) > 1 && row < int(p.rows.NumRows()); row++ {
		lacks := func(g merge.Gaps) bool { return g != nil && g(row) }
		if at := slices.IndexFunc(gaps, lacks); at >= 0 && slices.ContainsFunc(gaps, func(g merge.Gaps) bool { return !lacks(g) }) {
			return nil, &errs.InputError{
				Row: int64(row) + 1, Column: names[at], Cause: "the " + role + " column is missing", Remedy: "give all of the " + role + " columns, or none",
			}
		}
	}
	return gaps[first], nil
}

// locatePartial finds what a partial chunk says of its rows' versions and partitions.
func (c *chunk) locatePartial(t *sliceio.Table, partitionValues []arrow.Array) (err error) {
	if c.unordered, err = c.lacking(t, "ordering", t.Config.Ordering); err != nil || t.Config.GlobalKeys() {
		return err
	}
	unplaced, err := c.lacking(t, "partition", t.Config.Partition)
	if err != nil {
		return err
	}
	if c.paths, c.partitionOf, err = keygen.Partitions(t.Config, partitionValues, c.keys.Len()); err != nil {
		return err
	}
	for row := 0; unplaced != nil && row < len(c.partitionOf); row++ {
		if unplaced(row) {
			c.partitionOf[row] = anyPartition
		}
	}
	return nil
}
