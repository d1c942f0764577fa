// Package catalog registers a table in a Hive Metastore, AWS Glue or the like, so
// that engines such as Athena, Trino and Spark find it by name.
//
// The entries are those of Hudi's own sync: one for a copy-on-write table, and for a
// merge-on-read table NAME_ro, which reads base files only, NAME_rt and NAME. [Sync]
// brings them up to date once, and [Hook] after every commit. Packages hive and glue
// speak to the catalogs.
package catalog

import "context"

// Catalog is one database of a catalog. It need not be safe for concurrent use.
// A call that loses to another client's change fails with table.ErrConflict.
type Catalog interface {
	// Entry returns nil if there is no such entry, or no such database.
	Entry(ctx context.Context, name string) (*Entry, error)
	// Create adds an entry, and the database if that is missing.
	Create(ctx context.Context, entry Entry) error
	// Update stores an entry that was read and then changed, but for its PartitionKeys.
	Update(ctx context.Context, entry Entry) error

	// Partitions returns those of an entry's partitions that have the given values, or with nil all.
	Partitions(ctx context.Context, entry Entry, values [][]string) ([]Partition, error)
	// AddPartitions passes over those that exist.
	AddPartitions(ctx context.Context, entry Entry, partitions []Partition) error
	// UpdatePartitions stores partitions that were read and then changed.
	UpdatePartitions(ctx context.Context, entry Entry, partitions []Partition) error
	// DropPartitions passes over those that are gone, and deletes no files.
	DropPartitions(ctx context.Context, entry Entry, partitions []Partition) error

	// Close ends the connection. Whoever opened the catalog calls it.
	Close() error
}

// Entry is an external table in a catalog.
type Entry struct {
	Name string
	Storage
	PartitionKeys []Column
	Parameters    map[string]string
	// Native is the catalog's own record of an entry that it has read. With it an
	// update keeps all that these fields leave out, such as comments.
	Native any
}

// Partition is one partition of an [Entry].
type Partition struct {
	// Values has one for each of the entry's PartitionKeys.
	Values []string
	Storage
	// Native is as in Entry.
	Native any
}

// Storage says where rows are and how to read them.
type Storage struct {
	Location string
	// Columns leaves out the partition keys.
	Columns []Column
	// InputFormat, OutputFormat and Serde are Java classes.
	InputFormat, OutputFormat, Serde string
	SerdeParameters                  map[string]string
}

// Column is a column of an [Entry]. Its Type is in Hive's spelling, such as array<bigint>.
type Column struct {
	Name, Type string
}
