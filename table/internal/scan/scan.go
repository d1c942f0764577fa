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
}

// Plan is a query that has been checked against a snapshot.
type Plan struct {
	table      *snapshot.Snapshot
	slices     []filegroup.Slice
	read       sliceio.Query
	projection *expr.Projection
	limit      int64
	threads    int
}

// New checks a query and lists the slices that may hold its rows.
func New(ctx context.Context, table *snapshot.Snapshot, query Query, threads int) (p *Plan, err error) {
	if query.Limit < 0 {
		return nil, errs.New(errs.ErrInvalid, "the limit is %d; it cannot be negative", query.Limit)
	}
	p = &Plan{table: table, limit: query.Limit, threads: threads}
	if p.projection, err = expr.Project(paths(table, query), table.Stored); err != nil {
		return nil, err
	}
	p.read.Columns = p.projection.Columns()
	if query.Where != "" || len(query.Args) > 0 {
		if p.read.Filter, err = expr.Compile(query.Where, query.Args, table.Stored); err != nil {
			return nil, err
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
	if p.slices, err = table.Slices(ctx); err != nil {
		return nil, err
	}
	p.slices = slices.DeleteFunc(p.slices, p.partitionPruner())
	for i := 0; query.ReadOptimized && i < len(p.slices); i++ {
		p.slices[i].Logs = nil
	}
	return p, nil
}

func paths(table *snapshot.Snapshot, query Query) []string {
	names := query.Columns
	if len(names) == 0 {
		names = []string{"*"}
	}
	if at := slices.Index(names, "*"); at >= 0 {
		names = slices.Concat(names[:at], table.Schema.Names(), names[at+1:])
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
	return func(yield func(arrow.RecordBatch, error) bool) {
		var rows int64
		project := func(_ int, batch arrow.RecordBatch) (arrow.RecordBatch, error) { return p.projection.Apply(batch) }
		for batch, err := range sliceio.Read(ctx, p.table.Table, p.slices, p.read, p.threads, project) {
			if err != nil {
				yield(nil, err)
				return
			}
			if p.limit > 0 && rows+batch.NumRows() >= p.limit {
				yield(batch.NewSlice(0, p.limit-rows), nil)
				return
			}
			if rows += batch.NumRows(); !yield(batch, nil) {
				return
			}
		}
		if rows == 0 {
			yield(columns.Empty(p.projection.Schema().Arrow()), nil)
		}
	}
}

// Count returns the number of rows, decoding only what the merge and the filter need.
func (p *Plan) Count(ctx context.Context) (count int64, err error) {
	read := p.read
	read.Columns = nil
	size := func(_ int, batch arrow.RecordBatch) (int64, error) { return batch.NumRows(), nil }
	for rows, err := range sliceio.Read(ctx, p.table.Table, p.slices, read, p.threads, size) {
		if err != nil {
			return 0, err
		}
		if count += rows; p.limit > 0 && count >= p.limit {
			return p.limit, nil
		}
	}
	return count, nil
}
