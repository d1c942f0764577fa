package simstore

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// Bubble is [synctest.Test] for code that reads or writes Parquet, and must not
// run beside other tests. Pooled zstd codecs hold channels, and to use a bubble's
// channel outside it is fatal; two collections empty the pools.
func Bubble(t *testing.T, test func(*testing.T)) {
	defer runtime.GC()
	defer runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(600)) // little stays alive, so the default collects all the time
	synctest.Test(t, test)
}

// Gate holds storage calls until a loop lets them go on. It works in a [Bubble].
type Gate struct {
	holds func(Call) bool

	mu      sync.Mutex
	arrived []*Held
	held    []*Held
}

// NewGate returns a gate for the calls that holds picks. The others go straight on.
func NewGate(holds func(Call) bool) *Gate { return &Gate{holds: holds} }

// Start returns a new process whose calls pass through the gate.
func (g *Gate) Start(w *World) *Process {
	p := w.Start(nil)
	p.gate = g
	return p
}

// Held is a call that waits for its reply.
type Held struct {
	Call
	Process *Process
	ctx     context.Context
	apply   func() error
	reply   chan error
}

func (g *Gate) hold(h *Held) error {
	h.reply = make(chan error)
	g.mu.Lock()
	g.arrived = append(g.arrived, h)
	g.mu.Unlock()
	return <-h.reply
}

// Settle waits until every goroutine is blocked, and returns the held calls in an
// order that Go's scheduler has no part in. It fails the calls of killed processes,
// and new ones whose context has ended; an older one is under way, and stays.
func (g *Gate) Settle() []*Held {
	for {
		synctest.Wait()
		g.mu.Lock()
		arrived := g.arrived
		g.arrived = nil
		g.mu.Unlock()
		slices.SortFunc(arrived, func(a, b *Held) int {
			return cmp.Or(cmp.Compare(a.Process.number, b.Process.number), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Op, b.Op))
		})
		ended := slices.DeleteFunc(slices.Clone(arrived), func(h *Held) bool { return h.ctx.Err() == nil })
		g.held = append(g.held, arrived...)
		for _, h := range ended {
			h.Reply(h.ctx.Err())
		}
		killed := slices.DeleteFunc(slices.Clone(g.held), func(h *Held) bool { return !h.Process.Killed() })
		for _, h := range killed {
			h.Reply(ErrKilled)
		}
		if len(ended)+len(killed) == 0 {
			return slices.Clone(g.held)
		}
	}
}

// Do makes the call take effect, and returns what it would reply. It may come after
// Reply, as a request may reach a server after its sender has given up or died,
// but it has no effect after its context's deadline.
func (h *Held) Do() error {
	if deadline, ok := h.ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	w := h.Process.world
	w.mu.Lock()
	defer w.mu.Unlock()
	return h.apply()
}

// Reply ends the call.
func (h *Held) Reply(err error) {
	g := h.Process.gate
	g.held = slices.DeleteFunc(g.held, func(other *Held) bool { return other == h })
	h.reply <- err
}

// Changes reports whether a kind of call can alter what is stored or durable.
func (op Op) Changes() bool {
	return op == Commit || op == Delete || op == Sync || op == Claim || op == Swap
}
