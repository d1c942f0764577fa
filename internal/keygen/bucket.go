package keygen

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/parkalake/parka/internal/config"
)

// Bucketer gives record keys their buckets. Hudi hashes the values that it
// parses back out of a key, and 0.15 parses one that has a colon in other ways
// than 1.x does, so a few keys have two buckets in which they may be found.
type Bucketer struct {
	config.Buckets
	// legacy means that the table's version is one that Hudi 0.15 writes.
	legacy bool
}

// BucketerOf returns nil for a table without a bucket index.
func BucketerOf(table *config.Table) *Bucketer {
	buckets := table.Buckets()
	if buckets.Count == 0 {
		return nil
	}
	return &Bucketer{Buckets: buckets, legacy: table.Version < 8}
}

// Of returns the bucket into which a new key goes, and the other in which Hudi may
// have put it. They are the same for most keys.
func (b *Bucketer) Of(key string) (bucket, other int) {
	if !strings.Contains(key, ":") {
		bucket = b.reduce(withValue(1, key))
		return bucket, bucket
	}
	bucket, other = b.reduce(b.hash(key)), b.reduce(b.legacyHash(key))
	if b.legacy {
		return other, bucket
	}
	return bucket, other
}

// Holds reports whether a key belongs in the file group with this id.
func (b *Bucketer) Holds(fileID, key string) bool {
	stored, ok := BucketOf(fileID)
	bucket, other := b.Of(key)
	return ok && (stored == bucket || stored == other)
}

const bucketDigits = 8

// BucketOf returns the bucket with which a file id starts.
func BucketOf(fileID string) (bucket int, ok bool) {
	n, err := strconv.ParseUint(fileID[:min(len(fileID), bucketDigits)], 10, 31)
	return int(n), err == nil && len(fileID) >= bucketDigits
}

func (b *Bucketer) reduce(hash int32) int { return int(hash&math.MaxInt32) % b.Count }

// hash takes a field to end at the last comma before the next field's colon.
func (b *Bucketer) hash(key string) int32 {
	hash, found := int32(1), false
	for rest := key; strings.Contains(key, ",") && rest != ""; {
		name, after, _ := strings.Cut(rest, ":")
		var value string
		if value, rest = cutValue(after); slices.Contains(b.Fields, name) {
			hash, found = withPart(hash, value), true
		}
	}
	if !found {
		return withValue(1, key)
	}
	return hash
}

func cutValue(text string) (value, rest string) {
	comma := strings.IndexByte(text, ',')
	if comma < 0 {
		return text, ""
	}
	colon := strings.IndexByte(text[comma:], ':')
	if colon < 0 {
		return text, ""
	}
	comma = strings.LastIndexByte(text[:comma+colon], ',')
	return text[:comma], text[comma+1:]
}

// legacyHash cuts at every comma, and takes a piece without a colon for a value.
func (b *Bucketer) legacyHash(key string) int32 {
	hash := int32(1)
	for piece := range strings.SplitSeq(strings.TrimRight(key, ","), ",") {
		if name, value, named := strings.Cut(piece, ":"); !named {
			hash = withValue(hash, piece)
		} else if slices.Contains(b.Fields, name) {
			hash = withPart(hash, value)
		}
	}
	return hash
}

func withPart(hash int32, value string) int32 {
	if value == nullPart || value == emptyPart {
		value = ""
	}
	return withValue(hash, value)
}

// withValue is one step of Java's hash of a list of strings.
func withValue(hash int32, value string) int32 {
	var own int32
	for _, r := range value {
		if utf16.RuneLen(r) == 2 {
			var high rune
			high, r = utf16.EncodeRune(r)
			own = 31*own + high
		}
		own = 31*own + r
	}
	return 31*hash + own
}
