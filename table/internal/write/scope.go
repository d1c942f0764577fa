package write

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
)

// scope is the part of a table in which some keys must be looked for.
type scope struct {
	partitions *keyset.Set
	// everywhere takes in every partition.
	everywhere bool
	bucketed   bool
	// buckets is nil if it takes in all of them.
	buckets map[bucketIn]bool
}

// bucketIn is a bucket in one partition, or in anyPartition.
type bucketIn struct {
	partition, bucket int32
}

// scope refuses slices that the table's bucket index could not have made.
func (r *reach) scope(table *config.Table, all []filegroup.Slice) (scope, error) {
	s, bucketer := scope{partitions: r.partitions, everywhere: r.everywhere || table.ScopeUnknown() && r.op != Delete}, keygen.BucketerOf(table)
	if s.bucketed = bucketer != nil && !r.asFound; !s.bucketed {
		return s, nil
	}
	for _, slice := range all {
		if bucket, ok := keygen.BucketOf(slice.FileID); !ok || bucket >= bucketer.Count {
			return s, errs.New(errs.ErrUnsupported,
				"cannot write to table %s: file group %s in partition %q is not in one of its %d buckets; give all of its writers the same index",
				table.Name, slice.FileID, slice.Partition, bucketer.Count)
		}
	}
	return s, nil
}

// scope narrows that of the changes' reach to the buckets of their keys.
func (c *changes) scope(table *config.Table, all []filegroup.Slice) (scope, error) {
	s, err := c.reach.scope(table, all)
	if err != nil || !s.bucketed {
		return s, err
	}
	bucketer := keygen.BucketerOf(table)
	s.buckets = map[bucketIn]bool{}
	for id, key := range c.keys.Keys() {
		bucket, other := bucketer.Of(key)
		for _, r := range c.byKey.Of(id) {
			if s.buckets[bucketIn{c.partitionOf(r), int32(bucket)}] = true; other != bucket {
				s.buckets[bucketIn{c.partitionOf(r), int32(other)}] = true
			}
		}
	}
	return s, nil
}

// among returns those of the slices that are in scope.
func (s scope) among(all []filegroup.Slice) []filegroup.Slice {
	return slices.DeleteFunc(slices.Clone(all), func(slice filegroup.Slice) bool {
		partition := int32(s.partitions.Find(slice.Partition))
		if bucket, ok := keygen.BucketOf(slice.FileID); ok && s.buckets != nil {
			return !s.buckets[bucketIn{anyPartition, int32(bucket)}] && !s.buckets[bucketIn{partition, int32(bucket)}]
		}
		return partition < 0 && !s.everywhere
	})
}

// checkNewKeys refuses a new key where an adopted table's other writers would disagree about it.
func (r *routes) checkNewKeys(table *config.Table, held holdings) error {
	if !table.FlinkState && (!table.ScopeUnknown() || len(held.All()) == 0 && r.changes.rows == r.changes.keys.Len()) {
		return nil
	}
	for partition, rows := range r.newRows {
		for _, span := range rows.Spans {
			keys := r.changes.sources[span.Source].Column(0).(*array.String)
			for row := int(span.Start); row < int(span.Start+span.Len); row++ {
				if err := r.checkNewKey(table, keys.Value(row), int32(partition), held); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *routes) checkNewKey(table *config.Table, key string, partition int32, held holdings) error {
	if table.FlinkState {
		return errs.New(errs.ErrUnsupported, "cannot write key %q to table %s: new keys under Flink's state index are not supported; "+
			"once the job is retired or bootstraps its index, run: %s %s=false", key, table.Name, table.Command("config"), config.KeyFlinkState)
	}
	if other, found := r.rowElsewhere(r.changes.keys.Find(key), partition, held); found {
		return errs.New(errs.ErrUnsupported, "key %q is in another partition, %q, and table %s does not say whether its row should move; "+
			"say so with: %s --%s --index global|partition", key, other, table.Name, table.Command("adopt"), table.Adopted)
	}
	return nil
}

// rowElsewhere returns a partition in which the table or the input has a row for a key that is new to another.
func (r *routes) rowElsewhere(key int, partition int32, held holdings) (path string, found bool) {
	if stored := current(held.Of(key)); stored != nil && stored.Current.Kind == merge.Row {
		return r.slices[stored.Slice].Partition, true
	}
	for _, change := range r.changes.byKey.Of(key) {
		if other := r.changes.partitionOf(change); other != partition && r.changes.chunks[change.chunk].kind(int(change.row)) == merge.Row {
			return r.changes.partitions.Keys()[other], true
		}
	}
	return "", false
}
