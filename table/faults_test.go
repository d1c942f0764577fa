package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parkalake/parka/timeline"
)

var errInjected = errors.New("injected fault")

// A fault decides what becomes of a storage call. Distance counts calls since
// the chosen one, and is negative before it.
type fault func(distance int64, call func() error, cancel func()) error

var faults = map[string]fault{
	"fails": func(distance int64, call func() error, _ func()) error {
		if distance == 0 {
			return errInjected
		}
		return call()
	},
	"loses its reply": func(distance int64, call func() error, _ func()) error {
		if err := call(); distance != 0 {
			return err
		}
		return errInjected
	},
	"is the last before a kill": func(distance int64, call func() error, _ func()) error {
		if distance > 0 {
			return errInjected
		}
		return call()
	},
	"sees its context end": func(distance int64, call func() error, cancel func()) error {
		if distance == 0 {
			cancel()
		}
		return call()
	},
}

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

// TestFaultAtEveryStorageCall shows the old rows or the new ones, never a mix, and
// that the next write and compaction need no help.
func TestFaultAtEveryStorageCall(t *testing.T) {
	const old = "a@1/n b@2/n c@1/s"
	upsert := func(ctx context.Context, table *Typed[item]) error {
		_, err := table.Upsert(ctx, items("a@3/n c@3/n d@3/w"))
		return err
	}
	compact := func(ctx context.Context, table *Typed[item]) error {
		_, err := table.Compact(ctx, CompactOptions{})
		return err
	}
	for _, c := range []struct {
		name        string
		kind        Type
		dead, write func(context.Context, *Typed[item]) error
		new         string
	}{
		{"upsert", MergeOnRead, nil, upsert, "a@3/n b@2/n c@3/n d@3/w"},
		{"rewrite", CopyOnWrite, nil, upsert, "a@3/n b@2/n c@3/n d@3/w"},
		{"rollback", MergeOnRead, upsert, upsert, "a@3/n b@2/n c@3/n d@3/w"},
		{"compaction", MergeOnRead, nil, compact, old},
		{"resumed compaction", MergeOnRead, compact, compact, old},
	} {
		for faultName, inject := range faults {
			t.Run(c.name+"/a call "+faultName, func(t *testing.T) {
				t.Parallel()
				for chosen, reached := int64(1), true; reached; chosen++ {
					s := newSite(t, Definition{Type: c.kind})
					must(s.open().Upsert(t.Context(), items("a@1/n b@1/n c@1/s")))
					must(s.open().Upsert(t.Context(), items("b@2/n")))
					if c.dead != nil {
						s.diesBeforeCommit(func(table *Typed[item]) error { return c.dead(t.Context(), table) })
					}
					var err error
					reached, err = s.runWithFault(chosen, inject, c.write)
					s.wantRecovery(fmt.Sprint("call ", chosen), err, old, c.new)
				}
			})
		}
	}
}

func (s *site) runWithFault(chosen int64, inject fault, write func(context.Context, *Typed[item]) error) (reached bool, err error) {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	var armed atomic.Bool
	var calls atomic.Int64
	table := s.openThrough(hooked{s.store, func(_, _ string, call func() error) error {
		if !armed.Load() {
			return call()
		}
		return inject(calls.Add(1)-chosen, call, cancel)
	}})
	armed.Store(true)
	err = write(ctx, table)
	return calls.Load() >= chosen, err
}

func (s *site) wantRecovery(at string, err error, before, after string) {
	s.t.Helper()
	table := s.open()
	got := contents(s.t, table)
	allowed := []string{before}
	if err == nil {
		allowed = []string{after}
	} else if errors.Is(err, ErrOutcomeUnknown) {
		allowed = []string{before, after}
	}
	if !slices.Contains(allowed, got) {
		s.t.Fatalf("%s: after error %v the table holds %q, want one of %q", at, err, got, allowed)
	}
	must(table.Upsert(s.t.Context(), items("z@1/n")))
	must(table.Compact(s.t.Context(), CompactOptions{}))
	wantContents(s.t, table, got+" z@1/n")
	s.wantTidy()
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
