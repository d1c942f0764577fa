package table

import "github.com/parkalake/parka/internal/config"

// BucketIndex keeps one row for a key in each partition, in the one of n file
// groups that its hash names, so that a write reads only the groups of its keys.
// Fields are the key columns to hash; the default is all of them. Neither can change later.
func BucketIndex(n int, fields ...string) Index {
	return Index(config.Buckets{Count: n, Fields: fields}.String())
}
