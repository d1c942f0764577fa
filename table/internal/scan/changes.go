package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// ChangeColumn holds one of the two values after it.
const (
	ChangeColumn = "_change"
	Upserted     = "upsert"
	Deleted      = "delete"
)

// changes is a query for the difference between a period's two ends.
type changes struct {
	// written reads the rows that the period's commits wrote.
	written    *Plan
	projection *expr.Projection
	filter     *expr.Filter
	// labelled is the columns that are read, and ChangeColumn.
	labelled *arrow.Schema
}

// Changes streams what a period did to a table: the deleted rows as they stood at
// its start, and then the rows that it changed as they stand at its end.
func Changes(ctx context.Context, table *snapshot.Snapshot, query Query, threads int) (sliceio.Batches, error) {
	c, err := planChanges(ctx, table, query, threads)
	if err != nil {
		return nil, err
	}
	d, err := c.differ(ctx)
	if err != nil {
		return nil, err
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		file := table.Memory.NewFile()
		defer file.Close()
		deleted, altered, err := d.differences(ctx, file)
		if err != nil {
			yield(nil, err)
			return
		}
		p := c.written
		upsert := func(_ int, batch arrow.RecordBatch) (arrow.RecordBatch, error) { return c.finish(batch, Upserted) }
		limited(query.Limit, c.projection,
			c.pickAll(ctx, d.before, deleted, Deleted),
			readRows(ctx, p.side, p.read, threads, upsert),
			c.pickAll(ctx, d.after, altered, Upserted),
		)(yield)
	}, nil
}

func planChanges(ctx context.Context, table *snapshot.Snapshot, query Query, threads int) (c *changes, err error) {
	if err := query.check(true); err != nil {
		return nil, err
	}
	if query.ReadOptimized {
		return nil, errs.New(errs.ErrInvalid, "changes cannot be read-optimized, since deletes are in logs; leave that option out")
	}
	if table.Schema.Index(ChangeColumn) >= 0 {
		return nil, errs.New(errs.ErrUnsupported, "table %s: reading the changes of a table that has a column %s is not supported", table.Config.Name, ChangeColumn)
	}
	visible := &schema.Schema{Fields: append(slices.Clone(table.Stored.Fields), schema.Field{Name: ChangeColumn, Type: schema.Type{Kind: schema.String}})}
	c = &changes{}
	if c.projection, err = expr.Project(append(paths(table.Schema, query), ChangeColumn), visible); err != nil {
		return nil, err
	}
	needed := append(c.projection.Columns(), schema.RecordKey)
	written := Query{Keys: query.Keys, Since: query.Since, Until: query.Until}
	if query.filters() {
		if c.filter, err = expr.Compile(query.Where, query.Args, visible); err != nil {
			return nil, err
		}
		if needed = append(needed, c.filter.Columns()...); !slices.Contains(c.filter.Columns(), ChangeColumn) {
			written.Where, written.Args = query.Where, query.Args
		}
	}
	written.Columns = table.Stored.Select(needed...).Names()
	c.labelled = visible.Select(append(slices.Clone(written.Columns), ChangeColumn)...).Arrow()
	c.written, err = New(ctx, table, written, threads)
	return c, err
}

func (c *changes) differ(ctx context.Context) (*differ, error) {
	p := c.written
	d := &differ{keys: p.read.Keys, fresh: p.period.wrote(), threads: p.table.Threads(p.threads), memory: p.table.Memory, after: side{at: p.at, table: p.table}}
	if len(p.period.commits) == 0 && !p.period.archived {
		return d, nil
	}
	start, err := p.period.table.CompletedBy(ctx, p.period.since)
	if err != nil {
		return nil, err
	}
	d.before.at = start
	if d.before.table, err = start.WithSchema(p.table.Schema); err != nil {
		return nil, err
	}
	// No filter narrows these: a key may have moved to a partition that it rules out.
	if d.before.slices, err = start.Slices(ctx); err != nil {
		return nil, err
	}
	if d.after.slices, err = p.at.Slices(ctx); err != nil {
		return nil, err
	}
	p.period.hideLogCompactions(&d.after)
	earlier, same := positions(d.before.slices), map[filegroup.ID]bool{}
	for _, after := range d.after.slices {
		at, ok := earlier[after.ID]
		same[after.ID] = ok && p.sameRows(d.before.slices[at], after)
	}
	untouched := func(slice filegroup.Slice) bool { return same[slice.ID] || !p.touched(slice.ID) }
	d.before.slices, d.after.slices = slices.DeleteFunc(d.before.slices, untouched), slices.DeleteFunc(d.after.slices, untouched)
	return d, nil
}

// sameRows allows for version 6, where later writes may have appended to the same log.
func (p *Plan) sameRows(before, after filegroup.Slice) bool {
	return (len(after.Logs) == 0 || p.table.Config.Version >= 8) &&
		slices.EqualFunc(before.Files(), after.Files(), func(a, b filegroup.File) bool { return a.Name() == b.Name() })
}

func (c *changes) pickAll(ctx context.Context, from side, chosen rounds, change string) sliceio.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for some, err := range chosen {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(some) == 0 {
				continue
			}
			for batch, err := range c.pick(ctx, from, some, change) {
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}

// pick streams the chosen rows of one side, as changes of one kind.
func (c *changes) pick(ctx context.Context, from side, chosen keysByGroup, change string) sliceio.Batches {
	in := slices.DeleteFunc(slices.Clone(from.slices), func(slice filegroup.Slice) bool { return chosen[slice.ID] == nil })
	query := sliceio.Query{Columns: c.written.read.Columns, Keys: keyset.New(0)}
	for _, slice := range in {
		for _, key := range chosen[slice.ID].Keys() {
			query.Keys.Add(key)
		}
	}
	from.slices = in
	return readRows(ctx, from, query, c.written.threads, func(slice int, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		var rows columns.Selection
		keys, wanted := columns.Named(batch, schema.RecordKey).(*array.String), chosen[in[slice].ID]
		for row := range keys.Len() {
			if wanted.Find(keys.Value(row)) >= 0 {
				rows.Add(0, row)
			}
		}
		batch, err := columns.GatherBatch([]arrow.RecordBatch{batch}, rows)
		if err != nil {
			return nil, err
		}
		return c.finish(batch, change)
	})
}

// finish labels, filters and projects rows.
func (c *changes) finish(batch arrow.RecordBatch, change string) (arrow.RecordBatch, error) {
	rows := batch.NumRows()
	batch = array.NewRecordBatch(c.labelled, append(slices.Clone(batch.Columns()), columns.Repeat(change, int(rows))), rows)
	if c.filter != nil {
		selected, err := c.filter.Select(batch)
		if err == nil {
			batch, err = columns.GatherBatch([]arrow.RecordBatch{batch}, selected)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.projection.Apply(batch)
}
