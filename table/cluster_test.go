package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

func (s *site) openUnmaintained() *Typed[item] {
	options := Options{CreateIfAbsent: true, Definition: s.definition, Storage: s.store, clock: s.clock, NoMaintain: true}
	return must(OpenTyped[item](s.t.Context(), "items", options))
}

// inEachVersion runs a test on merge-on-read tables with the given settings.
func inEachVersion(t *testing.T, settings map[string]string, test func(t *testing.T, s *site)) {
	for _, version := range []string{"9", "6"} {
		t.Run("version "+version, func(t *testing.T) {
			all := map[string]string{"hoodie.table.version": version}
			for key, value := range settings {
				all[key] = value
			}
			test(t, newSite(t, Definition{Settings: all}))
		})
	}
}

// scatter gives partitions x and y three file groups each, all but the last with logs.
func scatter(t *testing.T, table *Typed[item]) (want string) {
	t.Helper()
	for _, rows := range []string{"a@1/x b@9/x p@1/y", "a@5/x p@2/y c@1/x q@1/y", "c@3/x q@7/y d@4/x r@0/y"} {
		must(table.Upsert(t.Context(), items(rows)))
	}
	if groups := len(must(table.Slices(t.Context()))); groups != 6 {
		t.Fatalf("the table has %d file groups", groups)
	}
	return "a@5/x b@9/x c@3/x d@4/x p@2/y q@7/y r@0/y"
}

func groupsByPartition(t *testing.T, table *Typed[item]) string {
	var partitions []string
	for _, slice := range must(table.Slices(t.Context())) {
		partitions = append(partitions, strings.TrimPrefix(slice.Partition, "region="))
	}
	return strings.Join(partitions, "")
}

func wantSound(t *testing.T, table *Typed[item]) {
	t.Helper()
	if found, err := table.Verify(t.Context()); err != nil || len(found.Warnings) > 0 {
		t.Fatalf("verifying: %v, %+v", err, found)
	}
}

func TestClusteringMergesGroupsAndKeepsEachRowsCommit(t *testing.T) {
	inEachVersion(t, nil, func(t *testing.T, s *site) {
		ctx, table := t.Context(), s.openUnmaintained()
		want := scatter(t, table)
		stamps := Query{Columns: []string{"id", schema.CommitTime, schema.CommitSeqNo, schema.PartitionPath}}
		before := sortedTexts(table.Table.Scan(ctx, stamps))
		if preview := must(table.Cluster(ctx, ClusterOptions{DryRun: true})); preview != (Clustering{FileGroups: 6, NewFileGroups: 2}) {
			t.Errorf("the dry run gives %+v", preview)
		}
		must(table.Cluster(ctx, ClusterOptions{Partitions: []string{"y"}}))
		if got := groupsByPartition(t, table); got != "xxxy" {
			t.Errorf("the groups are in %s", got)
		}
		if done := must(table.Cluster(ctx, ClusterOptions{})); done.FileGroups != 3 || done.NewFileGroups != 1 {
			t.Errorf("clustered %+v", done)
		}
		if again := must(table.Cluster(ctx, ClusterOptions{})); again != (Clustering{}) {
			t.Errorf("clustered again: %+v", again)
		}
		wantContents(t, table, want)
		wantSame(t, "meta columns", sortedTexts(table.Table.Scan(ctx, stamps)), before)
		names := must(texts(table.Table.Scan(ctx, Query{Columns: []string{schema.FileName}})))
		if name := must(table.Slices(ctx))[0].Base.Name(); !strings.Contains(names[0], name) {
			t.Errorf("a row of %s has %s", name, names[0])
		}
		must(table.Upsert(ctx, items("a@6/y")))
		wantContents(t, table, strings.Replace(want, "a@5/x", "a@6/y", 1))
		wantSound(t, table)
	})
}

func TestClusteringSortsEachFileOnce(t *testing.T) {
	ctx, table := t.Context(), newSite(t, Definition{}).openUnmaintained()
	scatter(t, table)
	_, err := table.Cluster(ctx, ClusterOptions{SortBy: []string{"nope"}})
	wantKind(t, err, ErrInvalid, "nope")
	for _, step := range []struct {
		by, want string
		groups   int
	}{{"ts", "cdabrpq", 6}, {"ts", "cdabrpq", 0}, {"id", "abcdpqr", 2}} {
		done, order := must(table.Cluster(ctx, ClusterOptions{SortBy: []string{step.by}})), ""
		for row, err := range table.Scan(ctx, Query{}) {
			order += must(row, err).ID
		}
		if order != step.want || done.FileGroups != step.groups {
			t.Errorf("by %s: the order is %s after %+v", step.by, order, done)
		}
	}
}

func TestClusteringDropsEmptyGroups(t *testing.T) {
	ctx, table := t.Context(), newSite(t, Definition{}).openUnmaintained()
	scatter(t, table)
	must(table.Upsert(ctx, items("z@1/z")))
	must(table.DeleteWhere(ctx, "region <> 'x'"))
	must(table.Compact(ctx, CompactOptions{Only: &Scope{Partitions: []string{"region=z"}}}))
	if done := must(table.Cluster(ctx, ClusterOptions{})); done.FileGroups != 7 || groupsByPartition(t, table) != "x" {
		t.Errorf("%+v leaves groups in %s", done, groupsByPartition(t, table))
	}
	wantContents(t, table, "a@5/x b@9/x c@3/x d@4/x")
	wantSound(t, table)
}

