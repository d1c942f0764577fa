package table

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/storage"
)

const stepRows = "a@2/n b@2/s c@2/w d@1/w"

// stepped is a table of stepRows with a plan of three file groups.
type stepped struct {
	*simSite
	t       *testing.T
	instant string
}

func onEveryKind(t *testing.T, definition Definition, tasks int, test func(*testing.T, *stepped)) {
	for _, kind := range simKinds() {
		t.Run(kind.String(), func(t *testing.T) { onKind(t, kind, definition, tasks, test) })
	}
}

func onKind(t *testing.T, kind simKind, definition Definition, tasks int, test func(*testing.T, *stepped)) {
	simstore.Bubble(t, func(t *testing.T) {
		s := &stepped{simSite: newSimSite(kind, definition, 0), t: t}
		must(0, s.create(t.Context()))
		s.do(upserting("a@1/n b@1/s c@1/w d@1/w"))
		s.do(upserting("a@2/n b@2/s c@2/w"))
		s.instant = must(s.open().Compact(t.Context(), CompactOptions{PlanOnly: true, Tasks: tasks})).Instant
		test(t, s)
	})
}

func (s *stepped) do(verb simVerb) {
	s.t.Helper()
	if err := s.calmly(s.t.Context(), verb); err != nil {
		s.t.Fatal(err)
	}
}

func (s *stepped) open() *simTable {
	options := s.optionsFor(s.world.Start(nil))
	return must(OpenTyped[simRow](s.t.Context(), "items", options))
}

func (s *stepped) task(task, of int) simVerb {
	return func(ctx context.Context, t *simTable) error {
		return dropResult(t.CompactTask(ctx, s.instant, task, of))
	}
}

func (s *stepped) commit(ctx context.Context, t *simTable) error {
	return dropResult(t.CommitCompaction(ctx, s.instant))
}

func (s *stepped) wantMissing(of int, tasks ...int) {
	s.t.Helper()
	err := s.calmly(s.t.Context(), s.commit)
	if missing, ok := errors.AsType[*MissingTasksError](err); !ok || missing.Of != of || !slices.Equal(missing.Tasks, tasks) {
		s.t.Fatalf("got %v, want tasks %v of %d missing", err, tasks, of)
	}
}

func (s *stepped) isPending() bool { return len(must(s.open().Timeline(s.t.Context())).Pending()) > 0 }

func (s *stepped) outputs() []filegroup.File {
	return slices.DeleteFunc(must(filegroup.List(s.t.Context(), s.world.Start(nil).Storage())),
		func(f filegroup.File) bool { return f.Instant != s.instant || f.IsLog() })
}

// wantDone checks the base files and the merged rows, and that no working file is left.
func (s *stepped) wantDone(base, rows string) {
	s.t.Helper()
	ctx := s.t.Context()
	if got := must(simScan(ctx, s.open(), Query{ReadOptimized: true})); got != base || s.isPending() {
		s.t.Fatalf("the base files hold %q, want %q; pending: %v", got, base, s.isPending())
	}
	for _, path := range s.world.Paths() {
		if strings.Contains(path, "/"+s.instant) && !strings.Contains(path, "timeline/") && strings.Count(path, "/.") > 0 && !strings.Contains(path, "metadata/") {
			s.t.Errorf("%s is left behind", path)
		}
	}
	if err := s.wantHealthy(ctx, rows); err != nil {
		s.t.Fatal(err)
	}
}

// during runs a task, and does something else just before its first data file appears.
func (s *stepped) during(task simVerb, other func()) error {
	pause := sweepFault{meet: func(_ *sweepRun, call *simstore.Held) error { other(); return call.Do() }}
	return s.runCommand(s.t.Context(), withTable(task), func(_ int, call simstore.Call) bool { return commitsData(call) }, pause).err
}

func TestCompactionInSteps(t *testing.T) {
	test := func(t *testing.T, s *stepped) {
		s.wantMissing(0)
		s.do(s.task(1, 3))
		s.wantMissing(3, 0, 2)
		s.do(upserting("a@3/n b@3/s c@3/w"))
		var twins sync.WaitGroup
		for _, task := range []int{0, 0, 1} {
			table := s.open()
			twins.Go(func() { must(table.CompactTask(t.Context(), s.instant, task, 3)) })
		}
		twins.Wait()
		s.wantMissing(3, 2)
		s.do(s.task(2, 3))
		s.world.Crash(nil)
		for range 2 {
			if done := must(s.open().CommitCompaction(t.Context(), s.instant)); done != (Compaction{s.instant, 3}) {
				t.Fatalf("committed %v", done)
			}
		}
		s.do(s.task(2, 3))
		line := must(s.open().Timeline(t.Context()))
		committed, _ := line.Find(s.instant)
		if stat := must(line.CommitMetadata(t.Context(), committed)).WriteStats["region=w"][0]; stat.Writes != 2 || stat.Updates != 1 || stat.PrevBaseFile == "" {
			t.Errorf("the commit records %+v", stat)
		}
		s.wantDone(stepRows, "a@3/n b@3/s c@3/w d@1/w")
	}
	onEveryKind(t, Definition{}, 0, test)
	onKind(t, simKind{version: 9}, Definition{BaseFormat: Lance}, 0, test)
}

