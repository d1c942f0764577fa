package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/schema"
)

const (
	batchRows  = 64 << 10
	batchBytes = 32 << 20
	// Lent memory is the faster for staying in the processor's cache.
	lentRows  = 32 << 10
	lentBytes = 8 << 20
)

// Read streams a row group in batches of at most 65,536 rows and about 32 MiB.
//
// The batches have those columns of want that the file has, in want's order, and
// stay valid for good. They have the types that Schema gives, except that want
// tells which fixed is a VECTOR, which group is a VARIANT, and the type of a column
// that Parquet declares all null. Rows in errors count from the start of the file.
func (f *File) Read(ctx context.Context, group int, want *schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return f.ReadWith(ctx, group, want, ReadOptions{})
}

// ReadOptions adjusts ReadWith. The zero value makes it Read.
type ReadOptions struct {
	// Rows, unless nil, are the only rows to read: rising, and counted from 0 at the
	// start of the row group. Pages that hold none of them are mostly left unread.
	Rows []int64
	// Allocate, unless nil, gives the larger buffers of the batches, which are then
	// smaller. It need not clear them. Once the caller has done with a batch,
	// all that it gave before that batch was yielded may be reused.
	Allocate func(size int) []byte
	// Threads, if over 1, is how many columns are decoded at once. With Allocate it is not used.
	Threads int
}

// ReadWith is Read with options.
func (f *File) ReadWith(ctx context.Context, group int, want *schema.Schema, options ReadOptions) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		r := groupReader{file: f, group: group, ReadOptions: options}
		defer r.close()
		err := r.open(want)
		for err == nil && r.left > 0 {
			if err = ctx.Err(); err != nil {
				break
			}
			var batch arrow.RecordBatch
			if batch, err = r.nextWanted(); err == nil && !yield(batch, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// groupReader reads some columns of one row group.
type groupReader struct {
	file  *File
	group int
	left  int64
	ReadOptions
	planner
	columns []*column
	// results has, for each field of schema, its place in columns.
	results []int
	schema  *arrow.Schema
	chunks  []*chunk.Reader
	// rowsPerBatch is what the footer's sizes allow. Batches of larger rows end early.
	rowsPerBatch int64

	held       map[*node]heldChunk
	heldMemory columns.Arena
}

func (r *groupReader) open(want *schema.Schema) error {
	f := r.file
	if r.group < 0 || r.group >= f.RowGroups() {
		return errs.New(errs.ErrInvalid, "there is no row group %d in a file of %d", r.group, f.RowGroups())
	}
	var fields []arrow.Field
	for _, wanted := range want.Fields {
		n := f.columns[wanted.Name]
		if n == nil {
			continue
		}
		at, err := r.twinOf(n)
		if err != nil {
			return fmt.Errorf("row group %d, column %q: %w", r.group, n.Name, err)
		}
		if at < 0 {
			c, err := r.top(n, wanted.Type, f.vectors[n.Name])
			if err != nil {
				return err
			}
			at, r.columns = len(r.columns), append(r.columns, c)
		}
		field := r.columns[at].field
		field.Name = n.Name
		r.results, fields = append(r.results, at), append(fields, field.Arrow())
	}
	group := &f.meta.Groups[r.group]
	r.schema = arrow.NewSchema(fields, nil)
	options, err := r.start(group.Rows)
	if err != nil || r.left == 0 {
		return err
	}
	rowBytes := 1.0
	for i, leaf := range r.leaves {
		reader, err := chunk.NewReader(r.sourceOf(leaf), f.size, leaf.column, &group.Chunks[leaf.index].Pages, group.Rows, options)
		if err != nil {
			return r.inLeaf(i, err)
		}
		r.chunks, rowBytes = append(r.chunks, reader), rowBytes+reader.RowBytes()
	}
	if r.rowsPerBatch = int64(max(1, min(batchRows, batchBytes/rowBytes))); r.Allocate != nil {
		r.rowsPerBatch = int64(max(1, min(lentRows, lentBytes/rowBytes)))
	}
	return nil
}

func (r *groupReader) close() {
	for _, reader := range r.chunks {
		reader.Close()
	}
	r.heldMemory.Release()
}

func (r *groupReader) inLeaf(leaf int, err error) error {
	return fmt.Errorf("row group %d, column %q: %w", r.group, r.paths[leaf], err)
}

func (r *groupReader) next(limit int64) (arrow.RecordBatch, error) {
	first := r.file.starts[r.group+1] - r.left
	leaves, rows, err := r.take(limit)
	if err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(r.columns))
	for i, c := range r.columns {
		data, err := c.assemble(c, leaves)
		if input, ok := errors.AsType[*errs.InputError](err); ok {
			input.Row += first
		}
		if err != nil {
			return nil, err
		}
		if data.Len() != rows {
			return nil, c.badLevels()
		}
		arrays[i] = array.MakeFromData(data)
	}
	results := make([]arrow.Array, len(r.results))
	for i, at := range r.results {
		results[i] = arrays[at]
	}
	return array.NewRecordBatch(r.schema, results, int64(rows)), nil
}

// take decodes as many rows as every leaf can afford.
func (r *groupReader) take(limit int64) (leaves []chunk.Rows, rows int, err error) {
	rows = int(min(limit, r.rowsPerBatch))
	if r.Threads > 1 && r.Allocate == nil {
		rows, err = r.fillAtOnce(rows)
	} else {
		for leaf := 0; err == nil && leaf < len(r.chunks); leaf++ {
			rows, err = r.fill(leaf, rows)
		}
	}
	if err != nil {
		return nil, 0, err
	}
	r.left -= int64(rows)
	leaves = make([]chunk.Rows, len(r.chunks))
	for i, reader := range r.chunks {
		if leaves[i] = reader.Take(rows); r.left == 0 && !reader.Done() {
			return nil, 0, r.inLeaf(i, corrupt("it has more rows than its row group"))
		}
	}
	return leaves, rows, nil
}

func (r *groupReader) fill(leaf, rows int) (int, error) {
	reader := r.chunks[leaf]
	budget := min(batchBytes, reader.RowBytes()*float64(r.rowsPerBatch)) + batchBytes/float64(2*len(r.chunks))
	rows, err := reader.Fill(rows, int(budget))
	if err != nil {
		return 0, r.inLeaf(leaf, err)
	}
	return rows, nil
}

// fillAtOnce starts with the widest leaves, so that the threads end together.
func (r *groupReader) fillAtOnce(rows int) (int, error) {
	order, filled, faults := make([]int, len(r.chunks)), make([]int, len(r.chunks)), make([]error, len(r.chunks))
	for leaf := range order {
		order[leaf] = leaf
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(r.chunks[b].RowBytes(), r.chunks[a].RowBytes()) })
	err := parallel.Each(context.Background(), r.Threads, len(order), func(_ context.Context, i int) error {
		filled[order[i]], faults[order[i]] = r.fill(order[i], rows)
		return nil
	})
	return slices.Min(append(filled, rows)), cmp.Or(append(faults, err)...)
}
