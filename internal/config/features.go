package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// A topic is one subject among a table's properties. Any of its fields may be nil.
type topic struct {
	options map[string]option
	// unreadable and unwritable name the first feature in use that Parka cannot honour.
	unreadable, unwritable func(p map[string]string) string
	// complete adds to a new table's properties those that follow from its settings.
	complete func(p map[string]string)
}

func topics() []topic {
	return []topic{tableTopic, keysTopic, mergingTopic, metadataTopic, upkeepTopic, catalogTopic, enginesTopic}
}

var tableTopic = topic{
	options: map[string]option{
		KeyName:     {aliases: []string{"hoodie.datasource.write.table.name"}, parse: hudiName},
		KeyDatabase: {parse: hudiName},
		KeyType: {
			aliases: []string{"hoodie.datasource.write.table.type", "table.type"},
			parse:   oneOf(choice{MergeOnRead, "mor"}, choice{CopyOnWrite, "cow"}), implied: CopyOnWrite,
		},
		KeyVersion:    {aliases: []string{"hoodie.write.table.version"}, parse: supported(choice{tableVersion}, choice{"8"}, choice{"6"})},
		KeyBaseFormat: {aliases: []string{"hoodie.base.file.format"}, parse: oneOf(choice{"PARQUET"}, choice{"LANCE"}), implied: "PARQUET"},
		KeyCompression: {
			parse: oneOf(choice{"zstd"}, choice{"snappy"}, choice{"gzip"}, choice{"uncompressed", "none"}), implied: "zstd", changeable: true,
		},
		KeyAnnotateVariant: {parse: boolean, implied: "false", changeable: true},
		KeyMaxFileSize:     {parse: byteCount, implied: fmt.Sprint(defaultMaxFileSize), changeable: true},
		KeySmallFileLimit:  {parse: byteCount, implied: fmt.Sprint(defaultSmallFileLimit), changeable: true},
		KeyFlinkState:      {parse: boolean, implied: "false", changeable: true},
		KeyVectorColumns:   {parse: list},
		KeyVariantColumns:  {parse: list},
	},
	unreadable: inUse(
		feature{"this table version", KeyVersion, []string{"6", "8", tableVersion}},
		feature{"this table type", KeyType, []string{MergeOnRead, CopyOnWrite}},
		feature{"this table format", "hoodie.table.format", []string{"native"}},
		feature{"this timeline layout", keyLayout, []string{"1", "2"}},
		feature{"a moved timeline", "hoodie.timeline.path", []string{"timeline"}},
		feature{"a moved timeline history", "hoodie.timeline.history.path", []string{"history", "archived"}},
		feature{"this base file format", KeyBaseFormat, []string{"parquet", "lance"}},
		feature{"a bootstrap table", "hoodie.bootstrap.base.path", nil},
	),
	unwritable: inUse(
		feature{"a table from a later release of Parka", keyParkaVersion, []string{parkaVersion, bucketsVersion}},
		feature{"a table from a later release of Parka", KeyAdopted, []string{SoleWriter, SharedLock}},
	),
	complete: completeVersion,
}

// A feature is in use if its property has a value other than the harmless ones.
type feature struct {
	name     string
	property string
	harmless []string
}

// inUse returns a function that names the first of the features that is in use.
func inUse(features ...feature) func(map[string]string) string {
	return func(p map[string]string) string {
		for _, f := range features {
			value := p[f.property]
			if value != "" && !slices.ContainsFunc(f.harmless, func(h string) bool { return strings.EqualFold(h, value) }) {
				return fmt.Sprintf("%s (%s=%s)", f.name, f.property, value)
			}
		}
		return ""
	}
}

func firstFeature(p map[string]string, check func(topic) func(map[string]string) string) string {
	for _, t := range topics() {
		if name := check(t); name != nil && name(p) != "" {
			return name(p)
		}
	}
	return ""
}

func unreadableFeature(p map[string]string) string {
	return firstFeature(p, func(t topic) func(map[string]string) string { return t.unreadable })
}

// CheckFeatures refuses, by name, what Parka could not write even if the table were adopted.
func (t *Table) CheckFeatures() error {
	if feature := firstFeature(t.Properties, func(t topic) func(map[string]string) string { return t.unwritable }); feature != "" {
		return errs.New(errs.ErrUnsupported, "cannot write to table %s: writing to %s is not supported; it can still be read", t.Name, feature)
	}
	return nil
}

// CheckWritable refuses, by name, whatever makes a write by Parka unsafe.
func (t *Table) CheckWritable() error {
	if err := t.CheckFeatures(); err != nil {
		return err
	}
	return t.checkAdopted()
}
