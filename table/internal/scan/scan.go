// Package scan reads a snapshot: it turns a query into the slices and columns
// that it needs, and streams the merged rows.
package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Query has the fields of table.Query, which documents them.
type Query struct {
	Columns       []string
	Where         string
	Args          []any
	Keys          []string
	Limit         int64
	Meta          bool
	ReadOptimized bool
	AsOf          string
	Since, Until  string
	Reuse         bool
}

func (q Query) filters() bool { return q.Where != "" || len(q.Args) > 0 }

func (q Query) check(needsRange bool) error {
	switch {
	case q.Limit < 0:
		return errs.New(errs.ErrInvalid, "the limit is %d; it cannot be negative", q.Limit)
	case q.AsOf != "" && (q.Since != "" || needsRange):
		return errs.New(errs.ErrInvalid, "as-of does not go with a range of commits; end the range with until")
	case q.Since == "" && (q.Until != "" || needsRange):
		return errs.New(errs.ErrInvalid, "the range has no start; give since an instant, a time or %q", Earliest)
	default:
		return nil
	}
}

// Plan is a query that has been checked against a snapshot.
type Plan struct {
	side
	read       sliceio.Query
	projection *expr.Projection
	limit      int64
	reuse      bool
	threads    int

	// period and touched are nil unless the query is for a range of commits.
	period  *period
	touched func(filegroup.ID) bool
}

// New checks a query and lists the slices that may hold its rows.
func New(ctx context.Context, table *snapshot.Snapshot, query Query, threads int) (p *Plan, err error) {
	if err := query.check(false); err != nil {
		return nil, err
	}
	p = &Plan{side: side{at: table, table: table.Table}, limit: query.Limit, reuse: query.Reuse, threads: threads}
	if err := p.travel(ctx, query); err != nil {
		return nil, err
	}
	if err := p.compile(query); err != nil {
		return nil, err
	}
	if p.slices, err = p.at.SlicesFor(ctx, p.read.Filter); err != nil {
		return nil, err
	}
	ruledOut := p.partitionPruner()
	p.slices = slices.DeleteFunc(p.slices, func(slice filegroup.Slice) bool {
		return p.touched != nil && !p.touched(slice.ID) || ruledOut(slice)
	})
	if p.period != nil {
		p.period.hideLogCompactions(&p.side)
	}
	for i := 0; query.ReadOptimized && i < len(p.slices); i++ {
		p.slices[i].Logs = nil
	}
	return p, nil
}

// travel moves the plan to the moment that the query names. As in Spark, a read
// as of a time has the columns of that time, and a range has today's.
func (p *Plan) travel(ctx context.Context, query Query) (err error) {
	switch current := p.at; {
	case query.AsOf != "":
		if p.at, err = asOf(ctx, current, query.AsOf); err != nil {
			return err
		}
		if p.table = p.at.Table; len(p.table.Schema.Fields) == 0 {
			p.table, err = p.at.WithSchema(current.Schema) // before the first commit
		}
	case query.Since != "":
		if p.period, err = periodOf(ctx, current, query.Since, query.Until); err != nil {
			return err
		}
		if p.touched, err = p.period.touched(ctx); err != nil {
			return err
		}
		if p.at, err = p.period.end(ctx); err != nil {
			return err
		}
		p.table, err = p.at.WithSchema(current.Schema)
	}
	return err
}

func (p *Plan) compile(query Query) (err error) {
	table := p.table
	if p.projection, err = expr.Project(paths(table.Schema, query), table.Stored); err != nil {
		return err
	}
	p.read.Columns = p.projection.Columns()
	if query.filters() {
		if p.read.Filter, err = expr.Compile(query.Where, query.Args, table.Stored); err != nil {
			return err
		}
	}
	if p.period != nil {
		query = p.period.narrow(query)
		if p.read.Filter, err = expr.Compile(query.Where, query.Args, table.Stored); err != nil {
			return err
		}
	}
	if query.Keys != nil {
		p.read.Keys = keyset.New(len(query.Keys))
		for _, typed := range query.Keys {
			for _, key := range keygen.Candidates(table.Config, table.Schema, typed) {
				p.read.Keys.Add(key)
			}
		}
	}
	return nil
}

