package table

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/simstore"
)

// simMustHappen keeps the simulation from passing because nothing happens in it.
var simMustHappen = []string{
	"fails", "loses its reply", "stalls", "stalls with its process", "is cut off", "is killed", "is cancelled", "arrives late",
	"reader misses a file", "write done", "write refused", "write unknown", "read done", "compact done", "cluster done", "clean done",
}

// lateCall has failed for its caller, and has yet to reach the server.
type lateCall struct {
	*simstore.Held
	at time.Time
}

func (s *simulation) arrives(call lateCall) bool {
	if time.Now().Before(call.at) {
		return false
	}
	s.note("late: %s %s: %v", call.Op, call.Path, call.Do())
	return true
}

// holdsBack reports whether a call must wait for a stall to end.
func (a *simActor) holdsBack(call *simstore.Held) bool {
	return time.Now().Before(a.stalledUntil) && (a.stalled == nil || a.stalled == call)
}

// serve decides what becomes of a call.
func (s *simulation) serve(a *simActor, call *simstore.Held) {
	chance := s.trouble
	if !call.Op.Changes() {
		chance /= 4
	} else if strings.HasSuffix(call.Path, "commit") { // a completed instant, on which the most hangs
		chance *= 8
	}
	if a.job != nil && (a.job.name != "read" || isDataFile(call.Path)) {
		if a.job.pauseIn--; a.job.pauseIn == 0 {
			a.stalled, a.stalledUntil = nil, time.Now().Add(oneOf(s.random, 10*time.Millisecond, 100*time.Millisecond, 2*time.Second))
			return
		}
	}
	var err error
	switch {
	case time.Now().Before(a.cutOffUntil):
		a.troubled, err = true, errInjected
	case s.troubles > 0 && s.random.Float64() < chance:
		s.troubles--
		s.befall(a, call)
		return
	default:
		err = call.Do()
		a.troubled = a.troubled || errors.Is(err, context.DeadlineExceeded) // it stalled until it timed out
		if errors.Is(err, fs.ErrNotExist) && isDataFile(call.Path) {
			s.counts[strings.TrimRight(a.name, "123")+" misses a file"]++
		}
	}
	s.note("%s: %s %s: %v", a.name, call.Op, call.Path, err)
	call.Reply(err)
}

func (s *simulation) befall(a *simActor, call *simstore.Held) {
	what := oneOf(s.random, "fails", "loses its reply", "stalls", "stalls with its process", "stalls with its process", "is cut off", "is killed", "is cancelled", "arrives late")
	if what == "arrives late" && (!s.kind.objects || !call.Op.Changes()) {
		what = "fails"
	}
	// The longer ones outlast a heartbeat and a lease.
	duration := oneOf(s.random, time.Second, 45*time.Second, 3*time.Minute, 7*time.Minute)
	s.counts[what]++
	s.note("%s: %s %s %s (%s)", a.name, call.Op, call.Path, what, duration)
	switch what {
	case "stalls":
		a.stalled, a.stalledUntil = call, time.Now().Add(duration)
		return
	case "stalls with its process":
		a.stalled, a.stalledUntil = nil, time.Now().Add(duration)
		return
	case "loses its reply":
		_ = call.Do()
	case "arrives late":
		s.late = append(s.late, lateCall{call, time.Now().Add(oneOf(s.random, time.Millisecond, 20*time.Millisecond, time.Second))})
	case "is cut off":
		if s.random.IntN(2) == 0 {
			_ = call.Do()
		}
		a.cutOffUntil = time.Now().Add(duration)
	case "is killed":
		_ = call.Do()
		a.process.Kill()
		a.cancel()
	case "is cancelled":
		a.troubled = true
		a.cancel()
		s.gate.Settle()
		call.Reply(call.Do())
		return
	}
	a.troubled = true
	call.Reply(errInjected)
}
