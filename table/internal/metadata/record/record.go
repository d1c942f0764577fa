// Package record holds the records of Hudi's metadata table: their keys, their
// Avro form in each table version, and how a newer one merges into an older.
package record

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"
)

// Kind says what a record describes.
type Kind int32

// The kinds, by their stored numbers.
const (
	// Deleted is never stored in a record: it stands for an entry of a delete block.
	Deleted        Kind = 0
	PartitionList  Kind = 1
	FileList       Kind = 2
	ColumnStats    Kind = 3
	KeyLocation    Kind = 5
	PartitionStats Kind = 6
)

// Record is one key with its value. Only the field that belongs to its Kind is set.
type Record struct {
	Key  string
	Kind Kind
	// Entries are sorted by name.
	Entries  []Entry
	Stats    *Stats
	Location *Location
}

// Compare orders records by key.
func Compare(a, b Record) int { return strings.Compare(a.Key, b.Key) }

// Entry is a partition of the table, or a file of a partition.
type Entry struct {
	Name    string
	Size    int64
	Deleted bool
}

// CompareEntries orders entries by name.
func CompareEntries(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

// Stats describes one column in a file or a partition.
type Stats struct {
	// Name is the file's, or the partition's path.
	Name, Column string
	Min, Max     Value
	// Values counts the nulls too. Either count is -1 if it was not recorded.
	Values, Nulls int64
	// Size and RawSize are 0 unless Hudi copied the record from a Parquet footer.
	Size, RawSize int64
	// Tight means that the record replaces an earlier one. Otherwise it widens it.
	Tight bool
	// Type is zero in the untyped statistics of table versions 6 and 8.
	Type ValueType
}

// ValueType is Hudi's number for a column's type, with a decimal's "precision,scale".
type ValueType struct {
	Ordinal int32
	Detail  string
}

// Location is the file group that holds a record key.
type Location struct {
	Partition, FileID string
	// Millis is when the key came there, in milliseconds since 1970.
	Millis int64
}

// AllPartitions is the key of the list of partitions.
const AllPartitions = "__all_partitions__"

// PartitionName is how records spell a partition's path.
func PartitionName(path string) string { return cmp.Or(path, ".") }

// PartitionPath undoes PartitionName.
func PartitionPath(name string) string {
	if name == "." {
		return ""
	}
	return name
}

// PartitionStatsKey is also the prefix of the keys of that column in the partition's files.
func PartitionStatsKey(column, partition string) string {
	return hash(column) + hash(PartitionName(partition))
}

// ColumnStatsKey is the key of one column's statistics in one file.
func ColumnStatsKey(column, partition, file string) string {
	sum := md5.Sum([]byte(file))
	return PartitionStatsKey(column, partition) + base64.StdEncoding.EncodeToString(sum[:])
}

func hash(text string) string {
	var digest xxhash.Digest
	digest.ResetWithSeed(0xFFFFFFFFDABADABA)
	_, _ = digest.WriteString(text) // it never fails
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, digest.Sum64()))
}

// Group returns which of a partition's file groups holds a key, by Java's hash of it.
func Group(key string, groups int) int {
	var h int32
	for _, r := range key {
		if r > 0xFFFF {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + high
		}
		h = 31*h + r
	}
	return int(max(int64(h), -int64(h)) % int64(groups))
}

// splitFileID takes apart an id that joinFileID gives back exactly.
func splitFileID(id string) (high, low int64, index int32, ok bool) {
	const length = 36
	parsed, err := uuid.Parse(id[:min(len(id), length)])
	number, numberErr := strconv.ParseInt(id[min(len(id), length+1):], 10, 32)
	high, low, index = int64(binary.BigEndian.Uint64(parsed[:])), int64(binary.BigEndian.Uint64(parsed[8:])), int32(number)
	if numberErr != nil {
		index = -1
	}
	return high, low, index, err == nil && joinFileID(high, low, index) == id
}

func joinFileID(high, low int64, index int32) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], uint64(high))
	binary.BigEndian.PutUint64(id[8:], uint64(low))
	if index < 0 {
		return id.String()
	}
	return id.String() + "-" + strconv.Itoa(int(index))
}
