package table

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

func TestTheLoserOfAConflictTriesAgain(t *testing.T) {
	for _, c := range []struct {
		name                          string
		definition                    Definition
		stored, ours, theirs, outcome string
		retries                       bool
	}{
		{"same new key", Definition{}, "x@1/w", "a@1/n", "a@2/n", "a@2/n x@1/w", true},
		{"same new key, other partition", Definition{}, "x@1/w", "a@3/n", "a@2/s", "a@3/n x@1/w", true},
		{"same key, unique by partition", Definition{Index: PartitionIndex}, "x@1/w", "a@3/n", "a@2/s", "a@2/s a@3/n x@1/w", false},
		{"other new keys", Definition{}, "x@1/w", "a@1/n", "b@1/n", "a@1/n b@1/n x@1/w", false},
		{"same group rewritten", Definition{Type: CopyOnWrite}, "a@1/n b@1/n", "a@2/n", "b@2/n", "a@2/n b@2/n", true},
		{"a top-up against a log", Definition{}, "a@1/n", "b@1/n", "a@2/n", "a@2/n b@1/n", true},
		{"a log against a top-up", Definition{}, "a@1/n", "a@2/n", "b@1/n", "a@2/n b@1/n", true},
		{"both move a key", Definition{}, "a@1/n", "a@2/s", "a@3/w", "a@3/w", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, c.definition)
			must(s.open().Upsert(t.Context(), items(c.stored)))
			var theirs Commit
			table := s.meanwhile(func() { theirs = must(s.open().Upsert(t.Context(), items(c.theirs))) })
			ours := must(table.Upsert(t.Context(), items(c.ours)))
			wantContents(t, table, c.outcome)
			if retried := ours.Instant > theirs.Instant; retried != c.retries {
				t.Errorf("retried: %v, want %v", retried, c.retries)
			}
			s.wantTidy()
		})
	}
}

func TestWritesAndCompactionsOverlap(t *testing.T) {
	for _, planOnly := range []bool{false, true} {
		compact := func(s *site) func() {
			return func() { must(s.open().Compact(s.t.Context(), CompactOptions{PlanOnly: planOnly})) }
		}
		finish := func(s *site, want string) {
			wantContents(s.t, s.open(), want)
			must(s.open().Compact(s.t.Context(), CompactOptions{}))
			wantContents(s.t, s.open(), want)
			s.wantTidy()
		}
		t.Run(fmt.Sprint("a log begun before the plan joins the new slice/plan only: ", planOnly), func(t *testing.T) {
			s := newSite(t, Definition{})
			must(s.open().Upsert(t.Context(), items("a@1/n b@1/n")))
			must(s.open().Upsert(t.Context(), items("a@2/n")))
			must(s.meanwhile(compact(s)).Upsert(t.Context(), items("b@2/n")))
			finish(s, "a@2/n b@2/n")
		})
		t.Run(fmt.Sprint("a base file begun before the plan is written again/plan only: ", planOnly), func(t *testing.T) {
			s := newSite(t, Definition{})
			must(s.open().Upsert(t.Context(), items("a@5/n b@1/n")))
			must(s.open().DeleteKeys(t.Context(), items("a@0/n")))
			must(s.meanwhile(compact(s)).Upsert(t.Context(), items("a@3/n")))
			finish(s, "a@3/n b@1/n")
		})
	}
	t.Run("a running compaction is left alone", func(t *testing.T) {
		s := newSite(t, Definition{})
		must(s.open().Upsert(t.Context(), items("a@1/n")))
		must(s.open().Upsert(t.Context(), items("a@2/n")))
		table := s.meanwhile(func() {
			must(s.open().Upsert(t.Context(), items("a@3/n")))
			if second := must(s.open().Compact(t.Context(), CompactOptions{})); second != (Compaction{}) {
				t.Errorf("a second compaction did %+v", second)
			}
		})
		must(table.Compact(t.Context(), CompactOptions{}))
		wantContents(t, table, "a@3/n")
		s.wantTidy()
	})
}

