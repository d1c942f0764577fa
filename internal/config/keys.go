package config

import "strings"

const keyKeyGenerator = "hoodie.table.keygenerator.type"

const (
	globalIndex    = "global"
	partitionIndex = "partition"
)

// Keys says how rows are keyed and placed.
type Keys struct{}

var keysTopic = topic{
	options: map[string]option{
		KeyRecordKey: {aliases: []string{"hoodie.datasource.write.recordkey.field"}, parse: list},
		KeyPartition: {aliases: []string{"hoodie.datasource.write.partitionpath.field"}, parse: list},
		KeyIndex: {
			aliases: []string{"hoodie.index.type"},
			parse:   supported(choice{globalIndex, "GLOBAL_SIMPLE", "GLOBAL_BLOOM"}, choice{partitionIndex, "SIMPLE", "BLOOM"}),
		},
		KeyHiveStyle: {parse: boolean, implied: "false"},
		KeyURLEncode: {parse: boolean, implied: "false"},
	},
	unwritable: inUse(feature{"change data capture", "hoodie.table.cdc.enabled", []string{"false"}}),
	complete:   completeKeys,
}

func (t *Table) interpretKeys() {
	p := t.Properties
	generator := strings.TrimSuffix(p[keyKeyGenerator], "_AVRO")
	t.Key, t.Partition, t.Index = splitList(p[KeyRecordKey]), splitList(p[KeyPartition]), p[KeyIndex]
	t.KeyNamesField, t.PlainPaths = generator == "COMPLEX", generator == "SIMPLE" || generator == "COMPLEX"
	t.HiveStyle, t.URLEncode = isTrue(p[KeyHiveStyle]), isTrue(p[KeyURLEncode])
}

// GlobalKeys reports whether a key is unique in the whole table, not just in its partition.
func (t *Table) GlobalKeys() bool { return t.Index == globalIndex || len(t.Partition) == 0 }

// completeKeys picks the key generator as Spark does, which refuses a table that it would have made otherwise.
func completeKeys(p map[string]string) {
	generator, class := "COMPLEX", "ComplexKeyGenerator"
	switch key, partition := splitList(p[KeyRecordKey]), splitList(p[KeyPartition]); {
	case len(partition) == 0:
		generator, class = "NON_PARTITION", "NonpartitionedKeyGenerator"
	case len(key) == 1 && len(partition) == 1:
		generator, class = "SIMPLE", "SimpleKeyGenerator"
	}
	if p[keyKeyGenerator] = generator; p[KeyVersion] == "6" {
		p["hoodie.table.keygenerator.class"] = "org.apache.hudi.keygen." + class
	}
}
