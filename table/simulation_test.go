package table

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/simstore"
)

var (
	simFirst = flag.Uint64("sim.first", 1, "the simulation's first seed")
	simSeeds = flag.Uint64("sim.seeds", 64, "how many seeds to simulate")
	simTrace = flag.Bool("sim.trace", false, "print every step of each seed")
)

// TestSimulation interleaves writers, upkeep and readers at every storage call, with
// stalls, lost leases, lost replies and kills, and holds what they saw against a map.
func TestSimulation(t *testing.T) {
	simstore.Bubble(t, func(t *testing.T) {
		counts := map[string]int{}
		for seed := *simFirst; seed < *simFirst+*simSeeds; seed++ {
			s := newSimulation(t, seed, counts)
			err := s.run(t.Context())
			if *simTrace {
				t.Logf("seed %d:\n%s", seed, strings.Join(s.trace, "\n"))
			}
			if err != nil {
				t.Errorf("seed %d (%s): %v\nreplay it with -run 'TestSimulation$' -sim.first %[1]d -sim.seeds 1 -sim.trace -v", seed, s.setting, err)
			}
		}
		t.Log(counts)
		for _, wanted := range slices.Concat(simMustHappen, conditionsMustHappen) {
			if *simSeeds >= 64 && counts[wanted] == 0 {
				t.Errorf("no seed had %q", wanted)
			}
		}
	})
}

