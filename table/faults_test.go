package table

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parkalake/parka/timeline"
)

var errInjected = errors.New("injected fault")

// diesBeforeCommit leaves a write with its files in place and its instant inflight.
func (s *site) diesBeforeCommit(write func(*Typed[item]) error) {
	var wrote, dead atomic.Bool
	err := write(s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		if wrote.Load() && op == "commit" && strings.HasPrefix(path, ".hoodie/timeline/") {
			dead.Store(true)
		}
		if dead.Load() {
			return errInjected
		}
		if op == "commit" && isDataFile(path) {
			wrote.Store(true)
		}
		return call()
	}}))
	wantKind(s.t, err, errInjected)
}

func TestTheNextWriteRollsBackADeadOne(t *testing.T) {
	s := newSite(t, Definition{})
	table := s.open()
	must(table.Upsert(t.Context(), items("a@1/n")))
	s.diesBeforeCommit(func(table *Typed[item]) error {
		_, err := table.Upsert(t.Context(), items("a@2/n b@2/s"))
		return err
	})
	wantContents(t, table, "a@1/n")
	if pending := must(table.Timeline(t.Context())).Pending(); len(pending) != 1 {
		t.Fatalf("pending instants: %v, want the dead write", pending)
	}

	must(table.Upsert(t.Context(), items("c@1/n")))
	wantContents(t, table, "a@1/n c@1/n")
	s.wantTidy()
	var actions []timeline.Action
	for _, instant := range must(table.Timeline(t.Context())).Instants() {
		actions = append(actions, instant.Action)
	}
	wantSame(t, "actions", actions, []timeline.Action{timeline.DeltaCommit, timeline.Rollback, timeline.DeltaCommit})
}

// Spark rolls back only what is marked, and a crash keeps only what was synced.
func TestEachStepIsDurableBeforeTheNext(t *testing.T) {
	s := newSite(t, Definition{})
	s.open()
	var steps []string
	var mu sync.Mutex
	table := s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case op == "sync" && strings.Contains(path, ".temp") && strings.Contains(path, "timeline"):
			steps = append(steps, "sync markers and timeline")
		case op == "sync":
			steps = append(steps, "sync "+path)
		case op != "commit":
		case isDataFile(path):
			steps = append(steps, "data")
		case strings.HasPrefix(path, ".hoodie/") && !strings.Contains(path, "heartbeat"):
			steps = append(steps, path[strings.LastIndexAny(path, "./")+1:])
		}
		return call()
	}})
	must(table.Upsert(t.Context(), items("a@1/n")))
	wantSame(t, "steps", steps, []string{
		"lock", "requested", "inflight", "CREATE", "sync markers and timeline", "data", "sync region=n", "lock", "deltacommit", "sync .hoodie/timeline",
	})
}
