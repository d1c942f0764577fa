// Package config holds a table's stored properties: what they mean, which of
// them Parka can honour, and the settings from which users make them.
package config

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// Names of stored properties.
const (
	KeyName            = "hoodie.table.name"
	KeyDatabase        = "hoodie.database.name"
	KeyType            = "hoodie.table.type"
	KeyVersion         = "hoodie.table.version"
	KeyRecordKey       = "hoodie.table.recordkey.fields"
	KeyOrdering        = "hoodie.table.ordering.fields"
	KeyPartition       = "hoodie.table.partition.fields"
	KeyMergeMode       = "hoodie.record.merge.mode"
	KeyBaseFormat      = "hoodie.table.base.file.format"
	KeyHiveStyle       = "hoodie.datasource.write.hive_style_partitioning"
	KeyURLEncode       = "hoodie.datasource.write.partitionpath.urlencode"
	KeyCompression     = "hoodie.parquet.compression.codec"
	KeyMaxFileSize     = "hoodie.parquet.max.file.size"
	KeySmallFileLimit  = "hoodie.parquet.small.file.limit"
	KeyAnnotateVariant = "parquet.variant.annotate"
	// KeyIndex is not Hudi's hoodie.index.type, because Spark refuses a write whose
	// options differ from a stored property, and several of its indexes would do.
	KeyIndex = "parka.index"

	keyCreateSchema = "hoodie.table.create.schema"
	keyLayout       = "hoodie.timeline.layout.version"
	keyTimeZone     = "hoodie.table.timeline.timezone"
	// keyParkaVersion marks a table that Parka created, and versions Parka's properties.
	keyParkaVersion = "parka.version"
)

// Values of stored properties.
const (
	MergeOnRead = "MERGE_ON_READ"
	CopyOnWrite = "COPY_ON_WRITE"

	tableVersion = "9"
	parkaVersion = "1"

	defaultMaxFileSize    = 120 << 20
	defaultSmallFileLimit = 100 << 20
)

// Table is what a table's properties say. It is immutable.
type Table struct {
	Name string
	// Location is where the properties were read from, and empty for a new table.
	Location string
	// Version is 6, 8 or 9.
	Version int
	// Type is MergeOnRead or CopyOnWrite.
	Type string
	// BaseFormat is the extension of new base files.
	BaseFormat     string
	Key, Partition []string
	// Ordering is empty where the later write always wins.
	Ordering []string
	// Index is "global", "partition" or "bucket:N[:FIELDS]", and empty where the table does not say.
	Index string

	// KeyNamesField means that even a key of one field is spelled "field:value".
	KeyNamesField bool
	// PlainPaths means that a partition's path spells its columns' values, as it
	// does under every key generator but those that format timestamps.
	PlainPaths           bool
	HiveStyle, URLEncode bool

	Compression                 string
	AnnotateVariant             bool
	MaxFileSize, SmallFileLimit int64

	// Zone is that in which instants are spelled.
	Zone *time.Location
	// Adopted is SoleWriter or SharedLock for another engine's table that Parka may write.
	Adopted string
	// FlinkState is the value of KeyFlinkState.
	FlinkState bool

	Keys
	Merging
	Metadata
	Upkeep

	Properties map[string]string
}

// Load reads a table's properties, and refuses a table that Parka would misread.
func Load(ctx context.Context, store storage.Storage) (*Table, error) {
	content, err := readProperties(ctx, store)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.New(errs.ErrNotFound, "there is no Hudi table at %s", store.Location(""))
	}
	if err != nil {
		return nil, err
	}
	properties, err := parseProperties(content)
	if err == nil && (properties[KeyName] == "" || properties[KeyVersion] == "") {
		err = errors.New("it lacks the table's name or version")
	}
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "%s: %w", store.Location(layout.Properties), err)
	}
	if feature := unreadableFeature(properties); feature != "" {
		return nil, errs.New(errs.ErrUnsupported, "cannot read %s: %s is not supported", store.Location(""), feature)
	}
	t := interpret(properties)
	t.Location = store.Location("")
	return t, nil
}

// readProperties allows for Hudi's update, which keeps a backup while it deletes
// the file and writes it anew.
func readProperties(ctx context.Context, store storage.Storage) (content []byte, err error) {
	for _, path := range []string{layout.Properties, layout.Properties + ".backup"} {
		content, err = storage.ReadFile(ctx, store, path)
		if len(content) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return content, err
		}
	}
	return storage.ReadFile(ctx, store, layout.Properties)
}

func interpret(p map[string]string) *Table {
	t := &Table{
		Name:            p[KeyName],
		Version:         int(number(p[KeyVersion], 0)),
		Type:            cmp.Or(p[KeyType], CopyOnWrite),
		BaseFormat:      strings.ToLower(cmp.Or(p[KeyBaseFormat], "parquet")),
		Compression:     p[KeyCompression],
		AnnotateVariant: isTrue(p[KeyAnnotateVariant]),
		MaxFileSize:     max(1, number(p[KeyMaxFileSize], defaultMaxFileSize)),
		SmallFileLimit:  number(p[KeySmallFileLimit], defaultSmallFileLimit),
		Zone:            zoneOf(p),
		Adopted:         p[KeyAdopted],
		FlinkState:      isTrue(p[KeyFlinkState]),
		Properties:      p,
	}
	t.interpretKeys()
	t.interpretMerging()
	t.interpretMetadata()
	t.interpretUpkeep()
	return t
}

// CreateSchema returns the Avro schema with which the table was made, if it was stored.
func (t *Table) CreateSchema() string { return t.Properties[keyCreateSchema] }

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

func number(value string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		return n
	}
	return otherwise
}

// CapturesChanges reports whether change data capture is on.
func (t *Table) CapturesChanges() bool { return t.Capture != "" }
