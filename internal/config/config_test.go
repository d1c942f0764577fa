package config

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

func TestPropertiesSyntax(t *testing.T) {
	want := map[string]string{"a b": " x=y:#!\\", "doc": "é\n😀", "empty": ""}
	for _, content := range []string{
		string(formatProperties(want)),
		"# comment\\\r\n a\\ b : \\ x=y:\\\n   #!\\\\\n\n! other\ndoc \xe9\\n\\uD83D\\ude00\rempty",
	} {
		if got, err := parseProperties([]byte(content)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
	if _, err := parseProperties([]byte(`a=\u12`)); err == nil {
		t.Error("a broken escape was accepted")
	}
}

func newTable(t *testing.T, settings Settings) *Table {
	columns := &schema.Schema{}
	for _, name := range []string{"a", "b", "c"} {
		columns.Fields = append(columns.Fields, nullable(name, schema.Type{Kind: schema.Long}))
	}
	table, _, err := New("2026 trips", settings, columns)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestNewTablesAreWhatSparkWouldMake(t *testing.T) {
	named := newTable(t, Settings{KeyRecordKey: "a", KeyName: "v9_trips_lance_mor", KeyDatabase: "default"})
	if got := named.Properties["hoodie.table.checksum"]; got != "1499560015" {
		t.Errorf("the checksum is %s", got)
	}
	for generator, settings := range map[string]Settings{
		"NON_PARTITION": {KeyRecordKey: "a,b"},
		"SIMPLE":        {KeyRecordKey: "a", KeyPartition: "b"},
		"COMPLEX":       {KeyRecordKey: "a", KeyPartition: "b,c"},
	} {
		if table := newTable(t, settings); table.Properties[keyKeyGenerator] != generator || table.Name != "_2026_trips" {
			t.Errorf("%v: got %v", settings, table.Properties)
		}
	}
}

func TestEveryFeatureIsRefusedByName(t *testing.T) {
	for property, name := range map[string]string{
		KeyVersion: "table version", KeyType: "table type", KeyBaseFormat: "base file format", KeyMergeMode: "custom merge class",
		"hoodie.table.format": "table format", keyLayout: "timeline layout", "hoodie.timeline.path": "moved timeline",
		"hoodie.bootstrap.base.path": "bootstrap table", keyParkaVersion: "later release", KeyAdopted: "later release",
	} {
		store, table := storage.NewMemory(), newTable(t, Settings{KeyRecordKey: "a"})
		table.Properties[property] = "other"
		// The backup stands in while Hudi rewrites the file.
		if err := storage.WriteFile(t.Context(), store, layout.Properties+".backup", formatProperties(table.Properties), storage.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(t.Context(), store)
		if err == nil {
			err = loaded.CheckWritable()
		}
		if !errors.Is(err, errs.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", property, err)
		}
	}
}
