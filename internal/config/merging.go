package config

import (
	"cmp"
	"strings"
)

const (
	keyPrecombine = "hoodie.table.precombine.field"
	keyPayload    = "hoodie.compaction.payload.class"

	eventTime  = "EVENT_TIME_ORDERING"
	commitTime = "COMMIT_TIME_ORDERING"

	eventTimePayload  = "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
	commitTimePayload = "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"
)

// Merging says how the versions of a key become one row.
type Merging struct{}

var mergingTopic = topic{
	options: map[string]option{
		KeyOrdering:  {aliases: []string{"hoodie.datasource.write.precombine.field", keyPrecombine}, parse: list, derived: orderingOf},
		KeyMergeMode: {aliases: []string{"hoodie.write.record.merge.mode"}, parse: supported(choice{eventTime}, choice{commitTime})},
	},
	unreadable: inUse(
		feature{"a custom merge class", KeyMergeMode, []string{eventTime, commitTime}},
		feature{"a custom merge class", keyPayload, []string{eventTimePayload, commitTimePayload}},
		feature{"a partial update mode", "hoodie.table.partial.update.mode", []string{"none"}},
		feature{"a delete marker column", "hoodie.record.merge.property.hoodie.payload.delete.field", nil},
		feature{"a table without meta columns", "hoodie.populate.meta.fields", []string{"true"}},
		feature{"a table without meta columns", "hoodie.meta.fields.mode", []string{"all"}},
		feature{"dropping partition columns", "hoodie.datasource.write.drop.partition.columns", []string{"false"}},
	),
	complete: completeMerging,
}

func (t *Table) interpretMerging() {
	p := t.Properties
	mode := p[KeyMergeMode]
	if mode == "" && t.Version == 6 && !strings.EqualFold(p[keyPayload], eventTimePayload) {
		mode = commitTime
	}
	if mode != commitTime {
		t.Ordering = splitList(orderingOf(t))
	}
}

func orderingOf(t *Table) string {
	return cmp.Or(t.Properties[KeyOrdering], t.Properties[keyPrecombine])
}

func completeMerging(p map[string]string) {
	if p[KeyOrdering] != "" {
		p[KeyMergeMode] = cmp.Or(p[KeyMergeMode], eventTime)
	}
	p[KeyMergeMode] = cmp.Or(p[KeyMergeMode], commitTime)
	if p[KeyVersion] != "6" {
		return
	}
	if p[keyPayload] = commitTimePayload; p[KeyMergeMode] == eventTime {
		p[keyPayload], p[keyPrecombine] = eventTimePayload, p[KeyOrdering]
	}
}
