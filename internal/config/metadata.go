package config

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// The properties that describe a metadata table.
const (
	KeyMetadataLive     = "hoodie.table.metadata.partitions"
	KeyMetadataInflight = KeyMetadataLive + ".inflight"
	KeyIndexDefinitions = "hoodie.table.index.defs.path"
)

// The settings that ask for an index, or for its removal. Each is stored only
// until that is done, because Spark refuses a write whose options differ from a
// stored property.
const (
	KeyMetadataEnable    = "hoodie.metadata.enable"
	KeyColumnStatsEnable = "hoodie.metadata.index.column.stats.enable"
	KeyRecordIndexEnable = "hoodie.metadata.record.index.enable"
)

// MetadataSettings lists them.
var MetadataSettings = []string{KeyMetadataEnable, KeyColumnStatsEnable, KeyRecordIndexEnable}

// Metadata says what a table's metadata table holds.
type Metadata struct {
	// MetadataPartitions lists the indexes that are live or being built, and MetadataLive the former.
	MetadataPartitions, MetadataLive []string
	// MetadataAsked means that one of the MetadataSettings has yet to be carried out.
	MetadataAsked bool
}

var metadataTopic = topic{
	options: map[string]option{
		KeyMetadataEnable:    indexOption("files", KeyMetadataEnable),
		KeyColumnStatsEnable: indexOption("column_stats", KeyColumnStatsEnable),
		KeyRecordIndexEnable: indexOption("record_index", KeyRecordIndexEnable, "hoodie.metadata.global.record.level.index.enable"),
	},
	complete: func(p map[string]string) {
		for _, key := range MetadataSettings {
			if p[key] == "false" && (key != KeyMetadataEnable || !asksForIndex(p)) {
				delete(p, key)
			}
		}
	},
}

func indexOption(partition, key string, aliases ...string) option {
	return option{aliases: aliases, parse: boolean, changeable: true, derived: func(t *Table) string {
		has := slices.Contains(t.MetadataPartitions, partition) || key == KeyMetadataEnable && asksForIndex(t.Properties)
		return cmp.Or(t.Properties[key], strconv.FormatBool(has))
	}}
}

func asksForIndex(p map[string]string) bool {
	return isTrue(p[KeyColumnStatsEnable]) || isTrue(p[KeyRecordIndexEnable])
}

// CheckMetadataAsked refuses settings that ask for an index which the table cannot have.
func (t *Table) CheckMetadataAsked() error {
	switch p := t.Properties; {
	case p[KeyMetadataEnable] == "false" && asksForIndex(p):
		return errs.New(errs.ErrInvalid, "an index needs a metadata table; leave %s=false out", KeyMetadataEnable)
	case isTrue(p[KeyRecordIndexEnable]) && len(t.Partition) > 0 && t.Index != globalIndex:
		return errs.New(errs.ErrInvalid, "a record index needs keys that are unique in the whole table; leave %s out, or use the global index",
			KeyRecordIndexEnable)
	default:
		return nil
	}
}

func (t *Table) interpretMetadata() {
	t.MetadataLive = splitList(t.Properties[KeyMetadataLive])
	t.MetadataPartitions = slices.Compact(slices.Sorted(slices.Values(append(splitList(t.Properties[KeyMetadataInflight]), t.MetadataLive...))))
	t.MetadataAsked = slices.ContainsFunc(MetadataSettings, func(key string) bool { return t.Properties[key] != "" })
}

// MetadataProperties returns the properties file of the table's metadata table.
func (t *Table) MetadataProperties() []byte {
	name := t.Name + "_metadata"
	p := map[string]string{
		KeyName: name, KeyType: MergeOnRead, KeyVersion: strconv.Itoa(t.Version), KeyBaseFormat: "HFILE", KeyRecordKey: "key",
		"hoodie.table.checksum":           strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte("."+name))), 10),
		"hoodie.compaction.payload.class": "org.apache.hudi.metadata.HoodieMetadataPayload",
		"hoodie.populate.meta.fields":     "false",

		"hoodie.datasource.write.drop.partition.columns": "false",
	}
	if completeVersion(p); t.Version == 6 {
		p["hoodie.table.keygenerator.class"] = "org.apache.hudi.metadata.HoodieTableMetadataKeyGenerator"
	} else {
		p["hoodie.table.keygenerator.type"], p[KeyMergeMode] = "HOODIE_TABLE_METADATA", "CUSTOM"
		p["hoodie.record.merge.strategy.id"] = "00000000-0000-0000-0000-000000000000"
	}
	if strings.EqualFold(t.Properties[keyTimeZone], "UTC") {
		p[keyTimeZone] = "UTC"
	}
	return formatProperties(p)
}
