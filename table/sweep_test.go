package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/storage"
)

var (
	sweepAll  = flag.Bool("sweep.all", false, "fail every storage call of every case on every kind of table, not a share")
	sweepSeed = flag.Uint64("sweep.seed", 1, "picks the share")
)

// A share is so many faults, of each case on so many kinds of table.
const sweepShareKinds, sweepShareFaults = 2, 16

// TestSweep fails each storage call of each command in turn, in each way. The table
// must reopen as it was or as it was to be, as the command said, and go on unaided.
func TestSweep(t *testing.T) {
	kinds := simKinds()
	random := rand.New(rand.NewPCG(*sweepSeed, 0))
	for _, c := range sweepCases() {
		chosen := random.Perm(len(kinds))[:sweepShareKinds]
		for i, kind := range kinds {
			seed := random.Uint64()
			if c.needsMetadata && !kind.metadata && !*sweepAll {
				kind.metadata = true
			}
			if !*sweepAll && !slices.Contains(chosen, i) || c.needsMetadata && !kind.metadata {
				continue
			}
			t.Run(kind.String()+"/"+c.name, func(t *testing.T) {
				simstore.Bubble(t, func(t *testing.T) { newSweep(t, kind, c).run(rand.New(rand.NewPCG(seed, 0))) })
			})
		}
	}
}

// A sweepFault decides what becomes of the chosen call, and of those after it.
type sweepFault struct {
	name string
	// suits picks the calls at which the fault differs from the others.
	suits func(simstore.Op, simKind) bool
	meet  func(r *sweepRun, call *simstore.Held) error
}

func anyCall(simstore.Op, simKind) bool            { return true }
func changingCall(op simstore.Op, _ simKind) bool  { return op.Changes() }
func diskChange(op simstore.Op, kind simKind) bool { return op.Changes() && !kind.objects }
func takesRoom(op simstore.Op, _ simKind) bool {
	return op == simstore.Write || op == simstore.Commit || op == simstore.Swap
}

var sweepFaults = []sweepFault{
	{"fails", anyCall, func(*sweepRun, *simstore.Held) error { return errInjected }},
	{"loses its reply", changingCall, func(_ *sweepRun, call *simstore.Held) error { _ = call.Do(); return errInjected }},
	{"sees its context end", changingCall, func(r *sweepRun, call *simstore.Held) error { r.cancel(); return call.Do() }},
	{"finds the disk full", takesRoom, func(r *sweepRun, _ *simstore.Held) error { r.full = true; return syscall.ENOSPC }},
	{"is the last before a kill", changingCall, func(r *sweepRun, call *simstore.Held) error { return r.die(call, call.Process.Kill) }},
	{"is the last before a power cut", diskChange, func(r *sweepRun, call *simstore.Held) error {
		return r.die(call, func() { r.site.world.Crash(nil) })
	}},
	{"is the last before a power cut that spares some", diskChange, func(r *sweepRun, call *simstore.Held) error {
		return r.die(call, func() { r.site.world.Crash(rand.New(rand.NewPCG(*sweepSeed, uint64(len(r.calls))))) })
	}},
}

// sweepRun is one run of a command.
type sweepRun struct {
	site   *simSite
	cancel func()
	full   bool
	calls  []simstore.Call
	err    error
}

func (r *sweepRun) die(call *simstore.Held, end func()) error {
	_ = call.Do()
	end()
	r.cancel()
	return simstore.ErrKilled
}

// runCommand lets calls through in order of arrival. The first that chosen picks meets the fault.
func (s *simSite) runCommand(ctx context.Context, command sweepCommand, chosen func(int, simstore.Call) bool, fault sweepFault) *sweepRun {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, gate := &sweepRun{site: s, cancel: cancel}, simstore.NewGate(func(simstore.Call) bool { return true })
	options, done := s.optionsFor(gate.Start(s.world)), make(chan error, 1)
	go func() { done <- command(ctx, options) }()
	var pace simPace
	for began, met := time.Now(), false; ; {
		held := gate.Settle()
		switch {
		case len(held) == 0 && len(done) > 0:
			r.err = <-done
			return r
		case time.Since(began) > 24*time.Hour:
			panic(fmt.Sprint("a command never ends; its last calls: ", r.calls[max(0, len(r.calls)-20):]))
		case len(held) == 0:
			pace.wait()
			continue
		}
		call := held[0]
		pace.saw(call.Call)
		switch r.calls = append(r.calls, call.Call); {
		case !met && chosen(len(r.calls)-1, call.Call):
			met = true
			call.Reply(fault.meet(r, call))
		case r.full && takesRoom(call.Op, simKind{}):
			call.Reply(syscall.ENOSPC)
		default:
			call.Reply(call.Do())
		}
	}
}

func (s *simSite) runUntroubled(ctx context.Context, command sweepCommand) *sweepRun {
	return s.runCommand(ctx, command, func(int, simstore.Call) bool { return false }, sweepFault{})
}

type sweep struct {
	sweepCase
	t     *testing.T
	kind  simKind
	start *simSite
	now   time.Time
	// before and after are the table as the case sees it.
	before, after string
	// recovered holds what each state of the storage was found to be, since many faults leave the same.
	recovered map[[32]byte]sweepOutcome
}

// sweepOutcome is the table as it was first found, and once the next write had seen to it.
type sweepOutcome struct {
	found, settled string
	err            error
}

