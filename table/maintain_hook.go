package table

import (
	"context"
	"maps"
	"sync"

	"github.com/parkalake/parka/internal/config"
)

// hook runs Options.AfterCommit, one call at a time.
type hook struct {
	call func(context.Context, *Table, map[string]string) error

	mu                     sync.Mutex
	running, again, warned bool
}

// afterCommit makes no storage call itself, and belongs between enter and leave.
// The hook outlives ctx.
func (t *Table) afterCommit(ctx context.Context) {
	h := &t.hook
	h.mu.Lock()
	defer h.mu.Unlock()
	switch last := t.env.Last(); {
	case h.running:
		h.again = true
	case h.call != nil:
		h.running = true
		t.running.Go(func() { t.runHook(context.WithoutCancel(ctx)) })
	case !h.warned && last != nil && last.Config.Properties[config.KeyCatalog] != "":
		h.warned = true
		t.env.Log.Warn("the table names a catalog, but nothing keeps it current; set Options.AfterCommit to catalog.Hook")
	}
}

func (t *Table) runHook(ctx context.Context) {
	for again := true; again; {
		if err := t.callHook(ctx); err != nil {
			t.env.Log.Warn("what was committed stands, but " + err.Error())
		}
		t.hook.mu.Lock()
		again = t.hook.again
		t.hook.running, t.hook.again = again, false
		t.hook.mu.Unlock()
	}
}

func (t *Table) callHook(ctx context.Context) (err error) {
	last := t.env.Last()
	if last == nil {
		if last, err = t.env.Snapshot(ctx); err != nil {
			return err
		}
	}
	// A handle of its own stays open while Close waits, and its commits call no hook.
	handle := &Table{env: t.env, noEvolve: t.noEvolve, turn: t.turn, upkeep: upkeep{off: true}, hook: hook{warned: true}}
	defer handle.Close()
	return t.hook.call(ctx, handle, maps.Clone(last.Config.Properties))
}
