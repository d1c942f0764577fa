package catalog_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/table"
)

func TestAFolderThatCannotBeSpelledKeepsThePartitionThatOthersGaveIt(t *testing.T) {
	type dated struct {
		ID   int    `parka:"id,key"`
		City string `parka:"city,partition"`
		Day  string `parka:"day,partition"`
	}
	l := newLake(t, table.CopyOnWrite, "9")
	l.options.Definition.Settings["hoodie.datasource.write.hive_style_partitioning"] = "false"
	l.options.Definition.Settings["hoodie.datasource.write.partitionpath.urlencode"] = "false"
	upsert(l, dated{1, "Oslo", "2026/01/31"}, dated{2, "Rome", "never"})
	for day, folder := range map[string]string{"2026-01-31": "Oslo/2026/01/31", "2025-01-31": "Oslo/2025/01/31", "twice": "Rome/never"} {
		l.partitions["trips"]["Oslo|"+day] = catalog.Partition{
			Values: []string{"Oslo", day}, Storage: catalog.Storage{Location: l.entries["trips"].Location + folder},
		}
	}
	if err := l.syncTo(l.memory, catalog.Options{}); !errors.Is(err, table.ErrUnsupported) {
		t.Errorf("got %v, want a refusal of the folder", err)
	}
	if got, want := slices.Sorted(maps.Keys(l.partitions["trips"])), []string{"Oslo|2026-01-31", "Rome|never"}; !slices.Equal(got, want) {
		t.Errorf("partitions %v, want %v", got, want)
	}
}
