package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
)

const global = "global"

func hasRecordIndex(table *config.Table) bool {
	return slices.Contains(table.MetadataPartitions, "record_index")
}

// settleIndex returns the value of config.KeyIndex. It is empty if neither the
// caller nor the files say; see config.Table.ScopeUnknown.
func (f *findings) settleIndex(ctx context.Context, asked string) (string, error) {
	stored := f.table.Config
	told, err := parseIndex(asked, stored.Key)
	if err != nil {
		return "", err
	}
	if stored.MadeByParka() && told != "" && told != stored.Index {
		return "", contradiction("it was created with the index %s; leave --index out", stored.Index)
	}
	if told = cmp.Or(told, stored.Index); told == "" && hasRecordIndex(stored) && !f.bucketed {
		told = global
	}
	switch claimed := stored.With(map[string]string{config.KeyIndex: told}); {
	case claimed.Buckets().Count > 0:
		if problem := f.againstBuckets(claimed); problem != "" {
			return "", contradiction("it does not have the index %s: %s; give the number of buckets and the hash fields that its writers use", told, problem)
		}
	case f.bucketed && told == "":
		return "", errs.New(errs.ErrInvalid, "the table's file ids are those of a bucket index, whose size it does not record; "+
			"give the one that its writers use, which looks like --index %s", f.likelyBuckets())
	case f.bucketed:
		return "", contradiction("its file ids are those of a bucket index, which looks like --index %s", f.likelyBuckets())
	case told == global:
		err = f.checkUnique(ctx)
	case hasRecordIndex(stored) && !claimed.GlobalKeys() && !stored.MadeByParka():
		return "", contradiction("it has a record index, under which a key is unique in the whole table; use --index global")
	}
	return told, err
}

func parseIndex(asked string, key []string) (string, error) {
	if asked == "" {
		return "", nil
	}
	settings := config.Settings{}
	if err := settings.Set(config.KeyIndex, asked); err != nil {
		return "", err
	}
	return settings.Index(key)
}

// againstBuckets says how the files contradict a bucket index, if they do.
func (f *findings) againstBuckets(claimed *config.Table) string {
	bucketer := keygen.BucketerOf(claimed)
	for _, slice := range f.slices {
		if bucket, ok := keygen.BucketOf(slice.FileID); !ok || bucket >= bucketer.Count {
			return "file group " + slice.FileID + " is in none of those buckets"
		}
	}
	for _, s := range f.samples {
		for row := range s.keys().Len() {
			if key := s.keys().Value(row); !bucketer.Holds(s.group.FileID, key) {
				return fmt.Sprintf("key %q would not be in file group %s", key, s.group.FileID)
			}
		}
	}
	return ""
}

// likelyBuckets returns the smallest bucket index that the files bear out.
func (f *findings) likelyBuckets() string {
	least := 1
	for _, slice := range f.slices {
		bucket, _ := keygen.BucketOf(slice.FileID)
		least = max(least, bucket+1)
	}
	hashed := [][]string{nil}
	if key := f.table.Config.Key; len(key) > 1 {
		hashed = append(hashed, slices.Collect(slices.Chunk(key, 1))...)
	}
	const tried = 1024
	for count := least; count < least+tried; count++ {
		for _, fields := range hashed {
			guess := config.Buckets{Count: count, Fields: fields}.String()
			if f.againstBuckets(f.table.Config.With(map[string]string{config.KeyIndex: guess})) == "" {
				return guess
			}
		}
	}
	return "bucket:N:FIELDS"
}

// checkUnique looks for the sampled keys in other partitions.
func (f *findings) checkUnique(ctx context.Context) error {
	keys := keyset.New(0)
	for _, s := range f.samples {
		for row := range s.keys().Len() {
			keys.Add(s.keys().Value(row))
		}
	}
	if keys.Len() == 0 || len(f.table.Config.Partition) == 0 {
		return nil
	}
	held, err := index.Locate(ctx, f.table.Table, f.slices, keys, f.threads)
	if err != nil {
		return err
	}
	for id, key := range keys.Keys() {
		var partitions []string
		for _, h := range held.Of(id) {
			if h.Current.Kind == merge.Row {
				partitions = append(partitions, f.slices[h.Slice].Partition)
			}
		}
		if partitions = slices.Compact(partitions); len(partitions) > 1 {
			return contradiction("its keys are not global, since %q is in both %s and %s; use --index partition", key, partitions[0], partitions[1])
		}
	}
	return nil
}