func newSweep(t *testing.T, kind simKind, c sweepCase) *sweep {
	s := &sweep{sweepCase: c, t: t, kind: kind, start: newSimSite(kind, c.definition, 0), recovered: map[[32]byte]sweepOutcome{}}
	for i, step := range c.setup {
		if err := step(t.Context(), s.start); err != nil {
			t.Fatalf("step %d of the setup: %v", i+1, err)
		}
		time.Sleep(time.Second)
	}
	s.now = s.start.clock.Now()
	return s
}

func (s *sweep) run(random *rand.Rand) {
	ctx := s.t.Context()
	clean := s.start.fork(s.now).runUntroubled(ctx, s.command)
	clean.site.world.Crash(nil)
	s.before, s.after = must(s.observe(ctx, s.start.fork(s.now))), must(s.observe(ctx, clean.site))
	if rows, _, _ := strings.Cut(s.after, ";"); clean.err != nil || rows != s.rows {
		s.t.Fatalf("with no fault but a power cut at the end, the table holds %q, want %q; error %v", rows, s.rows, clean.err)
	}
	if !slices.ContainsFunc(clean.calls, s.does) || s.erases != "" && s.wantErased(ctx, s.start) == nil {
		s.t.Fatalf("the command does not do what the case is about, in %d calls", len(clean.calls))
	}
	points := s.points(clean.calls)
	if !*sweepAll {
		random.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
		points = points[:min(len(points), sweepShareFaults)]
	}
	failures := 0
	for _, p := range points {
		r := s.start.fork(s.now).runCommand(ctx, s.command, func(i int, _ simstore.Call) bool { return i == p.call }, p.fault)
		if len(r.calls) <= p.call || r.calls[p.call] != clean.calls[p.call] {
			s.t.Fatalf("the command does not repeat its calls up to number %d, %v", p.call, clean.calls[p.call])
		}
		if err := s.judge(ctx, r); err != nil {
			s.t.Errorf("call %d, %v, %s; the command gives %v: %v", p.call, clean.calls[p.call], p.fault.name, r.err, err)
			if failures++; failures == 3 {
				s.t.FailNow()
			}
		}
	}
	s.t.Logf("%d faults at %d calls left %d states", len(points), len(clean.calls), len(s.recovered))
}

type sweepPoint struct {
	call  int
	fault sweepFault
}

func (s *sweep) points(calls []simstore.Call) (points []sweepPoint) {
	for i, call := range calls {
		for _, fault := range sweepFaults {
			if fault.suits(call.Op, s.kind) {
				points = append(points, sweepPoint{i, fault})
			}
		}
	}
	return points
}

func (s *sweep) judge(ctx context.Context, r *sweepRun) error {
	if errors.Is(r.err, ErrCorrupt) {
		return errors.New("a fault passes for damage")
	}
	if r.err == nil { // what was acknowledged must outlast a power cut
		r.site.world.Crash(nil)
		if err := s.wantErased(ctx, r.site); err != nil {
			return err
		}
	}
	state := r.site.world.Digest()
	outcome, known := s.recovered[state]
	if !known {
		outcome = s.recover(ctx, r.site)
		s.recovered[state] = outcome
	}
	allowed := [][2]string{{s.before, s.before}}
	if s.again {
		allowed[0][1] = s.after
	}
	if r.err == nil {
		allowed = [][2]string{{s.after, s.after}}
	} else if errors.Is(r.err, ErrOutcomeUnknown) {
		allowed = append(allowed, [2]string{s.before, s.after}, [2]string{s.after, s.after})
	}
	if outcome.err == nil && !slices.Contains(allowed, [2]string{outcome.found, outcome.settled}) {
		return fmt.Errorf("the table is found as %q and settles as %q; it was %q and was to be %q", outcome.found, outcome.settled, s.before, s.after)
	}
	return outcome.err
}

func (s *sweep) wantErased(ctx context.Context, site *simSite) error {
	if s.erases == "" {
		return nil
	}
	for _, path := range site.world.Paths() {
		if bytes.Contains(must(storage.ReadFile(ctx, site.world.Start(nil).Storage(), path)), []byte(s.erases)) {
			return fmt.Errorf("%s still holds %q", path, s.erases)
		}
	}
	return nil
}

// observe gives the rows and then, after a semicolon, whatever else a command may change.
func (s *sweep) observe(ctx context.Context, site *simSite) (seen string, err error) {
	err = site.calmly(ctx, func(ctx context.Context, table *simTable) error {
		rows, err := simScan(ctx, table, Query{Where: "id != 'z'"})
		if seen = rows + ";"; err == nil && s.also != nil {
			var more string
			more, err = s.also(ctx, table)
			seen += more
		}
		return err
	})
	if errors.Is(err, ErrNotFound) && s.setup == nil {
		return "", nil
	}
	return seen, err
}

func (s *sweep) recover(ctx context.Context, site *simSite) (o sweepOutcome) {
	if o.found, o.err = s.observe(ctx, site); o.err != nil {
		return sweepOutcome{err: fmt.Errorf("reopening: %w", o.err)}
	}
	if s.again {
		time.Sleep(3 * time.Minute) // for a heartbeat to run out, where no OS lock tells of its owner's end
		if err := cmp.Or(site.runUntroubled(ctx, s.command).err, s.wantErased(ctx, site)); err != nil {
			return sweepOutcome{err: fmt.Errorf("the second run: %w", err)}
		}
	}
	if err := site.runUntroubled(ctx, withTable(upserting("z@1/n"))).err; err != nil {
		return sweepOutcome{err: fmt.Errorf("the next write: %w", err)}
	}
	if o.settled, o.err = s.observe(ctx, site); o.err == nil {
		rows, _, _ := strings.Cut(o.settled, ";")
		o.err = site.wantHealthy(ctx, strings.TrimSpace(rows+" z@1/n"))
	}
	return o
}
