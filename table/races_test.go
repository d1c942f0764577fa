package table

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/storage"
)

var version6 = Definition{Settings: map[string]string{"hoodie.table.version": "6"}}

func withLogs(t *testing.T, definition Definition) *site {
	s := newSite(t, definition)
	must(s.open().Upsert(t.Context(), items("a@1/n b@1/n")))
	must(s.open().Upsert(t.Context(), items("a@2/n")))
	return s
}

// once returns a writer for which hook stands in for the first commit of a file with the suffix.
func (s *site) once(suffix string, hook func(call func() error) error) *Typed[item] {
	fired := false
	s.t.Cleanup(func() {
		if !fired {
			s.t.Errorf("no file ending in %s was written", suffix)
		}
	})
	return s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		if op != "commit" || !strings.HasSuffix(path, suffix) || fired {
			return call()
		}
		fired = true
		return hook(call)
	}})
}

func TestALostReplyToTheCommitIsReadBack(t *testing.T) {
	s := newSite(t, Definition{})
	table := s.once(".deltacommit", func(call func() error) error { return errors.Join(call(), errReplyLost) })
	must(table.Upsert(t.Context(), items("a@1/n")))
	wantContents(t, table, "a@1/n")
}

func TestNoWriteComesBetweenAPlanAndItsViewOfTheTable(t *testing.T) {
	s := withLogs(t, Definition{})
	table := s.once(".compaction.requested", func(call func() error) error {
		_, err := s.open().Upsert(t.Context(), items("b@2/n"))
		wantKind(t, err, ErrConflict, "lock")
		return call()
	})
	must(table.Compact(t.Context(), CompactOptions{PlanOnly: true}))
}

func TestACompactionCommitsOnlyItsOwnFiles(t *testing.T) {
	s, ctx := withLogs(t, Definition{}), t.Context()
	table := s.meanwhile(func() {
		slice := must(s.open().Slices(ctx))[0]
		rival := filegroup.File{Partition: slice.Partition, FileID: slice.FileID, Instant: slice.Planned.Time, Token: "1-2-3", Format: "parquet"}
		s.put(rival.Path(), "half a file")
	})
	_, err := table.Compact(ctx, CompactOptions{})
	wantKind(t, err, ErrConflict, "1-2-3")
	must(s.open().Compact(ctx, CompactOptions{}))
	wantContents(t, table, "a@2/n b@1/n")
	s.wantTidy()
}

func TestAVersion6WriteThatAPlanOvertookIsMadeAgain(t *testing.T) {
	s, ctx := withLogs(t, version6), t.Context()
	table := s.meanwhile(func() { // as Spark does if it is told to plan regardless
		pending := must(s.open().Timeline(ctx)).Pending()[0]
		files := []string{pending.Path(), strings.Replace(pending.Path(), "inflight", "requested", 1)}
		must(0, errors.Join(s.store.Delete(ctx, files[0]), s.store.Delete(ctx, files[1])))
		must(0, s.clock.Sleep(ctx, time.Second))
		must(s.open().Compact(ctx, CompactOptions{}))
		s.put(files[0], "")
		s.put(files[1], "")
	})
	must(table.Upsert(ctx, items("b@2/n")))
	wantContents(t, table, "a@2/n b@2/n")
}

func TestVersion6LogsFollowAPendingCompaction(t *testing.T) {
	s, ctx := withLogs(t, version6), t.Context()
	table := s.open()
	plan := must(table.Compact(ctx, CompactOptions{PlanOnly: true})).Instant
	must(table.Upsert(ctx, items("b@2/n")))
	must(table.Upsert(ctx, items("b@3/n")))
	wantContents(t, table, "a@2/n b@3/n")
	must(table.Compact(ctx, CompactOptions{PendingOnly: true}))
	wantContents(t, table, "a@2/n b@3/n")
	logs := must(table.Slices(ctx))[0].Logs
	if len(logs) != 2 || logs[1].Instant != plan || logs[1].LogVersion != 2 {
		t.Errorf("got the logs %v, want two that are named for %s", logs, plan)
	}
}

// Version 6 records no order of completion, and checkpoints are read from the last commit requested.
func TestAVersion6CheckpointIsNotHiddenByALaterCommit(t *testing.T) {
	s, ctx := newSite(t, version6), t.Context()
	table := s.meanwhile(func() { must(s.open().Upsert(ctx, items("b@1/s"))) })
	tx := must(table.Begin(ctx))
	must(0, tx.Upsert(ctx, items("a@1/n")))
	tx.Checkpoint("feed", "", "10")
	must(tx.Commit(ctx))
	if at := must(table.Checkpoint(ctx, "feed")); at != "10" {
		t.Errorf("the checkpoint is at %q, want 10", at)
	}
}

func TestAFileOfAnArchivedCommitIsMissed(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	table := s.open()
	first := must(table.Upsert(ctx, items("a@1/n")))
	must(table.Upsert(ctx, items("b@1/s")))
	for _, entry := range must(s.store.List(ctx, ".hoodie/timeline")) {
		if strings.HasPrefix(entry.Name, first.Instant) {
			must(0, s.store.Delete(ctx, ".hoodie/timeline/"+entry.Name))
		}
	}
	wantContents(t, table, "a@1/n b@1/s")
	groups := must(table.Slices(ctx))
	lost := groups[slices.IndexFunc(groups, func(g filegroup.Slice) bool { return g.Base.Instant == first.Instant })]
	must(0, s.store.Delete(ctx, lost.Base.Path()))
	_, err := texts(table.Table.Scan(ctx, Query{}))
	wantKind(t, err, ErrCorrupt, "lacks 1 of the 2 files")
}

func TestACommitThatLostItsCompletedFileIsNotRolledBack(t *testing.T) {
	for _, definition := range []Definition{{}, {Type: CopyOnWrite}, version6} {
		s, ctx := withLogs(t, definition), t.Context()
		table := s.open()
		must(table.Upsert(ctx, items("c@1/s")))
		second := must(table.Timeline(ctx)).Commits()[1]
		whole := string(must(storage.ReadFile(ctx, s.store, second.Path())))
		must(0, s.store.Delete(ctx, second.Path()))
		_, err := texts(table.Table.Scan(ctx, Query{}))
		wantKind(t, err, ErrCorrupt, second.Time)
		_, err = table.Upsert(ctx, items("d@1/s"))
		wantKind(t, err, ErrCorrupt, second.Time)
		_, err = table.Verify(ctx)
		wantKind(t, err, ErrCorrupt)
		s.put(second.Path(), whole)
		wantContents(t, table, "a@2/n b@1/n c@1/s")
	}
}

func TestAnEmptiedCommitIsDamage(t *testing.T) {
	s, ctx := withLogs(t, Definition{}), t.Context()
	must(s.open().Overwrite(ctx, items("z@1/n"), OverwriteOptions{}))
	last := must(s.open().Timeline(ctx)).Commits()[2]
	s.put(last.Path(), "")
	_, err := Open(ctx, "items", Options{Storage: s.store})
	wantKind(t, err, ErrCorrupt, last.Path(), "empty")
}

func TestMaintainFinishesAClusteringWhereItWouldPlanNone(t *testing.T) {
	s, ctx := withLogs(t, Definition{Settings: map[string]string{"parka.cluster": "false"}}), t.Context()
	if planned := must(s.open().Cluster(ctx, ClusterOptions{SortBy: []string{"ts"}, PlanOnly: true})); planned.Instant == "" {
		t.Fatal("nothing was planned")
	}
	must(s.open().Maintain(ctx, MaintainOptions{}))
	s.wantTidy()
}