func TestAClusteringGivesWayToAWrite(t *testing.T) {
	inEachVersion(t, nil, func(t *testing.T, s *site) {
		ctx, table := t.Context(), s.openUnmaintained()
		want := scatter(t, table)
		must(table.Cluster(ctx, ClusterOptions{PlanOnly: true}))
		must(table.Upsert(ctx, items("a@6/x")))
		if done := must(table.Cluster(ctx, ClusterOptions{PendingOnly: true})); done.FileGroups != 0 {
			t.Errorf("a plan outlived a write to its groups: %+v", done)
		}
		must(s.meanwhile(func() { must(table.Upsert(ctx, items("a@7/x"))) }).Cluster(ctx, ClusterOptions{}))
		if got := groupsByPartition(t, table); got != "xy" {
			t.Errorf("the groups are in %s", got)
		}
		wantContents(t, table, strings.Replace(want, "a@5", "a@7", 1))
		wantSound(t, table)
	})
}

func TestAWriteThatAClusteringOvertakesIsMadeAgain(t *testing.T) {
	inEachVersion(t, nil, func(t *testing.T, s *site) {
		ctx, table := t.Context(), s.openUnmaintained()
		want := scatter(t, table)
		must(s.meanwhile(func() { must(table.Cluster(ctx, ClusterOptions{})) }).Upsert(ctx, items("a@7/x")))
		wantContents(t, table, strings.Replace(want, "a@5", "a@7", 1))
		wantSound(t, table)
	})
}

func TestAnUnknownClusteringStrategyIsRefusedByName(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, table := t.Context(), s.openUnmaintained()
	want := scatter(t, table)
	plan := timeline.Instant{Time: must(table.Cluster(ctx, ClusterOptions{PlanOnly: true})).Instant, Action: timeline.Clustering}
	content := strings.Replace(string(must(storage.ReadFile(ctx, s.store, plan.Path()))), "SortAndSize", "OfOurOwnMak", 1)
	must(0, storage.WriteFile(ctx, s.store, plan.Path(), []byte(content), storage.CreateOptions{}))
	_, err := table.Cluster(ctx, ClusterOptions{})
	wantKind(t, err, ErrUnsupported, "SparkOfOurOwnMakExecutionStrategy", "rollback")
	wantContents(t, table, want)
}

func TestCompactionTakesTheHeaviestLogsWithinItsBudget(t *testing.T) {
	inEachVersion(t, nil, func(t *testing.T, s *site) {
		ctx, table := t.Context(), s.openUnmaintained()
		must(table.Upsert(ctx, items("a@0/x b@0/y c@0/z")))
		for i, rows := range []string{"a@1/x b@1/y c@1/z", "b@2/y c@2/z", "b@3/y"} {
			if must(table.Upsert(ctx, items(rows))).Updated != int64(3-i) {
				t.Fatal("the rows are not updates")
			}
		}
		for _, want := range []string{"[1 0 2]", "[1 0 0]", "[0 0 0]"} {
			must(table.Compact(ctx, CompactOptions{Only: &Scope{MaxBytes: 1}}))
			var logs []int
			for _, slice := range must(table.Slices(ctx)) {
				logs = append(logs, len(slice.Logs))
			}
			if fmt.Sprint(logs) != want {
				t.Fatalf("the groups have %v logs, want %s", logs, want)
			}
		}
		wantContents(t, table, "a@1/x b@3/y c@2/z")
	})
}

func TestLogsWrittenAfterAPlanStayOutOfIt(t *testing.T) {
	inEachVersion(t, nil, func(t *testing.T, s *site) {
		ctx, table := t.Context(), s.openUnmaintained()
		must(table.Upsert(ctx, items("a@0/x")))
		must(table.Upsert(ctx, items("a@1/x")))
		must(table.Compact(ctx, CompactOptions{PlanOnly: true}))
		must(table.Upsert(ctx, items("a@2/x")))
		must(table.Compact(ctx, CompactOptions{PendingOnly: true}))
		wantContents(t, table, "a@2/x")
		wantSame(t, "the base file", sortedTexts(table.Table.Scan(ctx, Query{Columns: []string{"ts"}, ReadOptimized: true})), []string{"ts=1"})
	})
}

func TestVersion6PlansNoCompactionBesideAWrite(t *testing.T) {
	s := newSite(t, Definition{Settings: map[string]string{"hoodie.table.version": "6"}})
	ctx, table := t.Context(), s.openUnmaintained()
	must(table.Upsert(ctx, items("a@0/x")))
	must(table.Upsert(ctx, items("a@1/x")))
	var err error
	must(s.meanwhile(func() { _, err = table.Compact(ctx, CompactOptions{}) }).Upsert(ctx, items("a@2/x")))
	wantKind(t, err, ErrConflict, "is pending")
	if slices.ContainsFunc(must(s.store.List(ctx, layout.Meta)), func(e storage.Entry) bool { return strings.Contains(e.Name, "compaction") }) {
		t.Error("a plan was published")
	}
}

func TestAPendingLogCompactionIsNamed(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, table := t.Context(), s.openUnmaintained()
	scatter(t, table)
	plan := timeline.Instant{Time: must(table.Compact(ctx, CompactOptions{PlanOnly: true})).Instant, Action: timeline.Compaction}
	content := must(storage.ReadFile(ctx, s.store, plan.Path()))
	must(0, s.store.Delete(ctx, plan.Path()))
	plan.Action = timeline.LogCompaction
	must(0, storage.WriteFile(ctx, s.store, plan.Path(), content, storage.CreateOptions{}))
	_, err := s.open().Compact(ctx, CompactOptions{})
	wantKind(t, err, ErrUnsupported, "log compaction "+plan.Time)
}
