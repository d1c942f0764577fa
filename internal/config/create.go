package config

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// New returns the properties and schema of a table that does not exist yet.
// It is named after its folder unless the settings name it.
func New(folder string, settings Settings, columns *schema.Schema) (*Table, *schema.Schema, error) {
	settings, _, err := settings.ForEngines()
	if err != nil {
		return nil, nil, err
	}
	if columns, err = settings.Declare(columns.WithoutMeta()); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(columns.Validate(), settings.checkNewKeys()); err != nil {
		return nil, nil, err
	}
	p := newProperties(folder, settings, columns)
	if columns.Name == "" {
		name := AvroName(p[KeyName])
		columns.Name = "hoodie." + name + "." + name + "_record"
	}
	p[keyCreateSchema] = columns.Avro()
	t := interpret(p)
	if err := checkNew(t, columns); err != nil {
		return nil, nil, err
	}
	return t, columns, nil
}

// columnLists are the properties that name columns, which users may do in any case.
var columnLists = []string{KeyRecordKey, KeyOrdering, KeyPartition}

func asSpelledIn(columns *schema.Schema, list string) string {
	names := splitList(list)
	for i, name := range names {
		if at := slices.IndexFunc(columns.Fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, name) }); at >= 0 {
			names[i] = columns.Fields[at].Name
		}
	}
	return strings.Join(names, ",")
}

func newProperties(folder string, settings Settings, columns *schema.Schema) map[string]string {
	p := map[string]string{
		KeyName:       AvroName(folder),
		KeyType:       MergeOnRead,
		KeyVersion:    tableVersion,
		KeyBaseFormat: "PARQUET",
		KeyIndex:      globalIndex,
		// Together these keep any partition value in one folder inside the table.
		KeyHiveStyle: "true",
		KeyURLEncode: "true",

		keyTimeZone:     "UTC",
		keyParkaVersion: parkaVersion,

		"hoodie.populate.meta.fields":                    "true",
		"hoodie.datasource.write.drop.partition.columns": "false",
	}
	maps.Copy(p, settings)
	for _, key := range columnLists {
		if p[key] != "" {
			p[key] = asSpelledIn(columns, p[key])
		}
	}
	for _, t := range topics() {
		if t.complete != nil {
			t.complete(p)
		}
	}
	maps.DeleteFunc(p, func(key, value string) bool {
		return value == "" || key == KeyVectorColumns || key == KeyVariantColumns
	})
	p["hoodie.table.checksum"] = strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(p[KeyDatabase]+"."+p[KeyName]))), 10)
	return p
}

func completeVersion(p map[string]string) {
	if p[KeyVersion] == "6" {
		p[keyLayout], p["hoodie.archivelog.folder"] = "1", "archived"
		return
	}
	maps.Copy(p, map[string]string{
		keyLayout:                      "2",
		"hoodie.table.initial.version": p[KeyVersion],
		"hoodie.table.format":          "native",
		"hoodie.timeline.path":         "timeline",
		"hoodie.timeline.history.path": "history",
		"hoodie.archivelog.folder":     "history",
	})
}

// AvroName puts _ for each character that Avro forbids in a name, and before a leading digit.
func AvroName(text string) string {
	if schema.ValidName(text) {
		return text
	}
	name := strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, text)
	if !schema.ValidName(name) {
		name = "_" + name
	}
	return name
}

func checkNew(t *Table, columns *schema.Schema) error {
	switch {
	case len(t.Key) == 0:
		return errs.New(errs.ErrInvalid, "a new table needs a key; name the columns that identify a row, by --key, Definition.Key or a tag such as `parka:\"id,key\"`")
	case t.Properties[KeyMergeMode] == eventTime && len(t.Ordering) == 0:
		return errs.New(errs.ErrInvalid, "%s needs an ordering column; name one", eventTime)
	case t.Version == 8:
		return errs.New(errs.ErrUnsupported, "creating a table of version 8 is not supported; use 9, or 6 for older engines")
	case t.Version == 6 && len(t.Ordering) > 1:
		return errs.New(errs.ErrInvalid, "table version 6 takes one ordering column; name one, or use version 9")
	case t.Version == 6 && t.BaseFormat != "parquet":
		return errs.New(errs.ErrInvalid, "table version 6 has no %s base files; use parquet, or version 9", t.BaseFormat)
	}
	for _, f := range columns.Fields {
		if strings.HasPrefix(f.Name, "_hoodie_") && (f.Name != DeletedColumn || f.Type.Kind != schema.Boolean) {
			return errs.New(errs.ErrInvalid, "column %q: Hudi reserves such names, but for a boolean %s; rename it", f.Name, DeletedColumn)
		}
	}
	binary := []schema.Kind{schema.Bytes, schema.Fixed}
	return cmp.Or(
		t.CheckMetadataAsked(),
		t.CheckUpkeep(columns),
		t.CheckEngines(columns),
		checkRole("key", t.Key, columns, schema.Fixed),
		checkRole("ordering", splitList(t.Properties[KeyOrdering]), columns, append(binary, schema.Enum)...),
		checkRole("partition", t.Partition, columns, binary...))
}

// DeletedColumn is the boolean column by which a row asks for its own deletion.
const DeletedColumn = "_hoodie_is_deleted"

func checkRole(role string, names []string, columns *schema.Schema, unfit ...schema.Kind) error {
	for i, name := range names {
		f, ok := columns.Field(name)
		switch {
		case !ok:
			return missingColumn(role, name, columns)
		case slices.Contains(names[:i], name):
			return errs.New(errs.ErrInvalid, "%s column %q is named twice; keep one", role, name)
		case !f.Type.Scalar() || slices.Contains(unfit, f.Type.Kind):
			return errs.New(errs.ErrInvalid, "%s column %q has type %s; use a number, text, date or timestamp column", role, name, f.Type)
		}
	}
	return nil
}

// missingColumn is bad input, since a new table's columns are those of its first rows.
func missingColumn(role, name string, columns *schema.Schema) error {
	remedy := "add it, or name one of: " + suggest.List(columns.Names())
	if suggest.Nearest(name, columns.Names()) != "" {
		remedy = suggest.Name(name, "columns", columns.Names())
	}
	return &errs.InputError{Column: name, Cause: "the " + role + " column is missing", Remedy: remedy}
}
