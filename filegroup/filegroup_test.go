package filegroup_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// current slices a table of empty files.
func current(instants, files string) []filegroup.Slice {
	ctx, store := context.Background(), storage.NewMemory()
	paths := strings.Fields(files)
	for name := range strings.FieldsSeq(instants) {
		paths = append(paths, ".hoodie/timeline/"+name)
	}
	for _, path := range paths {
		var content []byte
		if strings.HasSuffix(path, "commit") {
			content = []byte("{}")
		}
		if err := storage.WriteFile(ctx, store, path, content, storage.CreateOptions{}); err != nil {
			log.Fatal(err)
		}
	}
	line, err := timeline.Load(ctx, store)
	if err != nil {
		log.Fatal(err)
	}
	slices, err := filegroup.Current(ctx, store, line)
	if err != nil {
		log.Fatal(err)
	}
	return slices
}

func TestSlicing(t *testing.T) {
	for _, c := range []struct{ name, instants, files, want string }{
		{
			"a log goes by its completion time", "10_11.deltacommit 20_21.deltacommit 25_35.deltacommit 30_40.commit",
			"g_0-0-0_10.parquet .g_20.log.1_0-0-0 .g_25.log.1_0-0-0 g_0-0-0_30.parquet", "30+25",
		},
		{
			"logs merge by requested time", "10_11.deltacommit 20_39.deltacommit 30_31.deltacommit",
			"g_0-0-0_10.parquet .g_30.log.1_0-0-0 .g_20.log.1_0-0-0", "10+20+30",
		},
		{
			"pending and unlisted writes are invisible", "10_11.deltacommit 20.deltacommit.inflight 30.compaction.requested",
			"g_0-0-0_10.parquet .g_20.log.1_0-0-0 g_0-0-0_30.parquet h_0-0-0_40.parquet", "10",
		},
		{
			"what is older than the timeline is committed, and a log of unknown completion is newest", "50_51.deltacommit",
			"g_0-0-0_10.parquet .g_20.log.1_0-0-0 g_0-0-0_30.parquet", "30+20",
		},
		{
			"a savepoint does not hold the timeline's start", "10_11.deltacommit 10_12.savepoint 50_51.deltacommit",
			"g_0-0-0_10.parquet g_0-0-0_30.parquet", "30",
		},
		{
			"change files, other folders and other tables are passed over", "10_11.deltacommit",
			".g_10.log.1_0-0-0 .g_10.log.1_0-0-0.cdc ..g_10.log.1_0-0-0.crc export/h_0-0-0_10.parquet t/.hoodie/x t/.hoodie_partition_metadata t/i_0-0-0_10.parquet", "+10",
		},
	} {
		var got string
		for _, slice := range current(c.instants, c.files) {
			if slice.Base != nil {
				got += slice.Base.Instant
			}
			for _, log := range slice.Logs {
				got += "+" + log.Instant
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNamesComeBackAsTheyWere(t *testing.T) {
	for _, name := range []string{"a-0_1-22-333_20260101000000000.lance", ".a-0_2026.log.12_1-2-3", ".a-0_2026.log.1", ".a-0_2026.log.1_1-2-3.cdc"} {
		if file, ok := filegroup.ParseFile("p=1", name); !ok || file.Path() != "p=1/"+name {
			t.Errorf("%s: got %+v", name, file)
		}
	}
}

func ExampleCurrent() {
	// This helper stores the named files and calls timeline.Load and filegroup.Current.
	for _, slice := range current("10_11.deltacommit 20_21.deltacommit", "g_0-0-0_10.parquet .g_20.log.1_0-0-0") {
		fmt.Println(slice.Base.Name(), slice.Logs[0].Name())
	}
	// Output: g_0-0-0_10.parquet .g_20.log.1_0-0-0
}
