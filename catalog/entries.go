package catalog

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

const (
	sparkSchema = "spark.sql.sources.schema."
	// schemaPiece is the length of a parameter's value in a metastore.
	schemaPiece = 4000
	pathOption  = "path"
)

// entriesOf returns the entries that Hudi's sync would make of a table.
func entriesOf(about table.Description, name string, timestamps bool) []Entry {
	format := "HoodieParquet"
	if about.BaseFormat == table.Lance {
		format = "HoodieLance"
	}
	plain, realtime := "org.apache.hudi.hadoop."+format+"InputFormat", "org.apache.hudi.hadoop.realtime."+format+"RealtimeInputFormat"
	data, keys := split(about)
	entry := func(name, inputFormat string, readOptimized bool) Entry {
		return Entry{
			Name: name, PartitionKeys: columnsOf(keys, timestamps), Parameters: parametersOf(data, keys),
			Storage: Storage{
				Location: withScheme(about.Location), Columns: columnsOf(data, timestamps),
				InputFormat:  inputFormat,
				OutputFormat: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
				Serde:        "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
				SerdeParameters: map[string]string{
					"hoodie.query.as.ro.table": strconv.FormatBool(readOptimized), pathOption: about.Location, "serialization.format": "1",
				},
			},
		}
	}
	if about.Type == table.CopyOnWrite {
		return []Entry{entry(name, plain, false)}
	}
	return []Entry{entry(name+"_ro", plain, true), entry(name+"_rt", realtime, false), entry(name, realtime, false)}
}

// split parts the stored columns from the partition keys.
func split(about table.Description) (data, keys []schema.Field) {
	for _, name := range about.PartitionBy {
		f, ok := about.Schema.Field(name)
		if !ok {
			f = schema.Field{Name: name, Type: schema.Type{Kind: schema.String}}
		}
		keys = append(keys, f)
	}
	return slices.DeleteFunc(about.Schema.WithMeta().Fields, func(f schema.Field) bool { return slices.Contains(about.PartitionBy, f.Name) }), keys
}

func columnsOf(fields []schema.Field, timestamps bool) (columns []Column) {
	for _, f := range fields {
		columns = append(columns, Column{strings.ToLower(f.Name), hiveType(f.Type, timestamps)})
	}
	return columns
}

// timestampType does not match a struct's member of that name.
var timestampType = regexp.MustCompile(`(?i)\btimestamp([,>]|$)`)

func hasTimestamps(entry *Entry) bool {
	return entry != nil && slices.ContainsFunc(entry.Columns, func(c Column) bool { return timestampType.MatchString(c.Type) })
}

func parametersOf(data, keys []schema.Field) map[string]string {
	parameters := map[string]string{
		"EXTERNAL": "TRUE", "spark.sql.sources.provider": "hudi", "spark.sql.create.version": "parka", "hudi_writer_version": "parka",
	}
	pieces := 0
	for piece := range slices.Chunk([]byte(sparkType(schema.StructOf(slices.Concat(data, keys)...))), schemaPiece) {
		parameters[sparkSchema+"part."+strconv.Itoa(pieces)] = string(piece)
		pieces++
	}
	parameters[sparkSchema+"numParts"] = strconv.Itoa(pieces)
	for i, key := range keys {
		parameters[sparkSchema+"partCol."+strconv.Itoa(i)], parameters[sparkSchema+"numPartCols"] = key.Name, strconv.Itoa(len(keys))
	}
	return parameters
}

// updated returns a stored entry with what the table decides. It keeps the spelling of
// its location, and the parameters that others have set.
func updated(stored, wanted Entry) Entry {
	entry := stored
	entry.Storage, entry.Location = wanted.Storage, stored.Location
	entry.SerdeParameters = map[string]string{}
	maps.Copy(entry.SerdeParameters, stored.SerdeParameters)
	for key, value := range wanted.SerdeParameters {
		if key != pathOption || !samePlace(stored.SerdeParameters[key], value) {
			entry.SerdeParameters[key] = value
		}
	}
	entry.Parameters = maps.Clone(wanted.Parameters)
	for key, value := range stored.Parameters {
		if !strings.HasPrefix(key+".", sparkSchema) && key != "spark.sql.sources.provider" {
			entry.Parameters[key] = value
		}
	}
	return entry
}

// readsAlike compares all but the locations and parameters.
func (s Storage) readsAlike(other Storage) bool {
	sameColumn := func(a, b Column) bool { return strings.EqualFold(a.Name, b.Name) && strings.EqualFold(a.Type, b.Type) }
	return slices.EqualFunc(s.Columns, other.Columns, sameColumn) &&
		s.InputFormat == other.InputFormat && s.OutputFormat == other.OutputFormat && s.Serde == other.Serde
}

// withScheme keeps a catalog from taking a folder for one on its own default file system.
func withScheme(location string) string {
	if filepath.IsAbs(location) {
		return "file:" + filepath.ToSlash(location)
	}
	return location
}

// canonical gives all spellings of a location one form, which ends in a slash.
func canonical(location string) string {
	switch scheme, rest, _ := strings.Cut(withScheme(location), ":"); strings.ToLower(scheme) {
	case "s3", "s3a", "s3n":
		location = "s3:" + rest
	case "file":
		location = "file:/" + strings.TrimLeft(rest, "/")
	}
	return strings.TrimRight(location, "/") + "/"
}

func samePlace(a, b string) bool {
	if a, b = canonical(a), canonical(b); a == b {
		return true
	}
	folderA, localA := strings.CutPrefix(a, "file:")
	folderB, localB := strings.CutPrefix(b, "file:")
	if !localA || !localB {
		return false
	}
	folderA, errA := filepath.EvalSymlinks(folderA)
	folderB, errB := filepath.EvalSymlinks(folderB)
	return errA == nil && errB == nil && folderA == folderB
}