func TestManyWritersOnDisk(t *testing.T) {
	const writers, rounds = 4, 4
	folder := t.TempDir()
	open := func() *Typed[item] { return must(OpenTyped[item](t.Context(), folder, Options{CreateIfAbsent: true})) }
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			table := open()
			for round := range rounds {
				_, err := table.Upsert(t.Context(), items(fmt.Sprintf("k%d@%d/r%d", round, writer, writer)))
				if err == nil && writer == 0 {
					_, err = table.Compact(t.Context(), CompactOptions{})
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	wantContents(t, open(), "k0@3/r3 k1@3/r3 k2@3/r3 k3@3/r3")
}

func (s *site) put(path, content string) {
	if err := storage.WriteFile(s.t.Context(), s.store, path, []byte(content), storage.CreateOptions{}); err != nil {
		s.t.Fatal(err)
	}
}

func TestSparksLockFileIsRespected(t *testing.T) {
	s := newSite(t, Definition{})
	table := s.open()
	s.put(".hoodie/lock", "")
	_, err := table.Upsert(t.Context(), items("a@1/n"))
	wantKind(t, err, ErrConflict, ".hoodie/lock")
	wantContents(t, table, "")
}

func TestSparksWriteIsSparedUntilItsHeartbeatExpires(t *testing.T) {
	s := newSite(t, Definition{})
	table := s.open()
	instant := timeline.FormatTime(s.clock.Now().UTC())
	s.put(".hoodie/timeline/"+instant+".deltacommit.requested", "")
	s.put(".hoodie/.heartbeat/"+instant, "")
	must(table.Upsert(t.Context(), items("a@1/n")))
	if _, listed := must(table.Timeline(t.Context())).Find(instant); !listed {
		t.Fatal("a live write was rolled back")
	}
	s.clock.now = s.clock.now.Add(3 * time.Minute)
	must(table.Upsert(t.Context(), items("a@2/n")))
	s.wantTidy()
}

func TestInstantsAreNeverInTheFuture(t *testing.T) {
	s := newSite(t, Definition{})
	table := s.open()
	first := must(table.Upsert(t.Context(), items("a@1/n")))

	s.clock.now = s.clock.now.Add(-2 * time.Second)
	second := must(table.Upsert(t.Context(), items("a@2/n")))
	if now := timeline.FormatTime(s.clock.Now().UTC()); second.Instant <= first.Instant || second.Instant > now {
		t.Errorf("instant %s follows %s at %s", second.Instant, first.Instant, now)
	}

	s.clock.now = s.clock.now.Add(-time.Hour)
	_, err := table.Upsert(t.Context(), items("a@3/n"))
	if err == nil || !strings.Contains(err.Error(), "clock skew") {
		t.Errorf("got %v, want a refusal that names the skew", err)
	}
	wantContents(t, table, "a@2/n")
}

func TestACheckpointMovesWithItsRowsAndOnlyOnce(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	apply := func(table *Typed[item], rows, from, to string) error {
		tx := must(table.Begin(ctx))
		if err := tx.Upsert(ctx, items(rows)); err != nil {
			return err
		}
		tx.Checkpoint("feed", from, to)
		_, err := tx.Commit(ctx)
		return err
	}
	rival := s.meanwhile(func() { must(0, apply(s.open(), "a@1/n", "", "10")) })
	wantKind(t, apply(rival, "b@1/s", "", "20"), ErrConflict, `"feed"`, `"10"`)

	table := s.open()
	wantKind(t, apply(table, "", "10", "\xff"), ErrInvalid, "UTF-8")
	must(0, apply(table, "", "10", "11"))
	must(table.Upsert(ctx, items("a@2/n")))
	must(table.Compact(ctx, CompactOptions{}))
	wantContents(t, table, "a@2/n")
	if at := must(table.Checkpoint(ctx, "feed")); at != "11" {
		t.Errorf("the checkpoint is at %q, want 11", at)
	}
	s.wantTidy()
}

// A compaction gives the group a base file other than the one that the write saw.
func TestAKeyReturnsBesideACompaction(t *testing.T) {
	finish := func(t *testing.T, s *site, want string) {
		table := s.open()
		must(table.Compact(t.Context(), CompactOptions{PendingOnly: true}))
		wantContents(t, table, want)
		if inBase := must(table.Count(t.Context(), Query{ReadOptimized: true})); inBase != 1 {
			t.Errorf("base files have the key %d times, and Spark needs it once", inBase)
		}
	}
	for _, steps := range []string{"plan delete", "delete plan", "delete race", "race"} {
		t.Run(steps, func(t *testing.T) {
			s, ctx := newSite(t, Definition{}), t.Context()
			table := s.open()
			must(table.Upsert(ctx, items("a@5/n")))
			must(table.Upsert(ctx, items("a@10/n")))
			plan := func() { must(s.open().Compact(ctx, CompactOptions{PlanOnly: true})) }
			for step := range strings.FieldsSeq(steps) {
				map[string]func(){
					"plan":   plan,
					"delete": func() { must(table.DeleteKeys(ctx, items("a@0/n"))) },
					"race":   func() { table = s.meanwhile(plan) },
				}[step]()
			}
			tx := must(table.Begin(ctx))
			must(0, errors.Join(tx.DeleteKeys(ctx, items("a@0/n")), tx.Upsert(ctx, items("a@7/n"))))
			must(tx.Commit(ctx))
			finish(t, s, "a@7/n")
		})
	}
}

func TestAWriteThatIsBeingRolledBackDoesNotCommit(t *testing.T) {
	s := newSite(t, Definition{})
	var failed timeline.Instant
	table := s.meanwhile(func() {
		failed = must(s.open().Timeline(t.Context())).Pending()[0]
		must(0, s.clock.Sleep(t.Context(), time.Millisecond))
		rollback := timelinewrite.Rollback{Time: timeline.FormatTime(s.clock.Now().UTC()), Failed: failed}
		s.put(".hoodie/timeline/"+rollback.Time+".rollback.requested", string(must(rollback.EncodePlan())))
	})
	if commit := must(table.Upsert(t.Context(), items("a@1/n"))); commit.Instant == failed.Time {
		t.Error("the write committed under the instant that is being undone")
	}
	wantContents(t, table, "a@1/n")
	s.wantTidy()
}

func TestAPlanThatLeavesALogOutLosesNothing(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	table := s.open()
	must(table.Upsert(ctx, items("a@1/n")))
	must(table.Upsert(ctx, items("a@2/n")))
	instant := must(table.Compact(ctx, CompactOptions{PlanOnly: true})).Instant
	plan := must(must(s.open().Timeline(ctx)).CompactionPlan(ctx, instant))
	plan.Operations[0].LogFiles = nil
	s.put(".hoodie/timeline/"+instant+".compaction.requested", string(must(timelinewrite.EncodeCompactionPlan(plan))))
	must(s.open().Compact(ctx, CompactOptions{PendingOnly: true}))
	wantContents(t, table, "a@2/n")
}
