package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	keyPrecombine     = "hoodie.table.precombine.field"
	keyPayload        = "hoodie.compaction.payload.class"
	keyStrategy       = "hoodie.record.merge.strategy.id"
	keyOldStrategy    = "hoodie.compaction.record.merger.strategy"
	keyPartialMode    = "hoodie.table.partial.update.mode"
	keyDeleteField    = "hoodie.record.merge.property.hoodie.payload.delete.field"
	keyDeleteMarker   = "hoodie.record.merge.property.hoodie.payload.delete.marker"
	keyUnavailable    = "hoodie.record.merge.property.hoodie.write.partial.update.unavailable.value"
	keyPopulateMeta   = "hoodie.populate.meta.fields"
	keyDropPartitions = "hoodie.datasource.write.drop.partition.columns"

	eventTime  = "EVENT_TIME_ORDERING"
	commitTime = "COMMIT_TIME_ORDERING"
	customMode = "CUSTOM"

	eventTimeStrategy  = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"
	commitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d"
	payloadStrategy    = "00000000-0000-0000-0000-000000000000"
)

// Merging says how the versions of a key become one row. Table.Ordering goes with it.
type Merging struct {
	// FillsNulls means that a winning row's nulls give way to the losing row's
	// values. So does text that equals Unavailable, unless that is empty.
	FillsNulls  bool
	Unavailable string
	// UnavailableBytes means that bytes can equal it too. In version 9 Hudi never finds that they do.
	UnavailableBytes bool
	// LateRowsFill means that this holds too where the losing row was written later.
	LateRowsFill bool
	// LateRowsStamp means that such a row gives the winner its meta columns as well.
	LateRowsStamp bool

	// A row is a delete if DeleteField, unless that is empty, holds DeleteMarker.
	DeleteField, DeleteMarker string
	// DeletesErase means that the ordering values in delete blocks do not count.
	DeletesErase bool
	// BinlogOrdering means that the ordering field holds MySQL's "file.offset".
	BinlogOrdering bool
	// Precombine is the table's ordering fields, also where the later write always wins.
	Precombine []string

	// VirtualKeys means that the meta columns are left empty.
	VirtualKeys bool
	// DropsPartitionColumns means that only folder names hold those columns' values.
	DropsPartitionColumns bool
	// SharesLogs means that a log may hold blocks of several writes, since the
	// table has, or began with, version 6.
	SharesLogs bool
}

var mergingTopic = topic{
	options: map[string]option{
		KeyOrdering:  {aliases: []string{"hoodie.datasource.write.precombine.field", keyPrecombine}, parse: list, derived: orderingOf},
		KeyMergeMode: {aliases: []string{"hoodie.write.record.merge.mode"}, parse: supported(choice{eventTime}, choice{commitTime})},
	},
	unreadable: unreadableMerging,
	unwritable: inUse(
		// Parka's files would hold the columns, and its commits would add them to the schema.
		feature{"a table that drops its partition columns", keyDropPartitions, []string{"false"}},
		// Hudi looks for that column in one file only, and ignores its deletes if that file lacks it.
		feature{"a table with the changelog column _hoodie_operation", "hoodie.allow.operation.metadata.field", []string{"false"}},
		feature{"a table with the changelog column _hoodie_operation", "changelog.enabled", []string{"false"}},
	),
	complete: completeMerging,
}

func unreadableMerging(p map[string]string) string {
	if _, known := payloads[payloadOf(p)]; !known && payloadOf(p) != "" {
		return fmt.Sprintf("a custom merge class (%s=%s)", keyPayload, payloadOf(p))
	}
	if (p[keyDeleteField] == "") != (p[keyDeleteMarker] == "") {
		return fmt.Sprintf("half a delete marker (%s=%s, %s=%s)", keyDeleteField, p[keyDeleteField], keyDeleteMarker, p[keyDeleteMarker])
	}
	modes, strategies := []string{eventTime, commitTime}, []string{eventTimeStrategy, commitTimeStrategy}
	if payloadOf(p) != "" {
		modes, strategies = append(modes, customMode), append(strategies, payloadStrategy)
	}
	return inUse(
		feature{"a custom merge class", keyStrategy, strategies},
		feature{"a custom merge class", keyOldStrategy, strategies},
		feature{"a custom merge class", KeyMergeMode, modes},
		feature{"this partial update mode", keyPartialMode, []string{"none", "keep_values", "ignore_defaults", "fill_unavailable"}},
		feature{"a table with only some meta columns", "hoodie.meta.fields.mode", []string{"all"}},
	)(p)
}

// payloadOf returns the payload class, if that is what decides how rows merge.
func payloadOf(p map[string]string) string {
	mode := strings.ToUpper(p[KeyMergeMode])
	if p[KeyVersion] == tableVersion && slices.Contains([]string{eventTime, commitTime}, mode) {
		return ""
	}
	return p[keyPayload]
}

func (t *Table) interpretMerging() {
	p := t.Properties
	rule := payloads[payloadOf(p)]
	if p[keyDeleteField] != "" && rule.DeleteField == "" {
		rule.DeleteField, rule.DeleteMarker = p[keyDeleteField], p[keyDeleteMarker]
	}
	switch mode := strings.ToLower(p[keyPartialMode]); {
	case t.Version < 9:
	case mode == "ignore_defaults":
		rule.FillsNulls, rule.LateRowsFill = true, true
	case mode == "fill_unavailable":
		rule.Unavailable, rule.LateRowsFill = p[keyUnavailable], true
	}
	t.Merging = rule.Merging
	t.Precombine = splitList(orderingOf(t))
	t.VirtualKeys = strings.EqualFold(p[keyPopulateMeta], "false")
	t.DropsPartitionColumns = isTrue(p[keyDropPartitions])
	t.SharesLogs = number(p["hoodie.table.initial.version"], int64(t.Version)) < 8 || t.Version < 8

	laterWins := strings.EqualFold(p[KeyMergeMode], commitTime) || p[keyStrategy] == commitTimeStrategy && t.Version < 9
	if !laterWins && !rule.laterWins {
		t.Ordering = splitList(cmp.Or(rule.ordering, orderingOf(t)))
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
