package table

import (
	"testing"
	"time"

	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// advance upserts rows and moves the checkpoint "feed".
func (k *kept) advance(rows, from, to string) string {
	k.wait(time.Second)
	tx := must(k.Begin(k.t.Context()))
	must(0, tx.Upsert(k.t.Context(), items(rows)))
	tx.Checkpoint("feed", from, to)
	return must(tx.Commit(k.t.Context())).Instant
}

func (k *kept) wantCheckpoint(want string) {
	k.t.Helper()
	if got := must(must(k.env.Snapshot(k.t.Context())).Checkpoints(k.t.Context()))["feed"]; got != want {
		k.t.Fatalf("the checkpoint is at %q, want %q", got, want)
	}
}

func TestRestoreGoesBackPastEveryKindOfInstant(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		ctx := t.Context()
		k.put("a@1/x b@1/y")
		saved := k.advance("a@2/x", "", "2")
		files := k.paths()
		must(k.Savepoint(ctx, ""))
		unsaved := k.advance("a@3/x c@3/w", "2", "3")
		k.rewrite("a@4/x")
		k.drop("region=y")
		k.clean(CleanOptions{KeepCommits: 1})
		k.put("a@5/x")
		must(k.Compact(ctx, CompactOptions{PlanOnly: true}))
		last := k.put("a@6/x")

		_, err := k.Restore(ctx, unsaved, UndoOptions{})
		wantKind(t, err, ErrExpired, "cleaned")
		_, err = k.Savepoint(ctx, unsaved)
		wantKind(t, err, ErrExpired)
		must(k.Savepoint(ctx, last))
		_, err = k.Restore(ctx, saved, UndoOptions{})
		wantKind(t, err, ErrInvalid, last+" --delete")
		must(k.DeleteSavepoint(ctx, ""))

		planned, before := must(k.Restore(ctx, saved, UndoOptions{DryRun: true})), len(k.paths())
		wantContents(t, k.Typed, "a@6/x c@3/w")
		justAfter := must(timeline.ParseTime(saved, time.UTC)).Add(500 * time.Millisecond).In(time.FixedZone("", 3600))
		done := must(k.Restore(ctx, justAfter.Format(time.RFC3339Nano), UndoOptions{}))
		wantSame(t, "undone", done.Undone, planned.Undone)
		if done.Target != saved || done.Files != before-len(k.paths()) {
			t.Errorf("got %+v, with %d files gone", done, before-len(k.paths()))
		}
		wantContents(t, k.Typed, "a@2/x b@1/y")
		if left := k.paths(); len(left) > len(files) {
			t.Errorf("%v are left of %v", left, files)
		}
		k.wantCheckpoint("2")
		k.wantNothingPending()
		k.advance("a@3/x", "2", "3")
		k.clean(CleanOptions{KeepCommits: 1})
		wantContents(t, k.Typed, "a@3/x b@1/y")
	})
}

func TestRestoreKeepsAnEarlierPlan(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		for _, executed := range []bool{false, true} {
			k := newKept(t, Definition{Settings: map[string]string{"hoodie.write.table.version": version}})
			k.put("a@1/x b@1/x")
			k.put("a@2/x")
			must(k.Compact(t.Context(), CompactOptions{PlanOnly: true}))
			target := k.advance("b@2/x", "", "2")
			k.advance("b@3/x", "2", "3")
			if executed {
				must(k.Compact(t.Context(), CompactOptions{PendingOnly: true}))
			}
			must(k.Restore(t.Context(), target, UndoOptions{}))
			wantContents(t, k.Typed, "a@2/x b@2/x")
			k.wantCheckpoint("2")
			must(k.Compact(t.Context(), CompactOptions{}))
			wantContents(t, k.Typed, "a@2/x b@2/x")
			k.wantCheckpoint("2")
		}
	}
}

func TestUndoWaitsForLiveWriters(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		first, second := k.put("a@1/x"), k.put("a@2/x")
		k.wait(time.Second)
		var pending string
		_, err := k.meanwhile(func(self *simstore.Process) {
			pending = k.line().Pending()[0].Time
			_, err := k.Restore(t.Context(), first, UndoOptions{})
			wantKind(t, err, ErrConflict, pending, "alive")
			_, err = k.Rollback(t.Context(), pending, UndoOptions{})
			wantKind(t, err, ErrConflict, pending, "alive")
			_, err = k.Rollback(t.Context(), second, UndoOptions{})
			wantKind(t, err, ErrConflict, pending)
			self.Kill()
		}).Upsert(t.Context(), items("a@3/x"))
		wantKind(t, err, simstore.ErrKilled)
		if done := must(k.Rollback(t.Context(), pending, UndoOptions{})); done.Instant == "" {
			t.Errorf("got %+v", done)
		}
		k.wantNothingPending()
		wantContents(t, k.Typed, "a@2/x")
	})
}

