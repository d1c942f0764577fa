package table

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// storedRecords returns what a partition of the metadata table holds, by key.
func storedRecords(t *testing.T, table *Table, partition string) map[string]record.Record {
	current := must(table.env.Snapshot(t.Context()))
	store := &kv.Table{Store: current.Store, Version: current.Config.Version, Data: current.Timeline}
	must(0, store.Load(t.Context()))
	records := map[string]record.Record{}
	must(0, store.Scan(t.Context(), partition, kv.Everything, func(r record.Record) error {
		records[r.Key] = r
		return nil
	}))
	return records
}

func adoptSparks(t *testing.T, name string, index Index) *Table {
	table := must(Open(t.Context(), name, Options{Storage: unpack(t, name).store}))
	must(table.Adopt(t.Context(), AdoptOptions{Sharing: SoleWriter, Index: index, TimelineZone: "UTC"}))
	return table
}

// essence leaves out of a record what two right writers may differ in.
func essence(r record.Record) string {
	switch {
	case r.Stats != nil:
		s := *r.Stats
		s.Size, s.RawSize, s.Tight = 0, 0, false
		s.Min.Real, s.Max.Real = s.Min.Real+0, s.Max.Real+0 // either zero
		if s.Nulls == s.Values {                            // Spark gives some such columns bounds of 0
			s.Min, s.Max, s.Type = record.Value{}, record.Value{}, record.ValueType{}
		}
		return fmt.Sprintf("%d %+v", r.Kind, s)
	case r.Location != nil:
		return fmt.Sprint(r.Kind, r.Location.Partition, r.Location.FileID)
	default:
		return fmt.Sprint(r.Kind, r.Entries)
	}
}

func TestOurRecordsAreSparksForTheSameFiles(t *testing.T) {
	settings := map[string]string{kv.Files: config.KeyMetadataEnable, kv.ColumnStats: config.KeyColumnStatsEnable, kv.RecordIndex: config.KeyRecordIndexEnable}
	for name, index := range map[string]Index{
		"v9_mor_record_index": GlobalIndex, "v9_mor_types": PartitionIndex, "v8_mor_compaction": PartitionIndex, "v6_mor_metadata": PartitionIndex,
		"v9_mor_replace": PartitionIndex, "v9_mor_long_history": PartitionIndex, "v9_cow_hive_encoded": PartitionIndex,
	} {
		t.Run(name, func(t *testing.T) {
			table := adoptSparks(t, name, index)
			wantSoundMetadata(t, table)
			sparks, again := map[string]map[string]record.Record{}, map[string]string{}
			for _, partition := range must(table.env.Snapshot(t.Context())).Config.MetadataLive {
				sparks[partition], again[settings[partition]] = storedRecords(t, table, partition), "true"
			}
			delete(again, "")
			must(0, metadata.Compact(t.Context(), table.env, true))
			for partition, want := range sparks {
				if got := storedRecords(t, table, partition); !reflect.DeepEqual(got, want) {
					t.Errorf("compaction changed %s", partition)
				}
			}
			must(0, table.Configure(t.Context(), map[string]string{config.KeyMetadataEnable: "false"}))
			must(0, table.Configure(t.Context(), again))
			for partition, want := range sparks {
				wantRecords(t, partition, storedRecords(t, table, partition), want)
			}
		})
	}
}

func wantRecords(t *testing.T, partition string, got, want map[string]record.Record) {
	t.Helper()
	if len(want) == 0 || slices.Contains([]string{kv.Files, kv.RecordIndex}, partition) && len(got) != len(want) {
		t.Errorf("%s has %d records, and Spark's %d", partition, len(got), len(want))
	}
	for key, r := range want {
		// Spark orders some bounds of bytes as signed.
		if essence(got[key]) != essence(r) && (r.Stats == nil || r.Stats.Column != "raw") {
			t.Errorf("%s, key %s:\n got %s\nwant %s", partition, key, essence(got[key]), essence(r))
		}
	}
}
