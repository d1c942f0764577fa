package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// KeyFor lists the engines for which a table is kept readable.
const KeyFor = "parka.for"

// keyStatistics says which columns of a Parquet base file get a minimum and a maximum.
const keyStatistics = "parka.statistics"

var enginesTopic = topic{
	options: map[string]option{
		KeyFor:        {parse: parseEngines, changeable: true},
		keyStatistics: {parse: oneOf(choice{"all"}, choice{"meta"}), implied: "all", changeable: true},
	},
}

// A need is a value that an engine asks of a setting.
type need struct {
	key, value, name string
	// matters tells from its columns whether a table without the value is unreadable.
	// It is nil where the value only keeps trouble from arising.
	matters func(*schema.Schema) bool
}

func always(*schema.Schema) bool { return true }

func hasVariant(columns *schema.Schema) bool { return firstOfKinds(columns, schema.Variant) != nil }

var (
	version6      = need{KeyVersion, "6", "table version 6", always}
	parquetFiles  = need{KeyBaseFormat, "PARQUET", "Parquet base files", always}
	copyOnWrite   = need{KeyType, CopyOnWrite, "copy-on-write", always}
	markedVariant = need{KeyAnnotateVariant, "true", "annotated VARIANT", hasVariant}
	bareVariant   = need{KeyAnnotateVariant, "false", "VARIANT without Parquet's annotation", hasVariant}
	metaBounds    = need{keyStatistics, "meta", "statistics on the meta columns only", nil}
	noClustering  = need{keyCluster, "false", "no clustering", nil}
)

// Engine is a query engine, by what it needs of a table.
type Engine struct {
	Name  string
	needs []need
	// plainTypes means that it knows neither VECTOR nor VARIANT.
	plainTypes bool
}

// The engines whose limits go beyond a table's settings.
const (
	ClickHouse = "clickhouse"
	Daft       = "daft"
	DuckDB     = "duckdb"
)

// Engines returns those that Parka knows.
func Engines() []Engine {
	old, baseFilesOnly := []need{version6, parquetFiles}, []need{copyOnWrite, parquetFiles}
	return []Engine{
		{"athena", old, true},
		{"bigquery", baseFilesOnly, false},
		{ClickHouse, baseFilesOnly, false},
		{Daft, []need{version6, copyOnWrite, parquetFiles, metaBounds, noClustering}, true},
		{"doris", old, true},
		{DuckDB, []need{parquetFiles, markedVariant}, false},
		{"presto", old, true},
		{"redshift", baseFilesOnly, false},
		{"spark", []need{bareVariant}, false},
		{"trino", baseFilesOnly, false},
	}
}

// EngineNames lists the Engines for people.
func EngineNames() string {
	var names []string
	for _, engine := range Engines() {
		names = append(names, engine.Name)
	}
	return strings.Join(names, ", ")
}

// enginesIn passes over the names that only a later release knows.
func enginesIn(list string) []Engine {
	names := splitList(list)
	return slices.DeleteFunc(Engines(), func(e Engine) bool { return !slices.Contains(names, e.Name) })
}

func parseEngines(value string) (string, error) {
	names := slices.Compact(slices.Sorted(slices.Values(splitList(strings.ToLower(value)))))
	if len(names) == 0 || len(enginesIn(strings.Join(names, ","))) != len(names) {
		return "", errs.New(errs.ErrInvalid, "%q is not an engine that Parka knows; name one or more of: %s", value, EngineNames())
	}
	return strings.Join(names, ","), nil
}

