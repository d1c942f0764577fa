// Package purge finds the files that hold anything of the rows that a filter picks.
//
// It reads each file by itself and not merged, since a row that an update or a
// delete hides is still stored. Package table erases what it finds.
package purge

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Search is one purge's view of a table. It remembers the keys that it has come
// upon, so that it still finds them once the rows that gave them away are gone.
type Search struct {
	Where   string
	Args    []any
	Threads int

	keys *keyset.Set
}

// Traces is what a table holds of the rows.
type Traces struct {
	// Rows counts those that a scan would give.
	Rows int64
	// Files holds the files with a version that the filter picks, or with the key of
	// one, unless a row that the filter does not pick has that key today.
	Files []filegroup.File
	// ByPartition means that the filter reads a partition column.
	ByPartition bool
}

// pass is one reading of a snapshot's files.
type pass struct {
	*Search
	table  *snapshot.Snapshot
	filter *expr.Filter
	// want has the record key and then the filter's columns, all nullable.
	want *schema.Schema
}

// Find reads the filter's columns and the keys of every data file, current or not.
func (s *Search) Find(ctx context.Context, table *snapshot.Snapshot) (traces Traces, err error) {
	p := pass{Search: s, table: table}
	if p.filter, err = expr.Compile(s.Where, s.Args, table.Stored); err != nil {
		return traces, err
	}
	others := slices.DeleteFunc(slices.Clone(p.filter.Columns()), func(name string) bool { return name == schema.RecordKey })
	p.want = table.Stored.Select(append([]string{schema.RecordKey}, others...)...)
	for i := range p.want.Fields {
		p.want.Fields[i].Nullable = true
	}
	if s.keys == nil {
		s.keys = keyset.New(0)
	}
	traces.ByPartition = slices.ContainsFunc(others, func(name string) bool {
		return name == schema.PartitionPath || slices.Contains(table.Config.Partition, name)
	})
	if traces.Rows, err = p.addCurrentRows(ctx); err == nil {
		traces.Files, err = p.files(ctx)
	}
	return traces, table.Explain(ctx, err)
}

// addCurrentRows reads the table merged, since partial updates can make a row that no one file holds.
func (p *pass) addCurrentRows(ctx context.Context) (rows int64, err error) {
	err = p.readMerged(ctx, sliceio.Query{Columns: []string{schema.RecordKey}, Filter: p.filter}, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			p.keys.Add(strings.Clone(keysOf(batch).Value(row)))
		}
		rows += batch.NumRows()
		return nil
	})
	return rows, err
}

func (p *pass) readMerged(ctx context.Context, query sliceio.Query, visit func(arrow.RecordBatch) error) error {
	current, err := p.table.Slices(ctx)
	if err != nil {
		return err
	}
	for batch, err := range sliceio.Read(ctx, p.table.Table, current, query, p.Threads, sliceio.Unchanged) {
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func keysOf(batch arrow.RecordBatch) *array.String {
	return columns.Named(batch, schema.RecordKey).(*array.String)
}

func (p *pass) files(ctx context.Context) ([]filegroup.File, error) {
	files, err := p.table.Files(ctx)
	if err != nil {
		return nil, err
	}
	holds, picked := make([]bool, len(files)), make([][]string, len(files))
	err = p.readEach(ctx, files, holds, p.want, func(i int, batch arrow.RecordBatch) (err error) {
		before := len(picked[i])
		picked[i], err = p.appendPicked(picked[i], batch)
		holds[i] = holds[i] || len(picked[i]) > before
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Concat(picked...) {
		p.keys.Add(key)
	}
	gone, err := p.goneKeys(ctx)
	if err == nil && gone.Len() > 0 {
		err = p.readEach(ctx, files, holds, p.want.Select(schema.RecordKey), func(i int, batch arrow.RecordBatch) error {
			for row, keys := 0, keysOf(batch); row < keys.Len() && !holds[i]; row++ {
				holds[i] = gone.Find(keys.Value(row)) >= 0
			}
			return nil
		})
	}
	var found []filegroup.File
	for i, file := range files {
		// Not every change record has its row's key, so those files all go.
		if holds[i] || file.CapturesChanges() && p.keys.Len() > 0 {
			found = append(found, file)
		}
	}
	return found, err
}

func (p *pass) appendPicked(keys []string, batch arrow.RecordBatch) ([]string, error) {
	picked, err := p.filter.Select(batch)
	for _, span := range picked.Spans {
		for row := span.Start; row < span.Start+span.Len; row++ {
			keys = append(keys, strings.Clone(keysOf(batch).Value(int(row))))
		}
	}
	return keys, err
}

// goneKeys returns the known keys less those of the rows that stay.
func (p *pass) goneKeys(ctx context.Context) (*keyset.Set, error) {
	gone := keyset.New(p.keys.Len())
	if p.keys.Len() == 0 {
		return gone, nil
	}
	staying := make([]int, p.keys.Len()) // rows by key: there may be one in each partition
	err := p.readMerged(ctx, sliceio.Query{Columns: p.want.Names(), Keys: p.keys}, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			staying[p.keys.Find(keysOf(batch).Value(row))]++
		}
		picked, err := p.appendPicked(nil, batch)
		for _, key := range picked {
			staying[p.keys.Find(key)]--
		}
		return err
	})
	for id, key := range p.keys.Keys() {
		if staying[id] == 0 && key != "" {
			gone.Add(key)
		}
	}
	return gone, err
}

// readEach reads the files that are not yet known to hold a trace. One that cannot
// be made sense of, such as a failed write's, may hold anything.
func (p *pass) readEach(ctx context.Context, files []filegroup.File, holds []bool, want *schema.Schema, visit func(int, arrow.RecordBatch) error) error {
	return parallel.Each(ctx, p.Threads, len(files), func(ctx context.Context, i int) error {
		if holds[i] {
			return nil
		}
		err := file{File: files[i], table: p.table, want: want}.read(ctx, func(batch arrow.RecordBatch) error { return visit(i, batch) })
		switch {
		case errors.Is(err, errs.ErrCorrupt), errors.Is(err, errOpaque):
			holds[i] = true
		case errors.Is(err, fs.ErrNotExist): // cleaned or withdrawn since the listing
		default:
			return err
		}
		return nil
	})
}