func TestRollbackTakesOnlyTheNewestCommit(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		ctx := t.Context()
		first, second, third := k.advance("a@1/x", "", "1"), k.advance("a@2/x", "1", "2"), k.advance("a@3/x b@1/y", "2", "3")
		_, err := k.Rollback(ctx, second, UndoOptions{})
		wantKind(t, err, ErrInvalid, third, "parka restore")
		must(k.Savepoint(ctx, third))
		_, err = k.Rollback(ctx, third, UndoOptions{})
		wantKind(t, err, ErrInvalid, "--delete")
		must(k.DeleteSavepoint(ctx, third))
		must(k.Rollback(ctx, third, UndoOptions{}))
		wantContents(t, k.Typed, "a@2/x")
		k.wantCheckpoint("2")

		emptied := k.fork()
		must(emptied.Rollback(ctx, second, UndoOptions{}))
		must(emptied.Rollback(ctx, first, UndoOptions{}))
		wantContents(t, emptied.Typed, "")

		newest := k.rewrite("a@4/x")
		k.clean(CleanOptions{KeepCommits: 1})
		_, err = k.Rollback(ctx, newest, UndoOptions{})
		wantKind(t, err, ErrExpired)
		wantContents(t, k.Typed, "a@4/x")
	})
}

func TestNothingReturnsToFilesThatACleanHasPlannedAway(t *testing.T) {
	k := newKept(t, Definition{Type: CopyOnWrite})
	first := k.put("a@1/x")
	doomed := must(must(k.env.Snapshot(t.Context())).Files(t.Context()))
	second := k.put("a@2/x")
	must(0, k.env.Begin(t.Context(), func(hold *commit.Hold) error {
		plan := timelinewrite.CleanPlan{Earliest: hold.Timeline.Commits()[1], Files: doomed}
		_, err := hold.Plan(t.Context(), timeline.Clean, must(plan.EncodePlan(hold.Store.Location)))
		return err
	}))
	_, err := k.Savepoint(t.Context(), first)
	wantKind(t, err, ErrExpired, "is deleting")
	_, err = k.Restore(t.Context(), first, UndoOptions{})
	wantKind(t, err, ErrExpired, "is deleting")
	_, err = k.Rollback(t.Context(), second, UndoOptions{})
	wantKind(t, err, ErrExpired, "is deleting")
}

func TestAnotherEnginesRestoreIsFinishedOnlyOnRequest(t *testing.T) {
	k := newKept(t, Definition{})
	first := k.put("a@1/x")
	k.put("a@2/x")
	must(0, k.env.Begin(t.Context(), func(hold *commit.Hold) error {
		plan := timelinewrite.RestorePlan{Target: first, Undone: hold.Timeline.Commits()[1:], Foreign: true}
		_, err := hold.Plan(t.Context(), timeline.Restore, must(plan.EncodePlan()))
		return err
	}))
	wantContents(t, k.Typed, "a@1/x")
	_, err := k.Upsert(t.Context(), items("b@1/x"))
	wantKind(t, err, ErrUnsupported, "parka restore", first)
	must(k.Restore(t.Context(), first, UndoOptions{}))
	k.put("b@1/x")
	wantContents(t, k.Typed, "a@1/x b@1/x")
}

func TestARestoreIsAllOrNothingAcrossAPowerCut(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		k := newKept(t, Definition{Settings: map[string]string{"hoodie.write.table.version": version}})
		target := k.put("a@1/x")
		k.put("a@2/x b@2/y")
		k.rewrite("a@3/x")
		k.crashes(func(table *Table) error {
			_, err := table.Restore(t.Context(), target, UndoOptions{})
			return err
		}, func(k *kept) {
			seen := contents(t, k.Typed)
			if seen != "a@1/x" && seen != "a@3/x b@2/y" {
				t.Fatalf("a reader sees %s", seen)
			}
			k.put("c@1/z")
			wantContents(t, k.Typed, seen+" c@1/z")
			k.wantNothingPending()
		})
	}
}
