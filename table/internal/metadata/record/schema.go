package record

import (
	"strings"

	"github.com/parkalake/parka/schema"
)

// The schemas are Hudi's, without their comments. Java's generated classes need
// the string type that they ask for.
const (
	javaString = `{"type":"string","avro.java.string":"String"}`
	long       = `"long"`
	boolean    = `"boolean"`
)

var wrapperNames = [...]string{
	Boolean: "BooleanWrapper", Int: "IntWrapper", Long: "LongWrapper", Float: "FloatWrapper", Double: "DoubleWrapper",
	Bytes: "BytesWrapper", String: "StringWrapper", Date: "DateWrapper", Decimal: "DecimalWrapper",
	TimeMicros: "TimeMicrosWrapper", TimestampMicros: "TimestampMicrosWrapper", LocalDate: "LocalDateWrapper",
}

var wrapperTypes = [...]string{
	Boolean: boolean, Int: `"int"`, Long: long, Float: `"float"`, Double: `"double"`, Bytes: `"bytes"`, String: javaString,
	Date: `"int"`, Decimal: `{"type":"bytes","logicalType":"decimal","precision":30,"scale":15}`,
	TimeMicros: `{"type":"long","logicalType":"time-micros"}`, TimestampMicros: long, LocalDate: `"int"`,
}

func field(name, avroType string) string { return `{"name":"` + name + `","type":` + avroType + `}` }

func defaulted(name, avroType, value string) string {
	return `{"name":"` + name + `","type":` + avroType + `,"default":` + value + `}`
}

func optional(name string, branches ...string) string {
	return defaulted(name, `["null",`+strings.Join(branches, ",")+`]`, "null")
}

func recordOf(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(fields, ",") + `]}`
}

// Format is the form in which records are written to a table of one version.
type Format struct {
	// Schema is what commits record, and Stored that of the files, with the meta columns.
	Schema, Stored string
	// modern is false for version 6, whose records lack several fields.
	modern bool
}

var version6, version8 = newFormat(false), newFormat(true)

// FormatOf returns the format for a table version.
func FormatOf(version int) *Format {
	if version == 6 {
		return version6
	}
	return version8
}

func newFormat(modern bool) *Format {
	fileInfo := recordOf("HoodieMetadataFileInfo", field("size", long), field("isDeleted", boolean))
	location := []string{
		optional("partitionName", javaString), optional("fileIdHighBits", long), optional("fileIdLowBits", long), optional("fileIndex", `"int"`),
		optional("fileId", javaString), optional("instantTime", long), defaulted("fileIdEncoding", `"int"`, "0"),
	}
	if modern {
		location = append(location, optional("position", long))
	}
	fields := []string{
		field("key", javaString), field("type", `"int"`),
		field("filesystemMetadata", `["null",{"type":"map","values":`+fileInfo+`,"avro.java.string":"String"}]`),
		optional("BloomFilterMetadata", recordOf("HoodieMetadataBloomFilter",
			field("type", javaString), field("timestamp", javaString), field("bloomFilter", `"bytes"`), field("isDeleted", boolean))),
		optional("ColumnStatsMetadata", statsSchema(modern)),
		optional("recordIndexMetadata", recordOf("HoodieRecordIndexInfo", location...)),
	}
	if modern {
		fields = append(fields, optional("SecondaryIndexMetadata", recordOf("HoodieSecondaryIndexInfo", field("isDeleted", boolean))))
	}
	var meta []string
	for _, name := range new(schema.Schema).WithMeta().Names() {
		meta = append(meta, optional(name, `"string"`))
	}
	const name = `HoodieMetadataRecord","namespace":"org.apache.hudi.avro.model`
	return &Format{Schema: recordOf(name, fields...), Stored: recordOf(name, append(meta, fields...)...), modern: modern}
}

func statsSchema(modern bool) string {
	var defined, named []string
	for wrapper := Boolean; wrapper <= TimestampMicros || modern && wrapper == LocalDate; wrapper++ {
		defined = append(defined, recordOf(wrapperNames[wrapper], field("value", wrapperTypes[wrapper])))
		named = append(named, `"`+wrapperNames[wrapper]+`"`)
	}
	if modern {
		defined = append(defined, recordOf("ArrayWrapper", optional("wrappedValues", `{"type":"array","items":["null",`+strings.Join(named, ",")+`]}`)))
		named = append(named, `"ArrayWrapper"`)
	}
	fields := []string{
		optional("fileName", javaString), optional("columnName", javaString), optional("minValue", defined...), optional("maxValue", named...),
		optional("valueCount", long), optional("nullCount", long), optional("totalSize", long), optional("totalUncompressedSize", long),
		field("isDeleted", boolean),
	}
	if modern {
		fields = append(fields, defaulted("isTightBound", boolean, "false"),
			optional("valueType", recordOf("HoodieValueTypeInfo", field("typeOrdinal", `"int"`), optional("additionalInfo", javaString))))
	}
	return recordOf("HoodieMetadataColumnStats", fields...)
}