// ForEngines returns the settings with all that the engines in them need, and says
// for people what that is. A setting that contradicts a need is an error.
func (s Settings) ForEngines() (all Settings, picked string, err error) {
	all = maps.Clone(s)
	var names []string
	pickedFor := map[string]string{}
	for _, engine := range enginesIn(s[KeyFor]) {
		for _, n := range engine.needs {
			switch given := all[n.key]; {
			case given == "" || given == n.value:
			case pickedFor[n.key] != "":
				return nil, "", errs.New(errs.ErrInvalid, "%s needs %s, which %s cannot have; name one of them", engine.Name, n.name, pickedFor[n.key])
			default:
				return nil, "", errs.New(errs.ErrInvalid, "%s needs %s, but %s is given as %s; leave one of them out", engine.Name, n.name, n.key, given)
			}
			if pickedFor[n.key] == "" {
				all[n.key], pickedFor[n.key], names = n.value, engine.Name, append(names, n.name)
			}
		}
		if declared := s[KeyVectorColumns] + s[KeyVariantColumns]; engine.plainTypes && declared != "" {
			return nil, "", errs.New(errs.ErrInvalid, "%s reads no VECTOR or VARIANT column; declare none, or leave the engine out", engine.Name)
		}
	}
	if s.PlainTypes() {
		names = append(names, "no VECTOR or VARIANT")
	}
	if s[KeyFor] == "spark" {
		names = []string{"the defaults"}
	}
	return all, strings.Join(names, ", "), nil
}

// PlainTypes reports whether one of the engines in the settings, which may be a
// table's properties, knows neither VECTOR nor VARIANT.
func (s Settings) PlainTypes() bool {
	return slices.ContainsFunc(enginesIn(s[KeyFor]), func(e Engine) bool { return e.plainTypes })
}

// KeepReadable adds to the changes of an existing table's settings what their engines
// need, and fails if the table would then not suit the engines that it names.
func (s Settings) KeepReadable(t *Table, columns *schema.Schema) error {
	all, _, err := s.ForEngines()
	if err != nil {
		return err
	}
	options := allOptions()
	maps.DeleteFunc(all, func(key, _ string) bool { return !options[key].changeable })
	maps.Copy(s, all)
	changed := t.With(s)
	if err := changed.checkNeeds(); err != nil {
		return err
	}
	return changed.CheckEngines(columns)
}

// UnkeptEngines is a warning for settings that name engines which an existing table does not store, or else "".
func (s Settings) UnkeptEngines(t *Table) string {
	stored := splitList(t.Properties[KeyFor])
	unkept := slices.DeleteFunc(splitList(s[KeyFor]), func(name string) bool { return slices.Contains(stored, name) })
	if len(unkept) == 0 {
		return ""
	}
	return fmt.Sprintf("table %s suits %s as it stands, but only a new table stores --for; to keep it so, run: %s %s",
		t.Name, strings.Join(unkept, ", "), t.Command("config"), ShellWord(KeyFor+"="+strings.Join(append(stored, unkept...), ",")))
}

func (n need) metBy(t *Table) bool {
	return strings.EqualFold(allOptions()[n.key].valueIn(t, n.key), n.value)
}

func (t *Table) checkNeeds() error {
	for _, engine := range enginesIn(t.Properties[KeyFor]) {
		for _, n := range engine.needs {
			if n.metBy(t) {
				continue
			}
			remedy := "write to a new table"
			if allOptions()[n.key].changeable {
				remedy = "set " + n.key + "=" + n.value
			}
			return errs.New(errs.ErrInvalid, "%s needs %s, which table %s would not have; %s, or leave the engine out", engine.Name, n.name, t.Name, remedy)
		}
	}
	return nil
}

// CheckEngines refuses columns that would lock out an engine for which the table is kept readable.
func (t *Table) CheckEngines(columns *schema.Schema) error {
	for _, engine := range enginesIn(t.Properties[KeyFor]) {
		if obstacles := engine.Obstacles(t, columns); len(obstacles) > 0 {
			return errs.New(errs.ErrInvalid, "table %s is for %s, which %s; change that, or take the engine out of --for or %s",
				t.Name, engine.Name, obstacles[0], KeyFor)
		}
	}
	return nil
}

// CheckReplace refuses an action that replaces file groups, in a table that is kept readable for Daft.
func (t *Table) CheckReplace(action string) error {
	if !slices.Contains(splitList(t.Properties[KeyFor]), Daft) {
		return nil
	}
	return errs.New(errs.ErrUnsupported, "cannot %s table %s: it is for daft, which would go on reading the replaced files; "+
		"delete and upsert rows instead, or run: %s %s=", action, t.Name, t.Command("config"), KeyFor)
}

// MetaBoundsOnly reports whether base files get statistics on the meta columns alone.
func (t *Table) MetaBoundsOnly() bool { return t.Properties[keyStatistics] == metaBounds.value }