func TestALostFileOrAnotherSplitCostsOnlyWhatIsMissing(t *testing.T) {
	onEveryKind(t, Definition{}, 2, func(t *testing.T, s *stepped) {
		s.wantMissing(2, 0, 1)
		time.Sleep(time.Second)
		s.do(s.task(0, 5))
		must(0, s.world.Start(nil).Storage().Delete(t.Context(), s.outputs()[0].Path()))
		s.do(s.task(1, 5))
		s.wantMissing(5, 0, 2)
		if calls := s.runUntroubled(t.Context(), withTable(s.task(0, 1))).calls; len(slices.DeleteFunc(calls, func(c simstore.Call) bool { return !commitsData(c) })) != 2 {
			t.Error("the task did not write just the two missing files")
		}
		s.do(s.commit)
		s.wantDone(stepRows, stepRows)
	})
}

func TestOthersLeaveAPlanToItsTasksUntilTheyAreGone(t *testing.T) {
	onEveryKind(t, Definition{}, 3, func(t *testing.T, s *stepped) {
		s.do(maintaining)
		must(0, s.during(s.task(0, 3), func() { s.do(compacting) }))
		time.Sleep(5 * time.Minute)
		s.do(maintaining)
		if len(s.outputs()) != 1 || !s.isPending() {
			t.Fatal("the plan was taken from its tasks")
		}
		must(0, killedAt(commitsData, s.task(1, 3))(t.Context(), s.simSite))
		s.do(compacting)
		s.do(s.task(2, 3))
		s.do(s.commit)
		s.wantDone(stepRows, stepRows)
	})
}

func TestATaskThatOutlivesItsPlanLeavesNothing(t *testing.T) {
	onEveryKind(t, Definition{}, 1, func(_ *testing.T, s *stepped) {
		must(0, s.during(s.task(0, 1), func() { s.do(s.task(0, 1)); s.do(s.commit) }))
		s.wantDone(stepRows, stepRows)
	})
	onEveryKind(t, Definition{}, 1, func(t *testing.T, s *stepped) {
		err := s.during(s.task(0, 1), func() {
			_ = s.world.Start(nil).Storage().Delete(t.Context(), ".hoodie/.heartbeat") // as if the task had stalled
			must(s.open().Rollback(t.Context(), s.instant, UndoOptions{}))
		})
		wantKind(t, err, ErrNotFound, "rolled back")
		if left := s.outputs(); len(left) > 0 {
			t.Fatalf("%v are left", left)
		}
		s.wantDone("a@1/n b@1/s c@1/w d@1/w", stepRows)
	})
}

func TestStepsStayOffAPlanThatAnotherIsRunning(t *testing.T) {
	onEveryKind(t, Definition{}, 0, func(t *testing.T, s *stepped) {
		must(0, s.during(compacting, func() { wantKind(t, s.calmly(t.Context(), s.task(0, 2)), ErrConflict, "all of") }))
	})
	onEveryKind(t, Definition{}, 1, func(t *testing.T, s *stepped) {
		s.do(s.task(0, 1))
		store, theirs := s.world.Start(nil).Storage(), s.outputs()[0]
		theirs.Token = "1-2-3"
		for _, path := range []string{".hoodie/.heartbeat/" + s.instant, theirs.Path()} {
			must(0, storage.WriteFile(t.Context(), store, path, nil, storage.CreateOptions{}))
		}
		wantKind(t, s.calmly(t.Context(), s.task(0, 1)), ErrConflict, "another engine")
		wantKind(t, s.calmly(t.Context(), s.commit), ErrConflict, "another engine")
		time.Sleep(3 * time.Minute)
		s.do(s.commit)
		s.wantDone(stepRows, stepRows)
	})
}

// Each fault is followed by a retry, as a scheduler would make, or by upkeep alone.
func TestSweepOfSteps(t *testing.T) {
	inSteps := func(ctx context.Context, t *simTable) error {
		line, err := t.Timeline(ctx)
		if err != nil || len(line.Pending()) == 0 {
			return err
		}
		s := stepped{instant: line.Pending()[0].Time}
		for _, step := range []simVerb{s.task(0, 2), s.task(1, 2), s.commit} {
			if err := step(ctx, t); err != nil {
				return err
			}
		}
		return nil
	}
	for i, kind := range simKinds() {
		c := sweepCase{
			setup: sweepSetup(calm(upserting("c@1/s")), calm(planning)), command: withTable(inSteps),
			rows: sweepRows, does: commitsPath("/done-"), again: i%3 == 0,
		}
		t.Run(kind.String(), func(t *testing.T) {
			simstore.Bubble(t, func(t *testing.T) { newSweep(t, kind, c).run(rand.New(rand.NewPCG(*sweepSeed, uint64(i)))) })
		})
	}
}
