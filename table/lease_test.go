package table

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/storage"
)

// bucketSite is a site on an object store.
type bucketSite struct {
	*site
	world *simstore.World
}

func newBucketSite(t *testing.T, definition Definition) bucketSite {
	s := newSite(t, definition)
	world := simstore.NewObjects(s.clock.Now)
	s.store = world.Start(nil).Storage()
	return bucketSite{s, world}
}

// intercept returns a writer for which hook stands in for the first call that picks accepts.
func (s bucketSite) intercept(picks func(simstore.Call) bool, hook func(do func() error) error) *Typed[item] {
	var fired atomic.Bool
	s.t.Cleanup(func() {
		if !fired.Load() {
			s.t.Error("the call to intercept was never made")
		}
	})
	return s.openThrough(s.world.Start(func(call simstore.Call, do func() error) error {
		if !fired.Load() && picks(call) && fired.CompareAndSwap(false, true) {
			return hook(do)
		}
		return do()
	}).Storage())
}

func (s bucketSite) pass(d time.Duration) { must(0, s.clock.Sleep(s.t.Context(), d)) }

func writesData(call simstore.Call) bool { return call.Op == simstore.Commit && isDataFile(call.Path) }

func completes(call simstore.Call) bool {
	return call.Op == simstore.Commit && strings.HasSuffix(call.Path, ".deltacommit")
}

// stages picks the swap that decides a commit: the second after the data, the first having taken the lease.
func stages() func(simstore.Call) bool {
	var swaps atomic.Int32
	swaps.Store(-100)
	return func(call simstore.Call) bool {
		if writesData(call) {
			swaps.Store(0)
		}
		return call.Op == simstore.Swap && swaps.Add(1) == 2
	}
}

var errReplyLost = errors.New("reply lost")

func TestAHolderThatStallsBeforeStagingIsFenced(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	var theirs Commit
	stalled := s.intercept(stages(), func(do func() error) error {
		s.pass(time.Minute) // the lease runs out, and the heartbeat does not
		theirs = must(s.open().Upsert(ctx, items("a@2/s")))
		return do()
	})
	if ours := must(stalled.Upsert(ctx, items("a@1/n"))); ours.Instant < theirs.Instant {
		t.Error("the stalled holder committed on its old view of the table")
	}
	wantContents(t, s.open(), "a@2/s")
	s.wantTidy()
}

func TestWhoeverTakesOverPublishesTheStagedCommitFirst(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	stalled := s.intercept(completes, func(do func() error) error {
		s.pass(time.Hour)
		if theirs := must(s.open().Upsert(ctx, items("a@2/s"))); theirs.Updated != 1 {
			t.Errorf("the next writer did not see the staged commit: %+v", theirs)
		}
		return do()
	})
	must(stalled.Upsert(ctx, items("a@1/n b@1/n")))
	wantContents(t, s.open(), "a@2/s b@1/n")
	s.wantTidy()
}

func TestALostReplyToTheStagingWriteIsReadBack(t *testing.T) {
	for _, takenOver := range []bool{false, true} {
		s, ctx := newBucketSite(t, Definition{}), t.Context()
		table := s.intercept(stages(), func(do func() error) error {
			must(0, do())
			if takenOver {
				s.pass(time.Minute)
				must(s.open().Upsert(ctx, items("b@1/s")))
			}
			return errReplyLost
		})
		if done := must(table.Insert(ctx, items("a@1/n"))); done.Inserted != 1 {
			t.Errorf("got %+v", done)
		}
		if count := must(table.Count(ctx, Query{Where: "id = 'a'"})); count != 1 {
			t.Errorf("taken over: %v: the row was inserted %d times", takenOver, count)
		}
	}
}

func TestAWriterThatWasTakenForDeadDoesNotCommit(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	var theirs Commit
	stalled := s.intercept(writesData, func(do func() error) error {
		err := do()
		s.pass(3 * time.Minute)
		theirs = must(s.open().Upsert(ctx, items("b@1/s"))) // rolls the other back, and deletes its file
		return err
	})
	if ours := must(stalled.Upsert(ctx, items("a@1/n"))); ours.Instant < theirs.Instant {
		t.Error("the write committed under the instant that was rolled back")
	}
	wantContents(t, s.open(), "a@1/n b@1/s")
	s.wantTidy()
}

func TestAStalledCompactionLeavesItsSuccessorsFilesAlone(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/n")))
	must(s.open().Upsert(ctx, items("a@2/n")))
	stalled := s.intercept(writesData, func(do func() error) error {
		err := do()
		if early := must(s.open().Compact(ctx, CompactOptions{})); early.Instant != "" {
			t.Error("a compaction was taken over while its heartbeat was alive")
		}
		s.pass(3 * time.Minute)
		if late := must(s.open().Compact(ctx, CompactOptions{})); late.FileGroups != 1 {
			t.Error("a compaction whose heartbeat had run out was not finished")
		}
		return err
	})
	if _, err := stalled.Compact(ctx, CompactOptions{}); err != nil && !errors.Is(err, ErrConflict) {
		t.Fatal(err)
	}
	wantContents(t, s.open(), "a@2/n")
	if commits := must(s.open().Timeline(ctx)).Commits(); len(commits) != 3 {
		t.Errorf("got the commits %v, want two writes and one compaction", commits)
	}
	s.wantTidy()
}

func TestSparksLeaseIsRespectedUntilItRunsOut(t *testing.T) {
	s, ctx := newBucketSite(t, Definition{}), t.Context()
	table, end := s.open(), s.clock.Now().Add(4*time.Minute)
	s.put(layout.Lease, fmt.Sprintf(`{"expired":false,"validUntil":%d,"owner":"spark"}`, end.UnixMilli()))
	must(table.Upsert(ctx, items("a@1/n")))
	if waited := s.clock.Now().Sub(end); waited < 500*time.Millisecond || waited > 5*time.Second {
		t.Errorf("the write went on %s after the lease's end", waited)
	}
	if lease := string(must(storage.ReadFile(ctx, s.store, layout.Lease))); !strings.Contains(lease, `"expired":true`) {
		t.Errorf("the lease was not released as Hudi does: %s", lease)
	}
}

func TestALeaseCannotStageAFileOutsideTheTimeline(t *testing.T) {
	s := newBucketSite(t, Definition{})
	table := s.open()
	s.put(layout.Lease, `{"expired":true,"parkaStaged":{"path":"region=n/x","content":""}}`)
	_, err := table.Upsert(t.Context(), items("a@1/n"))
	wantKind(t, err, ErrCorrupt, "table_lock.json")
}
