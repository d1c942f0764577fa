package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parkalake/parka/internal/simstore"
)

// simActor does one job after another. It keeps its process and its open table
// for a while, so that what a Table remembers can go stale.
type simActor struct {
	name     string
	jobsLeft int
	nextJob  func() *simJob
	job      *simJob

	process *simstore.Process
	// earlier holds all its processes, since background work may outlast a job.
	earlier []*simstore.Process
	options Options
	table   *simTable
	cancel  func()

	// troubled is set if a call of the job was made to fail.
	troubled bool
	// stalled is the one call that waits, or nil if all do.
	stalled                   *simstore.Held
	stalledUntil, cutOffUntil time.Time
	// startsAt is the step before which it rests, unless all do.
	startsAt int
}

type simJob struct {
	name string
	verb simVerb
	// event is nil for upkeep, which must change no row.
	event *simEvent
	done  chan error
	// pauseIn counts down the calls to one before which the job lets others get ahead.
	// Of a read only those on data files count.
	pauseIn int
}

func (s *simulation) cast() []*simActor {
	upkeep := func(name string, verbs ...simVerb) *simActor {
		return &simActor{name: name + "er", jobsLeft: s.random.IntN(3), nextJob: func() *simJob { return &simJob{name: name, verb: oneOf(s.random, verbs...)} }}
	}
	actors := []*simActor{
		upkeep("compact", compacting, compacting, planning),
		upkeep("cluster", clustering),
		upkeep("clean", cleaning, maintaining, maintaining),
		{name: "reader", jobsLeft: 4, nextJob: s.newRead},
	}
	for i := range 2 + s.random.IntN(2) {
		actors = append(actors, &simActor{name: fmt.Sprint("writer", i+1), jobsLeft: 2 + s.random.IntN(2), nextJob: s.newWrite})
	}
	for _, a := range actors[:len(actors)-2] {
		a.startsAt = s.random.IntN(400)
	}
	return actors
}

func (s *simulation) actorOf(process *simstore.Process) *simActor {
	return s.actors[slices.IndexFunc(s.actors, func(a *simActor) bool { return slices.Contains(a.earlier, process) })]
}

func (s *simulation) newRead() *simJob {
	event, query := &simEvent{read: true, only: oneOf(s.random, "", "", "", "", "a", "d")}, Query{}
	switch event.only {
	case "a": // a filter is planned from the metadata table
		query = Query{Where: "id = ?", Args: []any{event.only}}
	case "d": // and a key from the record index
		query = Query{Keys: []string{event.only}}
	}
	return &simJob{name: "read", event: event, pauseIn: 1 + s.random.IntN(6), verb: func(ctx context.Context, table *simTable) (err error) {
		event.saw, err = simScan(ctx, table, query)
		return err
	}}
}

// newWrite gives each write an ordering value of its own, which its rows are known by.
func (s *simulation) newWrite() *simJob {
	s.writes++
	var rows []simRow
	for _, key := range s.random.Perm(5)[:1+s.random.IntN(3)] {
		rows = append(rows, simRow{ID: string(rune('a' + key)), TS: s.writes, Region: oneOf(s.random, "n", "n", "s")})
	}
	if s.random.IntN(4) == 0 {
		return &simJob{name: "write", event: &simEvent{deletes: rows[:1]}, verb: func(ctx context.Context, table *simTable) error {
			return dropResult(table.DeleteKeys(ctx, rows[:1]))
		}}
	}
	return &simJob{name: "write", event: &simEvent{upserts: rows}, verb: upserting(simText(rows))}
}

// turnOver ends an actor's job or starts its next, and reports whether it did.
func (s *simulation) turnOver(ctx context.Context, a *simActor) bool {
	switch {
	case a.job != nil && len(a.job.done) > 0:
		s.record(a, <-a.job.done)
		a.job, a.startsAt = nil, s.step+oneOf(s.random, 0, s.random.IntN(100), s.random.IntN(400))
		return true
	case a.job != nil || a.jobsLeft == 0 || time.Now().Before(a.cutOffUntil):
		return false
	case s.step < a.startsAt && slices.ContainsFunc(s.actors, s.hasWorkBefore(a)):
		return false
	}
	a.jobsLeft--
	if a.process == nil || a.process.Killed() || a.table == nil {
		a.process = s.gate.Start(s.world)
		a.earlier, a.options = append(a.earlier, a.process), s.optionsFor(a.process)
		a.options.Definition, a.options.Logger = Definition{}, s.logger(a.name)
	}
	job, closes := a.nextJob(), a.jobsLeft == 0 || s.random.IntN(3) == 0
	job.pauseIn = cmp.Or(job.pauseIn, 1+s.random.IntN(250))
	a.job, a.troubled, job.done = job, false, make(chan error, 1)
	if s.note("%s begins to %s", a.name, job.name); job.event != nil {
		job.event.who, job.event.began = a.name, s.step
	}
	ctx, a.cancel = context.WithCancel(ctx)
	go func() { job.done <- a.do(ctx, job, closes) }()
	return true
}

// hasWorkBefore picks the actors that a resting one waits for.
func (s *simulation) hasWorkBefore(a *simActor) func(*simActor) bool {
	return func(other *simActor) bool {
		if time.Now().Before(other.stalledUntil) || time.Now().Before(other.cutOffUntil) {
			return false
		}
		return other.job != nil || other.jobsLeft > 0 && other.startsAt < a.startsAt
	}
}

func (a *simActor) do(ctx context.Context, job *simJob, closes bool) (err error) {
	defer a.cancel()
	if a.table != nil && a.table.env.Store != a.options.Storage { // killed between jobs
		_, a.table = a.table.Close(), nil
	}
	if a.table == nil {
		if a.table, err = OpenTyped[simRow](ctx, "items", a.options); err != nil {
			return err
		}
	}
	if err = job.verb(ctx, a.table); closes {
		_, a.table = a.table.Close(), nil
	}
	return err
}

// record notes how a job ended. Beside other processes a job may lose, and no more.
func (s *simulation) record(a *simActor, err error) {
	s.note("%s has finished: %v", a.name, err)
	outcome := "refused"
	if err == nil {
		outcome = "done"
	} else if errors.Is(err, ErrOutcomeUnknown) {
		outcome = "unknown"
	}
	s.counts[a.job.name+" "+outcome]++
	excused := errors.Is(err, ErrExpired) || a.job.name != "read" && errors.Is(err, ErrConflict)
	if errors.Is(err, ErrCorrupt) || outcome == "refused" && !excused && !a.troubled {
		s.faults = append(s.faults, fmt.Errorf("at step %d %s fails: %w", s.step, a.name, err))
	}
	if e := a.job.event; e != nil && outcome != "refused" {
		e.end, e.unknown = s.step, outcome == "unknown"
		s.events = append(s.events, *e)
	}
}
