package write

import (
	"fmt"
	"path"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
)

// reach is what some chunks do, and where.
type reach struct {
	// op is Upsert for a mixture.
	op Op
	// partial means that some row leaves columns to the version before it.
	partial bool
	// partitions numbers the partition paths that the rows name, and stocked
	// holds those that are to have a row.
	partitions, stocked *keyset.Set
	// everywhere means that some row needs a look at every partition.
	everywhere bool
	// asFound means that the keys were read from the table, whatever their buckets.
	asFound bool
}

func newReach() reach { return reach{partitions: keyset.New(0), stocked: keyset.New(0)} }

// include takes in a chunk, and gives its partitions their numbers here.
func (r *reach) include(table *config.Table, c *chunk) {
	op := c.op
	switch op {
	case erase:
		op, r.asFound = Delete, true
	case Partial:
		op, r.partial = Upsert, true
	}
	if r.op != "" && r.op != op {
		op = Upsert
	}
	r.op, r.everywhere = op, r.everywhere || c.partitionOf == nil || table.GlobalKeys() && !r.asFound
	numbers := make([]int32, len(c.paths))
	for i, path := range c.paths {
		path = strings.Clone(path) // it may lie in a batch, which must not stay alive
		id, _ := r.partitions.Add(path)
		if numbers[i] = int32(id); c.hasRows() {
			r.stocked.Add(path)
		}
	}
	for row, local := range c.partitionOf {
		if local == anyPartition {
			r.everywhere = true
		} else {
			c.partitionOf[row] = numbers[local]
		}
	}
}

// checkNesting refuses a new partition inside or around another, which a value
// with a slash can ask for where paths are not encoded. Hudi would list only the outer one.
func checkNesting(table *config.Table, stocked *keyset.Set, stored []filegroup.Slice) error {
	if table.URLEncode {
		return nil
	}
	known := keyset.New(1)
	for _, slice := range stored {
		known.Add(slice.Partition)
	}
	old := known.Len()
	for _, partition := range stocked.Keys() {
		known.Add(partition)
	}
	for inner, folder := range known.Keys() {
		for strings.Contains(folder, "/") {
			folder = path.Dir(folder)
			if outer := known.Find(folder); outer >= 0 && max(inner, outer) >= old {
				return &errs.InputError{
					Column: table.Partition[0], Remedy: "change the value, or partition by another column",
					Cause: fmt.Sprintf("partition %q would lie inside partition %q", known.Keys()[inner], folder),
				}
			}
		}
	}
	return nil
}
