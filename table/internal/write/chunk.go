package write

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// chunk is a piece that has passed its checks, with what routing needs of each row.
type chunk struct {
	piece
	// stored holds the record key and then the table's columns. It is nil for deletes.
	stored arrow.RecordBatch
	// source is the position of stored among the chunks that have one.
	source int32

	keys      *array.String
	hashes    []uint32
	keyValues []arrow.Array
	ordering  []arrow.Array
	rank      merge.Ranker
	kind      func(row int) merge.Kind

	// partitionOf gives each row a position in paths, and later in changes.partitions.
	// It is nil for deletes that look in every partition.
	partitionOf []int32
	paths       []string
}

func (c *chunk) version(row int32) merge.Version {
	return merge.Version{Rank: c.rank(int(row)), Kind: c.kind(int(row))}
}

func newChunk(t *sliceio.Table, p piece) (*chunk, error) {
	if err := checkColumns(t, p); err != nil {
		return nil, err
	}
	target := t.Schema
	if p.op == Delete {
		target = deleteColumns(t)
	}
	rows, err := conform.Input(p.rows, target)
	if err != nil {
		return nil, err
	}
	c := &chunk{piece: p, keyValues: columns.AllNamed(rows, t.Config.Key), ordering: columns.AllNamed(rows, t.Config.Ordering)}
	if c.keys, err = keygen.Keys(t.Config, c.keyValues); err != nil {
		return nil, err
	}
	c.hashes = hashesOf(c.keys)
	c.rank, _ = merge.Ranks(t.Ordering, c.ordering)
	if p.op == Delete {
		c.kind = deleteKinds(columns.AllNamed(rows, ownOrdering(t)))
	} else {
		c.kind, c.stored = t.Kinds(rows), columns.Batch(append([]arrow.Array{c.keys}, rows.Columns()...)...)
	}
	if err := c.checkOrdering(t); err != nil {
		return nil, err
	}
	if p.op != Delete || !t.Config.GlobalKeys() && columns.AllNamed(p.rows, t.Config.Partition) != nil {
		c.paths, c.partitionOf, err = keygen.Partitions(t.Config, columns.AllNamed(rows, t.Config.Partition), c.keys.Len())
	}
	return c, err
}

func hashesOf(keys *array.String) []uint32 {
	hashes := make([]uint32, keys.Len())
	for row := range hashes {
		hashes[row] = keyset.Hash(keys.Value(row))
	}
	return hashes
}

// deleteColumns are all that a delete looks at. It needs only the key.
func deleteColumns(t *sliceio.Table) *schema.Schema {
	target := t.Schema.Select(slices.Concat(t.Config.Key, t.Config.Ordering, t.Config.Partition)...)
	for i := range target.Fields {
		target.Fields[i].Nullable = true
	}
	return target
}

// ownOrdering leaves out the ordering columns that every delete has anyway, to say which row it means.
func ownOrdering(t *sliceio.Table) []string {
	return slices.DeleteFunc(slices.Clone(t.Config.Ordering), func(name string) bool {
		return slices.Contains(t.Config.Key, name) || !t.Config.GlobalKeys() && slices.Contains(t.Config.Partition, name)
	})
}

func deleteKinds(ordering []arrow.Array) func(int) merge.Kind {
	return func(row int) merge.Kind {
		for _, values := range ordering {
			if values.IsValid(row) {
				return merge.Delete
			}
		}
		return merge.Erase
	}
}

func checkColumns(t *sliceio.Table, p piece) error {
	given := p.rows.Schema()
	if err := checkPresent(given, "key", t.Config.Key); err != nil {
		return err
	}
	// A delete refuses them too: a misspelt ordering or partition column would widen it.
	for _, f := range given.Fields() {
		switch {
		case t.Stored.Index(f.Name) < 0:
			return &errs.InputError{Column: f.Name, Cause: "the table has no such column", Remedy: "leave it out, or rename it"}
		case len(given.FieldIndices(f.Name)) > 1:
			return &errs.InputError{Column: f.Name, Cause: "the column is given twice", Remedy: "keep one"}
		}
	}
	if p.op == Delete {
		return checkDeleteScope(t, given)
	}
	return cmp.Or(checkPresent(given, "ordering", t.Config.Ordering), checkPresent(given, "partition", t.Config.Partition))
}

func checkPresent(given *arrow.Schema, role string, names []string) error {
	for _, name := range names {
		if !given.HasField(name) {
			return &errs.InputError{Column: name, Cause: "the " + role + " column is missing", Remedy: "add it to the input"}
		}
	}
	return nil
}

// checkDeleteScope wants all of the partition columns or none.
func checkDeleteScope(t *sliceio.Table, given *arrow.Schema) error {
	narrows := func(name string) bool { return given.HasField(name) && !slices.Contains(t.Config.Key, name) }
	if !t.Config.GlobalKeys() && slices.ContainsFunc(t.Config.Partition, narrows) {
		return checkPresent(given, "partition", t.Config.Partition)
	}
	return nil
}

func (c *chunk) checkOrdering(t *sliceio.Table) error {
	for i, values := range c.ordering {
		for row := 0; values.NullN() > 0 && row < values.Len(); row++ {
			if values.IsNull(row) && c.kind(row) != merge.Erase {
				return &errs.InputError{
					Row: int64(row) + 1, Column: t.Config.Ordering[i], Cause: "the ordering value is missing or null",
					Remedy: "give every row one, since it decides which version of a key stands",
				}
			}
		}
	}
	return nil
}

// erasingChunk erases stored rows, given as their record key and partition path.
func erasingChunk(stored arrow.RecordBatch) *chunk {
	c := &chunk{piece: piece{op: Delete}, keys: stored.Column(0).(*array.String), rank: merge.Unranked, kind: deleteKinds(nil)}
	c.hashes, c.partitionOf = hashesOf(c.keys), make([]int32, c.keys.Len())
	paths, known := stored.Column(1).(*array.String), keyset.New(1)
	for row := range c.partitionOf {
		id, _ := known.Add(paths.Value(row))
		c.partitionOf[row] = int32(id)
	}
	c.paths = known.Keys()
	return c
}