// Each of these seeds has shown a fault of a holder that outlived its lease, or of a late request.
func TestSimulationsThatFoundFaults(t *testing.T) {
	simstore.Bubble(t, func(t *testing.T) {
		for _, seed := range []uint64{253, 727, 2855, 5671, 8945} {
			if err := newSimulation(t, seed, map[string]int{}).run(t.Context()); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}

func TestASimulationReplays(t *testing.T) {
	simstore.Bubble(t, func(t *testing.T) {
		for seed := *simFirst; seed < *simFirst+max(1, *simSeeds/8); seed++ {
			var traces [2][]string
			for i := range traces {
				s := newSimulation(t, seed, map[string]int{})
				_ = s.run(t.Context()) // a failure must replay too
				traces[i] = s.trace
			}
			wantSame(t, fmt.Sprint("the steps of seed ", seed), traces[1], traces[0])
		}
	})
}

type simulation struct {
	*simSite
	kind    simKind
	setting string
	under   *conditions
	random  *rand.Rand
	gate    *simstore.Gate
	actors  []*simActor
	// focus is the chance that the last process also makes the next call, and
	// trouble the chance that something befalls a call.
	focus, trouble float64
	troubles       int
	last           *simstore.Process
	late           []lateCall
	pace           simPace

	step   int
	writes int64
	events []simEvent
	faults []error
	trace  []string
	counts map[string]int
}

func newSimulation(t *testing.T, seed uint64, counts map[string]int) *simulation {
	random := rand.New(rand.NewPCG(seed, 1))
	kind := simKinds()[seed%uint64(len(simKinds()))]
	definition := Definition{Type: oneOf(random, MergeOnRead, MergeOnRead, CopyOnWrite), Index: oneOf(random, GlobalIndex, GlobalIndex, PartitionIndex)}
	if definition.Settings = map[string]string{}; random.IntN(3) > 0 {
		maps.Copy(definition.Settings, impatient)
	}
	if kind.metadata && random.IntN(3) > 0 { // only the list of files, which is quicker
		definition.Settings[config.KeyColumnStatsEnable], definition.Settings[config.KeyRecordIndexEnable] = "false", "false"
	}
	s := &simulation{
		simSite: newSimSite(kind, definition, seed), kind: kind, random: random, counts: counts,
		focus: oneOf(random, 0.5, 0.9, 0.98), trouble: oneOf(random, 0, 0.01, 0.02, 0.05), troubles: 6,
	}
	s.options.NoMaintain = random.IntN(4) > 0
	s.under = newConditions(t.TempDir(), seed)
	s.options = s.under.apply(s.options)
	s.setting = fmt.Sprintf("%s, %s, %s index, upkeep after writes: %t, %s", kind, definition.Type, definition.Index, !s.options.NoMaintain, s.under)
	s.gate = simstore.NewGate(kind.matters)
	s.actors = s.cast()
	return s
}

// matters picks the calls whose order can make a difference.
func (k simKind) matters(call simstore.Call) bool {
	_, isData := filegroup.ParseFile("", path.Base(call.Path))
	switch call.Op {
	case simstore.Write:
		return false
	case simstore.Create: // the files of one write then take turns at the processor
		return isData
	case simstore.Read: // on a disk, an open file cannot be taken away
		return isData && k.objects
	}
	return true
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *simulation) note(format string, args ...any) {
	s.trace = append(s.trace, fmt.Sprintf("%5d %s ", s.step, s.clock.Now().UTC().Format("150405.000"))+fmt.Sprintf(format, args...))
}

func (s *simulation) run(ctx context.Context) error {
	defer s.under.end(s.counts)
	first := simEvent{who: "the first write", upserts: simRows("a@0/n b@0/n c@0/s")}
	s.events = append(s.events, first)
	if err := errors.Join(s.create(ctx), s.calmly(ctx, upserting(simText(first.upserts)))); err != nil {
		return err
	}
	for began := time.Now(); s.advance(ctx); s.step++ {
		if s.step > 100_000 || time.Since(began) > 100*time.Hour {
			panic(fmt.Sprintf("seed %d never ends:\n%s", s.seed, strings.Join(s.trace[len(s.trace)-50:], "\n")))
		}
	}
	s.faults = append(s.faults, s.finish(ctx))
	if !(simModel{index: s.options.Definition.Index}).explains(s.events) {
		history := ""
		for _, e := range s.events {
			history += "\n" + e.String()
		}
		s.faults = append(s.faults, fmt.Errorf("no order of the writes explains the reads:%s", history))
	}
	return errors.Join(s.faults...)
}

// advance takes one step, and reports whether there are more.
func (s *simulation) advance(ctx context.Context) bool {
	held := s.gate.Settle()
	s.under.strike(150)
	s.late = slices.DeleteFunc(s.late, s.arrives)
	busy := len(held)+len(s.late) > 0
	for _, a := range s.actors {
		if s.turnOver(ctx, a) {
			return true
		}
		busy = busy || a.job != nil || a.jobsLeft > 0
	}
	ready := slices.DeleteFunc(held, func(call *simstore.Held) bool { return s.actorOf(call.Process).holdsBack(call) })
	if len(ready) == 0 {
		s.pace.wait()
		return busy
	}
	same := slices.DeleteFunc(slices.Clone(ready), func(call *simstore.Held) bool { return call.Process != s.last })
	if len(same) > 0 && s.random.Float64() < s.focus {
		ready = same
	}
	call := oneOf(s.random, ready...)
	s.last = call.Process
	s.pace.saw(call.Call)
	s.serve(s.actorOf(call.Process), call)
	if s.random.IntN(8) == 0 { // calls take time
		s.gate.Settle()
		time.Sleep(time.Millisecond)
	}
	return true
}

// finish checks that the table needs no help, whatever has befallen it.
func (s *simulation) finish(ctx context.Context) error {
	last := simEvent{who: "the last write", began: s.step + 1, end: s.step + 2, upserts: simRows("z@0/n")}
	if err := s.runUntroubled(ctx, withTable(upserting(simText(last.upserts)))).err; err != nil {
		return fmt.Errorf("the last write: %w", err)
	}
	read := simEvent{who: "the last read", began: s.step + 3, end: s.step + 4, read: true}
	err := s.calmly(ctx, func(ctx context.Context, table *simTable) (err error) {
		read.saw, err = simScan(ctx, table, Query{})
		return err
	})
	if err != nil {
		return fmt.Errorf("the last read: %w", err)
	}
	s.events = append(s.events, last, read)
	s.note("the files are %s", s.world.Paths())
	return s.wantHealthy(ctx, read.saw)
}

// logger puts what the library logs in the trace, when that is to be printed.
func (s *simulation) logger(who string) *slog.Logger {
	if !*simTrace {
		return nil
	}
	return slog.New(slog.NewTextHandler(simLog{s, who}, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

type simLog struct {
	*simulation
	who string
}

func (l simLog) Write(line []byte) (int, error) {
	_, message, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	l.note("%s logs %s", l.who, message)
	return len(line), nil
}
