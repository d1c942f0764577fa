package timelinewrite

// Each schema is Hudi's, cut down to the fields that Parka sets. Hudi gives the
// others their defaults.

func recordSchema(name, fields string) string {
	return `{"type":"record","namespace":"org.apache.hudi.avro.model","name":"` + name + `","fields":[` + fields + `]}`
}

const (
	textList    = `{"type":"array","items":"string"}`
	instantInfo = `{"type":"record","name":"HoodieInstantInfo","fields":[{"name":"commitTime","type":"string"},{"name":"action","type":"string"}]}`
	version     = `{"name":"version","type":["int","null"],"default":1}`
)

func optional(name, avroType string) string {
	return `{"name":"` + name + `","type":["null",` + avroType + `],"default":null}`
}

type record = map[string]any
