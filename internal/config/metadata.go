package config

const (
	keyMetadata       = "hoodie.table.metadata.partitions"
	keyMetadataEnable = "hoodie.metadata.enable"
)

// Metadata says what a table's metadata table holds.
type Metadata struct {
	// MetadataPartitions lists the indexes that are live or being built.
	MetadataPartitions []string
}

var metadataTopic = topic{
	options: map[string]option{
		keyMetadataEnable: {parse: supported(choice{"false"}), derived: func(t *Table) string {
			if len(t.MetadataPartitions) > 0 {
				return "true"
			}
			return "false"
		}},
	},
	unwritable: inUse(
		feature{"a table with a metadata table", keyMetadata, nil},
		feature{"a table with a metadata table", keyMetadata + ".inflight", nil},
	),
	complete: func(p map[string]string) { delete(p, keyMetadataEnable) },
}

func (t *Table) interpretMetadata() {
	t.MetadataPartitions = splitList(t.Properties[keyMetadata] + "," + t.Properties[keyMetadata+".inflight"])
}
