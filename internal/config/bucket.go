package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// Hudi's options for the bucket index. They are stored as part of KeyIndex.
const (
	keyBucketCount  = "hoodie.bucket.index.num.buckets"
	keyBucketFields = "hoodie.bucket.index.hash.field"
	keyBucketEngine = "hoodie.index.bucket.engine"
)

const (
	bucketIndex = "bucket"
	// A file id has eight digits for its bucket.
	maxBuckets = 99_999_999
	// defaultBuckets is what Spark takes when it is given no count.
	defaultBuckets = "256"
)

// Buckets describes a bucket index, under which a key's hash names its file group.
type Buckets struct {
	// Count is the number in each partition. It is 0 under any other index.
	Count int
	// Fields are the key columns that are hashed.
	Fields []string
}

// Buckets returns the table's bucket index.
func (t *Table) Buckets() Buckets {
	b, _ := parseBuckets(t.Index)
	if b.Count > 0 && len(b.Fields) == 0 {
		b.Fields = t.Key
	}
	return b
}

// parseBuckets reads "bucket:N" or "bucket:N:a,b".
func parseBuckets(index string) (_ Buckets, ok bool) {
	kind, rest, _ := strings.Cut(index, ":")
	count, fields, _ := strings.Cut(rest, ":")
	n, err := strconv.Atoi(strings.TrimSpace(count))
	if !strings.EqualFold(kind, bucketIndex) || err != nil || n < 1 || n > maxBuckets {
		return Buckets{}, false
	}
	return Buckets{Count: n, Fields: splitList(fields)}, true
}

// String is the stored spelling.
func (b Buckets) String() string {
	return strings.TrimSuffix(bucketIndex+":"+strconv.Itoa(b.Count)+":"+strings.Join(b.Fields, ","), ":")
}

// parseIndex leaves a bare "bucket" for Hudi's other options to complete.
func parseIndex(value string) (string, error) {
	if strings.EqualFold(value, bucketIndex) {
		return bucketIndex, nil
	}
	if b, ok := parseBuckets(value); ok {
		return b.String(), nil
	}
	if strings.HasPrefix(strings.ToLower(value), bucketIndex+":") {
		return "", errs.New(errs.ErrInvalid, "%q is not a bucket index; write bucket:N or bucket:N:FIELDS, with N from 1 to %d", value, maxBuckets)
	}
	return supported(
		choice{globalIndex, "GLOBAL_SIMPLE", "GLOBAL_BLOOM"}, choice{partitionIndex, "SIMPLE", "BLOOM"}, choice{bucketIndex, "bucket:N[:FIELDS]"},
	)(value)
}

func parseBucketCount(value string) (string, error) {
	b, ok := parseBuckets(bucketIndex + ":" + value)
	if !ok || len(b.Fields) > 0 {
		return "", errs.New(errs.ErrInvalid, "%q is not a number of buckets from 1 to %d", value, maxBuckets)
	}
	return strconv.Itoa(b.Count), nil
}

// Index returns the value of KeyIndex that the settings ask for, or "", with
// Hudi's bucket options folded in. Key names the table's key columns.
func (s Settings) Index(key []string) (string, error) {
	index, count, fields := s[KeyIndex], s[keyBucketCount], s[keyBucketFields]
	if !strings.HasPrefix(index, bucketIndex) {
		if count != "" || fields != "" {
			return "", errs.New(errs.ErrInvalid, "options %s and %s need hoodie.index.type=BUCKET", keyBucketCount, keyBucketFields)
		}
		return index, nil
	}
	b, complete := parseBuckets(index)
	if !complete {
		b, _ = parseBuckets(bucketIndex + ":" + cmp.Or(count, defaultBuckets))
	}
	if len(b.Fields) == 0 {
		b.Fields = splitList(fields)
	}
	if count != "" && count != strconv.Itoa(b.Count) || fields != "" && !strings.EqualFold(fields, strings.Join(b.Fields, ",")) {
		return "", errs.New(errs.ErrInvalid, "the index %s contradicts %s or %s; keep one", index, keyBucketCount, keyBucketFields)
	}
	var err error
	b.Fields, err = hashFields(b.Fields, key)
	return b.String(), err
}

// withIndex returns the settings with the bucket options folded into KeyIndex.
func (s Settings) withIndex(t *Table) (_ Settings, err error) {
	folded := maps.Clone(s)
	if s[KeyIndex] != "" {
		folded[KeyIndex], err = s.Index(t.Key)
		delete(folded, keyBucketCount)
		delete(folded, keyBucketFields)
	}
	return folded, err
}

// hashFields spells and orders names as the key does, which is how Hudi hashes
// them. It returns none for the whole key.
func hashFields(names, key []string) ([]string, error) {
	among := func(list []string, name string) bool {
		return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(name, other) })
	}
	for _, name := range names {
		if !among(key, name) {
			return nil, errs.New(errs.ErrInvalid, "bucket field %q is not part of the key; name some of: %s", name, strings.Join(key, ", "))
		}
	}
	fields := slices.DeleteFunc(slices.Clone(key), func(name string) bool { return !among(names, name) })
	if len(fields) == len(key) {
		return nil, nil
	}
	return fields, nil
}
