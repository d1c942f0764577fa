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
)

// chunk is a piece that has passed its checks, with what routing needs of each row.
type chunk struct {
	piece
	// conformed has the piece's rows in the table's types.
	conformed arrow.RecordBatch
	// columns are the table's, and stored holds the record key before them. Both are nil for deletes.
	columns, stored arrow.RecordBatch
	// source is the position of stored among the chunks that have one.
	source int32

	keys      *array.String
	hashes    []uint32
	keyValues []arrow.Array
	ordering  []arrow.Array
	rank      merge.Ranker
	kind      func(row int) merge.Kind
	// precombine, unless nil, ranks rows within the input of a table in which the later commit wins.
	precombine merge.Ranker
	// unordered marks the partial rows that keep the stored ordering value. It may be nil.
	unordered merge.Gaps

	// partitionOf gives each row a position in paths, and later in changes.partitions.
	// It is nil for deletes that look in every partition.
	partitionOf []int32
	paths       []string
}

func (c *chunk) version(row int32) merge.Version {
	return merge.Version{Rank: c.rank(int(row)), Kind: c.kind(int(row))}
}

func newChunk(t *sliceio.Table, p piece) (*chunk, error) {
	if p.op == erase {
		return erasingChunk(p), nil
	}
	if err := checkColumns(t, p); err != nil {
		return nil, err
	}
	target := t.Schema
	switch p.op {
	case Delete:
		target = conform.Nullable(t.Schema.Select(sliceio.Roots(slices.Concat(t.Config.Key, t.Config.Ordering, t.Config.Partition))...))
	case Partial:
		target = conform.Nullable(t.Schema)
	}
	convert := conform.Input
	if p.sound {
		convert = conform.InputWithSoundVariants
	}
	rows, err := convert(p.rows, target)
	if err != nil {
		return nil, err
	}
	c := &chunk{piece: p, conformed: rows, keyValues: columns.AllNamed(rows, t.Config.Key), ordering: t.OrderingOf(rows)}
	if c.keys, err = keygen.Keys(t.Config, c.keyValues); err != nil {
		return nil, err
	}
	c.hashes = hashesOf(c.keys)
	c.rank, _ = t.Ranks(c.ordering)
	if p.op == Delete {
		c.kind = deleteKinds(ownOrdering(t, c.ordering))
	} else {
		c.kind, c.columns, c.stored = t.Kinds(rows), rows, columns.Batch(append([]arrow.Array{c.keys}, rows.Columns()...)...)
	}
	partitionValues := columns.AllNamed(rows, t.Config.Partition)
	if p.op == Partial {
		return c, c.locatePartial(t, partitionValues)
	}
	if p.op != Delete && !p.filled {
		c.precombine = precombineRanks(t, rows)
	}
	if err := c.checkOrdering(t); err != nil {
		return nil, err
	}
	if p.op != Delete || !t.Config.GlobalKeys() && columns.AllNamed(p.rows, t.Config.Partition) != nil {
		c.paths, c.partitionOf, err = keygen.Partitions(t.Config, partitionValues, c.keys.Len())
	}
	return c, err
}

// precombineRanks follows Hudi 0.15, whose default payload class keeps a batch's row with the largest precombine value.
func precombineRanks(t *sliceio.Table, rows arrow.RecordBatch) merge.Ranker {
	if t.Config.Version != 6 || len(t.Ordering) > 0 || len(t.Config.Precombine) == 0 {
		return nil
	}
	ranks, _ := merge.Ranks(t.Schema.Select(t.Config.Precombine...).Fields, columns.AllNamed(rows, t.Config.Precombine))
	return ranks
}

func hashesOf(keys *array.String) []uint32 {
	hashes := make([]uint32, keys.Len())
	for row := range hashes {
		hashes[row] = keyset.Hash(keys.Value(row))
	}
	return hashes
}

// ownOrdering leaves out the ordering columns that every delete has anyway, to say which row it means.
func ownOrdering(t *sliceio.Table, ordering []arrow.Array) (own []arrow.Array) {
	for i, name := range t.Config.Ordering {
		if !slices.Contains(t.Config.Key, name) && (t.Config.GlobalKeys() || !slices.Contains(t.Config.Partition, name)) {
			own = append(own, ordering[i])
		}
	}
	return own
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
	switch p.op {
	case Delete:
		return checkDeleteScope(t, given)
	case Partial:
		return checkPresent(t.Schema.Arrow(), "ordering or partition", sliceio.Roots(slices.Concat(t.Config.Ordering, t.Config.Partition)))
	default:
		return cmp.Or(checkPresent(given, "ordering", sliceio.Roots(t.Config.Ordering)), checkPresent(given, "partition", t.Config.Partition))
	}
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
	names, ordering := t.Config.Ordering, c.ordering
	if name := t.Config.LogOrdering(); c.columns != nil && columns.Named(c.columns, name) != nil {
		names, ordering = []string{name}, []arrow.Array{columns.Named(c.columns, name)}
	}
	for i, values := range ordering {
		for row := 0; values.NullN() > 0 && row < values.Len(); row++ {
			if values.IsNull(row) && c.kind(row) != merge.Erase {
				return &errs.InputError{
					Row: int64(row) + 1, Column: names[i], Cause: "the ordering value is missing or null",
					Remedy: "give every row one, since it decides which version of a key stands",
				}
			}
		}
	}
	return nil
}

func erasingChunk(p piece) *chunk {
	c := &chunk{piece: p, conformed: p.rows, keys: p.rows.Column(0).(*array.String), rank: merge.Unranked, kind: deleteKinds(nil)}
	c.hashes, c.partitionOf = hashesOf(c.keys), make([]int32, c.keys.Len())
	paths, known := p.rows.Column(1).(*array.String), keyset.New(1)
	for row := range c.partitionOf {
		id, _ := known.Add(paths.Value(row))
		c.partitionOf[row] = int32(id)
	}
	c.paths = known.Keys()
	return c
}
