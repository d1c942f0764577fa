package table

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/timeline"
)

// takeOver adopts one of Spark's tables, with a clock that is later than its commits.
func takeOver(t *testing.T, name string) *Table {
	index := PartitionIndex
	if strings.Contains(name, "record_index") {
		index = GlobalIndex
	}
	options := Options{Storage: unpack(t, name).store, NoMaintain: true, clock: &fakeClock{now: time.Now().AddDate(10, 0, 0)}}
	table := must(Open(t.Context(), name, options))
	must(table.Adopt(t.Context(), AdoptOptions{Sharing: SoleWriter, Index: index, TimelineZone: "UTC"}))
	return table
}

func wantVerified(t *testing.T, table *Table) {
	t.Helper()
	if _, err := table.Verify(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestSparksHistoryIsRead(t *testing.T) {
	for _, name := range []string{"v6_cow_archived", "v9_mor_long_history"} {
		line := must(timeline.Load(t.Context(), unpack(t, name).store))
		commits := slices.DeleteFunc(must(line.History(t.Context())), func(i timeline.Instant) bool { return !i.Action.WritesData() })
		if len(commits) < 5 {
			t.Fatalf("%s: history holds %v", name, commits)
		}
		for _, commit := range commits {
			recorded := must(line.CommitMetadata(t.Context(), commit))
			if _, found, _ := line.Archived(t.Context(), commit.Time); !found || recorded.Extra["schema"] == "" || len(recorded.WriteStats) == 0 {
				t.Errorf("%s: commit %s recorded %+v", name, commit.Time, recorded)
			}
		}
	}
}

func TestSparksTablesAreRestoredAndCleaned(t *testing.T) {
	for _, name := range []string{"v6_mor_rollback", "v6_mor_metadata", "v8_mor_compaction", "v9_mor_replace", "v9_mor_record_index", "v9_mor_pending"} {
		t.Run(name, func(t *testing.T) {
			ctx, table := t.Context(), takeOver(t, name)
			present := sortedTexts(table.Scan(ctx, Query{}))
			saved := must(table.Timeline(ctx)).Commits()[1].Time
			past := sortedTexts(table.Scan(ctx, Query{AsOf: saved}))
			must(table.Savepoint(ctx, saved))
			must(table.Compact(ctx, CompactOptions{}))
			must(table.Clean(ctx, CleanOptions{KeepCommits: 1}))
			wantSame(t, "rows after the clean", sortedTexts(table.Scan(ctx, Query{})), present)
			must(table.Restore(ctx, saved, UndoOptions{}))
			wantSame(t, "rows after the restore", sortedTexts(table.Scan(ctx, Query{})), past)
			wantVerified(t, table)
		})
	}
}

func TestSparksTablesArePurged(t *testing.T) {
	for _, name := range []string{"v9_cow_cdc", "v9_mor_cdc", "v9_mor_record_index", "v9_mor_parquet_logs", "v9_mor_partial_updates", "v6_mor_rollback"} {
		t.Run(name, func(t *testing.T) {
			ctx, table := t.Context(), takeOver(t, name)
			var rev string // it names the write and the key
			for batch := range table.Scan(ctx, Query{Columns: []string{"rev"}, Where: "rev like 'w%-1_'", Limit: 1}) {
				rev = batch.Column(0).ValueStr(0)
			}
			holders := func() []filegroup.File {
				return slices.DeleteFunc(must(filegroup.List(ctx, table.env.Store)), func(f filegroup.File) bool {
					return !f.CapturesChanges() && !strings.Contains(storedText(t, table.env.Store, f.Path()), rev)
				})
			}
			others := sortedTexts(table.Scan(ctx, Query{Where: "rev != ? or rev is null", Args: []any{rev}}))
			if done := must(table.Purge(ctx, PurgeOptions{Where: "rev = ?", Args: []any{rev}})); done.Deleted != 1 {
				t.Fatalf("purging %s: %+v", rev, done)
			}
			wantSame(t, "rows", sortedTexts(table.Scan(ctx, Query{})), others)
			wantSame(t, "files that hold "+rev, holders(), nil)
			wantVerified(t, table)
		})
	}
}
