package table

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

func (k *kept) store(path string, content []byte) {
	must(0, storage.WriteFile(k.t.Context(), k.env.Store, path, content, storage.CreateOptions{}))
}

func TestTheLogOfSparksFailedWriteIsNotMissed(t *testing.T) {
	k, ctx := newKept(t, version6), t.Context()
	k.put("a@1/x")
	failed := k.put("a@2/x")
	// That write becomes one of Spark's that is still at work.
	log := must(k.Slices(ctx))[0].Logs[0]
	content := must(storage.ReadFile(ctx, k.env.Store, log.Path()))
	must(0, k.env.Store.Delete(ctx, log.Path()))
	must(0, k.env.Store.Delete(ctx, k.line().Commits()[1].Path()))
	log.Token = "1-2-3"
	k.store(log.Path(), content)
	k.store(layout.Heartbeats+"/"+failed, nil)

	k.put("b@1/y")
	k.wait(3 * time.Minute)
	k.put("c@1/y")
	k.wantNothingPending()
	wantContents(t, k.Typed, "a@1/x b@1/y c@1/y")
}

func TestHudiMayUndoTheCommitThatWasRequestedLast(t *testing.T) {
	k, ctx := newKept(t, Definition{}), t.Context()
	k.put("a@1/x")
	must(k.meanwhile(func(*simstore.Process) { k.put("b@1/y") }).Upsert(ctx, items("a@2/x")))
	must(0, k.env.Begin(ctx, func(hold *commit.Hold) error {
		_, err := hold.RollBack(ctx, hold.Timeline.Commits()[1])
		return err
	}))
	wantContents(t, k.Typed, "a@2/x")
}

func TestAVersion6WriteOutlivesThePlanThatItFollowed(t *testing.T) {
	k, ctx := newKept(t, version6), t.Context()
	k.put("a@1/x")
	k.put("a@2/x")
	plan := must(k.Compact(ctx, CompactOptions{PlanOnly: true})).Instant
	must(k.meanwhile(func(*simstore.Process) { must(k.Rollback(ctx, plan, UndoOptions{})) }).Upsert(ctx, items("a@3/x")))
	wantContents(t, k.Typed, "a@3/x")
}

func (k *kept) requestRollback(plan []byte) {
	k.wait(time.Second)
	k.store(timeline.Instant{Time: timeline.FormatTime(k.clock.Now()), Action: timeline.Rollback}.Path(), plan)
}

func TestARollbackWithoutAPlanTouchesNoLiveWrite(t *testing.T) {
	k, ctx := newKept(t, Definition{}), t.Context()
	k.put("a@1/x")
	must(k.meanwhile(func(*simstore.Process) {
		k.requestRollback(nil)
		k.put("b@1/y")
		for _, folder := range []string{layout.Markers, layout.Heartbeats} {
			if len(must(k.env.Store.List(ctx, folder))) == 0 {
				t.Errorf("the live write has nothing left in %s", folder)
			}
		}
	}).Upsert(ctx, items("a@2/x")))
	if instants := k.line().Instants(); len(instants) != 3 {
		t.Errorf("got the instants %v, want the three writes alone", instants)
	}
	wantContents(t, k.Typed, "a@2/x b@1/y")
}

func TestARollbackOfWhatIsNoInstantDeletesNothing(t *testing.T) {
	k := newKept(t, Definition{})
	k.put("a@1/x")
	plan := timelinewrite.Rollback{Failed: timeline.Instant{Time: "../timeline", Action: timeline.DeltaCommit}}
	k.requestRollback(must(plan.EncodePlan()))
	_, err := k.Upsert(t.Context(), items("b@1/x"))
	wantKind(t, err, ErrCorrupt, "no instant")
	wantContents(t, k.Typed, "a@1/x")
}

func shareWithSpark(t *testing.T, table *Typed[item]) {
	must(0, table.env.Locked(t.Context(), func(hold *commit.Hold) error {
		return hold.SetProperties(t.Context(), map[string]string{config.KeyAdopted: config.SharedLock})
	}))
}

func TestAutomaticUpkeepLeavesAPlanThatSparkMayBeRunning(t *testing.T) {
	k, ctx := newKept(t, Definition{}), t.Context()
	shareWithSpark(t, k.Typed)
	k.put("a@1/x")
	k.put("a@2/x")
	plan := timeline.Instant{Time: must(k.Compact(ctx, CompactOptions{PlanOnly: true})).Instant, Action: timeline.Compaction, State: timeline.Inflight}
	k.store(plan.Path(), nil)
	k.putMany(10)
	for _, hasDeadHeartbeat := range []bool{false, true} {
		if hasDeadHeartbeat {
			k.store(layout.Heartbeats+"/"+plan.Time, nil)
			k.wait(3 * time.Minute)
		}
		must(0, (&round{table: k.Table, automatic: true}).run(ctx))
		if finished := k.line().Committed(plan.Time); finished != hasDeadHeartbeat {
			t.Errorf("dead heartbeat: %v, but finished: %v", hasDeadHeartbeat, finished)
		}
	}
}

// Beside Spark, an instant without a heartbeat is never taken for dead.
func TestARequestThatALeaseBringsBackIsRolledBack(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	shareWithSpark(t, s.open())
	var failures atomic.Int32
	table := s.openThrough(s.world.Start(func(call simstore.Call, do func() error) error {
		if call.Op == simstore.Commit && strings.HasSuffix(call.Path, ".requested") && failures.Add(1) <= 3 {
			return errInjected
		}
		return do()
	}).Storage())
	must(table.Upsert(ctx, items("a@1/n")))
	wantContents(t, table, "a@1/n")
	s.wantTidy()
}

func TestAnOverwriteKeepsItsRequestWhileALeaseHoldsItsInflightFile(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/n")))
	var failures atomic.Int32
	table := s.openThrough(s.world.Start(func(call simstore.Call, do func() error) error {
		if call.Op == simstore.Commit && strings.HasSuffix(call.Path, ".inflight") && failures.Add(1) <= 3 {
			return errInjected
		}
		return do()
	}).Storage())
	must(table.Overwrite(ctx, items("b@1/n"), OverwriteOptions{}))
	wantContents(t, table, "b@1/n")
	s.wantTidy()
}