func paths(table *schema.Schema, query Query) []string {
	names := query.Columns
	if len(names) == 0 {
		names = []string{"*"}
	}
	if at := slices.Index(names, "*"); at >= 0 {
		names = slices.Concat(names[:at], table.Names(), names[at+1:])
	}
	if query.Meta {
		meta := new(schema.Schema).WithMeta().Names()
		names = append(meta, slices.DeleteFunc(slices.Clone(names), schema.IsMeta)...)
	}
	return names
}

// partitionPruner returns a test for slices whose partition the filter rules out.
// Logs never change a row's partition, so unlike statistics this can drop them too.
func (p *Plan) partitionPruner() func(filegroup.Slice) bool {
	ruledOut := map[string]bool{}
	return func(slice filegroup.Slice) bool {
		if p.read.Filter == nil {
			return false
		}
		out, known := ruledOut[slice.Partition]
		if !known {
			out = !p.read.Filter.MayMatch(func(name string) expr.Stats { return p.partitionStats(slice.Partition, name) })
			ruledOut[slice.Partition] = out
		}
		return out
	}
}

func (p *Plan) partitionStats(partition, name string) expr.Stats {
	var value arrow.Array = columns.Repeat(partition, 1)
	if name != schema.PartitionPath {
		column, _ := p.table.Stored.Field(name)
		if value = keygen.PartitionValue(p.table.Config, column, partition); value == nil {
			return expr.Stats{}
		}
	}
	twice := columns.Selection{Spans: []columns.Span{{Len: 1}, {Len: 1}}, Rows: 2}
	minMax, _ := columns.Gather([]arrow.Array{value}, twice) // two short values cannot be too large
	return expr.Stats{MinMax: minMax, Rows: 1}
}

// OnlyKey narrows the plan to the record key that is spelled exactly so.
func (p *Plan) OnlyKey(key string) *Plan {
	p.read.Keys = keyset.Of(key)
	return p
}

// Batches streams the rows. If there are none it yields one empty batch.
func (p *Plan) Batches(ctx context.Context) sliceio.Batches {
	project := func(_ int, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		projected, err := p.projection.Apply(batch)
		if err == nil && p.reuse {
			projected = &sliceio.Retainable{RecordBatch: projected}
		}
		return projected, err
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		read := p.read
		read.Lend, read.Meter = p.reuse, p.at.Meter("scanning", progress.Bytes, sliceio.Bytes(p.slices...))
		defer read.Meter.End()
		limited(p.limit, p.projection, planRows(ctx, p, read, project))(yield)
	}
}

// limited joins streams of projected rows, up to limit unless that is 0.
func limited(limit int64, projection *expr.Projection, streams ...sliceio.Batches) sliceio.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var rows int64
		for _, stream := range streams {
			for batch, err := range stream {
				switch {
				case err != nil:
					yield(nil, err)
					return
				case limit > 0 && rows+batch.NumRows() >= limit:
					yield(batch.NewSlice(0, limit-rows), nil)
					return
				case batch.NumRows() > 0 && !yield(batch, nil):
					return
				}
				rows += batch.NumRows()
			}
		}
		if rows == 0 {
			yield(columns.Empty(projection.Schema().Arrow()), nil)
		}
	}
}

// Count returns the number of rows, decoding only what the merge and the filter need.
func (p *Plan) Count(ctx context.Context) (count int64, err error) {
	read := p.read
	read.Columns, read.Lend, read.Meter = nil, true, p.at.Meter("scanning", progress.Bytes, sliceio.Bytes(p.slices...))
	defer read.Meter.End()
	size := func(_ int, batch arrow.RecordBatch) (int64, error) { return batch.NumRows(), nil }
	for rows, err := range planRows(ctx, p, read, size) {
		if err != nil {
			return 0, err
		}
		if count += rows; p.limit > 0 && count >= p.limit {
			return p.limit, nil
		}
	}
	return count, nil
}
