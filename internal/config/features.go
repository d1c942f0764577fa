package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// A feature is in use if its property has a value other than the harmless ones.
type feature struct {
	name     string
	property string
	harmless []string
}

var unreadableFeatures = []feature{
	{"this table version", KeyVersion, []string{tableVersion}},
	{"this table type", KeyType, []string{MergeOnRead, CopyOnWrite}},
	{"this table format", "hoodie.table.format", []string{"native"}},
	{"this timeline layout", "hoodie.timeline.layout.version", []string{"2"}},
	{"a moved timeline", "hoodie.timeline.path", []string{"timeline"}},
	{"a moved timeline history", "hoodie.timeline.history.path", []string{"history"}},
	{"this base file format", KeyBaseFormat, []string{"parquet", "lance"}},
	{"a custom merge class", KeyMergeMode, []string{eventTime, commitTime}},
	{"a partial update mode", "hoodie.table.partial.update.mode", []string{"none"}},
	{"a delete marker column", "hoodie.record.merge.property.hoodie.payload.delete.field", nil},
	{"a bootstrap table", "hoodie.bootstrap.base.path", nil},
	{"a table without meta columns", "hoodie.populate.meta.fields", []string{"true"}},
	{"a table without meta columns", "hoodie.meta.fields.mode", []string{"all"}},
	{"dropping partition columns", "hoodie.datasource.write.drop.partition.columns", []string{"false"}},
}

var unwritableFeatures = []feature{
	{"a table with a metadata table", keyMetadata, nil},
	{"a table with a metadata table", keyMetadata + ".inflight", nil},
	{"change data capture", "hoodie.table.cdc.enabled", []string{"false"}},
	{"a timeline in local time", keyTimeZone, []string{"utc"}},
	{"a table from a later release of Parka", keyParkaVersion, []string{parkaVersion}},
}

func unreadableFeature(properties map[string]string) string {
	return firstInUse(unreadableFeatures, properties)
}

func firstInUse(features []feature, properties map[string]string) string {
	for _, f := range features {
		value := properties[f.property]
		if value != "" && !slices.ContainsFunc(f.harmless, func(h string) bool { return strings.EqualFold(h, value) }) {
			return fmt.Sprintf("%s (%s=%s)", f.name, f.property, value)
		}
	}
	return ""
}

// CheckWritable refuses, by name, whatever makes a write by Parka unsafe.
func (t *Table) CheckWritable() error {
	feature := firstInUse(unwritableFeatures, t.Properties)
	if t.Properties[keyParkaVersion] == "" && t.Properties[keyMetadata] == "" {
		feature = "a table that another engine created (it does not record its writers' lock or index)"
	}
	if feature == "" {
		return nil
	}
	return errs.New(errs.ErrUnsupported, "cannot write to table %s: writing to %s is not supported; it can still be read", t.Name, feature)
}
