package write

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// lookup finds what some slices hold of a write's keys. For an input in shares it
// reads the slices once, into the same shares, and not once for each.
type lookup struct {
	table *sliceio.Table
	// in is empty where the table is not searched.
	in []filegroup.Slice
	// versions and rows are nil if the input is whole.
	versions *index.Shares
	rows     *dealer
}

// lookUp prepares to locate the keys. The caller closes the result.
func (p *Prepared) lookUp(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, threads int) (l *lookup, err error) {
	if p.op == Insert || p.rows() == 0 || len(in) == 0 {
		return new(lookup), nil
	}
	if l = (&lookup{table: t, in: in}); p.whole == nil {
		l.versions, err = index.Split(ctx, t, in, len(p.shares), threads)
	}
	return l, err
}

func (l *lookup) close() {
	if l.versions != nil {
		l.versions.Close()
	}
	if l.rows != nil {
		l.rows.file.Close()
	}
}

// locate returns the holdings of the changes' keys, which it groups unless they are fresh.
func (l *lookup) locate(ctx context.Context, c *changes, threads int) (holdings, error) {
	if len(l.in) == 0 {
		return holdings{}, c.groupUnlessFresh(ctx)
	}
	if err := c.group(ctx); err != nil {
		return holdings{}, err
	}
	if l.versions != nil {
		return l.versions.Locate(ctx, c.share, c.keys, threads)
	}
	return index.Locate(ctx, l.table, l.in, c.keys, threads)
}

// rowQuery reads the record key, the partition path, and then the table's columns.
func rowQuery(t *sliceio.Table) sliceio.Query {
	return sliceio.Query{Columns: append([]string{schema.RecordKey, schema.PartitionPath}, t.Schema.Names()...)}
}

// dealRows prepares storedRows for a spilled input that has gaps to fill.
func (l *lookup) dealRows(ctx context.Context, p *Prepared, threads int) error {
	if len(l.in) == 0 || p.sieve == nil {
		return nil
	}
	l.rows = newDealer(l.table.Memory, len(p.shares), threads)
	query := rowQuery(l.table)
	query.Keys, query.Lend = p.sieve.keys, true
	sorted := func(_ int, batch arrow.RecordBatch) (hand, error) {
		keys := batch.Column(0).(*array.String)
		return l.rows.sorted(batch, keys, p.sieve.passing(keys))
	}
	for next, err := range index.Read(ctx, l.table.Sharing(2), l.in, query, l.rows.threads, sorted) {
		if err == nil {
			err = l.rows.add(ctx, next)
		}
		if err != nil {
			return err
		}
	}
	return l.rows.flush(ctx)
}

// storedRows yields, as rowQuery reads them, the rows that have the changes' keys.
func (l *lookup) storedRows(ctx context.Context, c *changes, threads int) sliceio.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if l.rows != nil {
			expect(l.rows.shares[c.share])
			for _, block := range l.rows.shares[c.share] {
				if !yield(block.rowsOf(c)) {
					return
				}
			}
		} else if len(l.in) > 0 {
			query := rowQuery(l.table)
			query.Keys = c.keys
			index.Read(ctx, l.table, l.in, query, threads, sliceio.Unchanged)(yield)
		}
	}
}

// rowsOf leaves out the stored rows that passed the sieve by chance.
func (b shareBlock) rowsOf(c *changes) (arrow.RecordBatch, error) {
	var scratch columns.Arena
	defer scratch.Release()
	rows, err := b.Lend(&scratch)
	if err != nil {
		return nil, err
	}
	var wanted columns.Selection
	for _, hit := range c.keys.FindAll(rows.Column(0).(*array.String), nil) {
		wanted.Add(0, int(hit.Row))
	}
	return (*columns.Arena)(nil).CopyBatch([]arrow.RecordBatch{rows}, wanted)
}
