package commit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// Hudi refreshes a heartbeat every minute, and gives up on it after two.
const (
	heartbeatEvery  = 30 * time.Second
	heartbeatExpiry = 2 * time.Minute
)

const claimSuffix = ".claim"

func claimOf(instant string) string     { return layout.Claims + "/" + instant + claimSuffix }
func heartbeatOf(instant string) string { return layout.Heartbeats + "/" + instant }
func markersOf(instant string) string   { return layout.Markers + "/" + instant }

// scratchOf lies outside the markers' folder, since Spark takes all in there for markers.
func scratchOf(instant string) string { return layout.Claims + "/" + instant }

// presence is the ownership of an instant.
type presence struct {
	env     *Env
	instant string
	release func()
	stop    context.CancelFunc
	beating sync.WaitGroup
}

// own takes an instant over, or returns nil if its owner is alive. The caller
// holds the table's lock.
func (e *Env) own(ctx context.Context, instant string) (*presence, error) {
	if alive, err := e.foreignHeartbeat(ctx, instant); alive || err != nil {
		return nil, err
	}
	release, err := e.claim(ctx, claimOf(instant))
	if release == nil {
		return nil, err
	}
	return &presence{env: e, instant: instant, release: release, stop: func() {}}, nil
}

// foreignHeartbeat reports whether another engine is at work on an instant.
// Hudi's heartbeat files are empty. Ours are not, and the OS lock speaks for those.
func (e *Env) foreignHeartbeat(ctx context.Context, instant string) (bool, error) {
	beats, err := e.Store.List(ctx, layout.Heartbeats)
	return slices.ContainsFunc(beats, func(beat storage.Entry) bool {
		return beat.Name == instant && beat.Size == 0 && e.Clock.Now().Sub(beat.Modified) < heartbeatExpiry
	}), err
}

func (p *presence) startHeartbeat(ctx context.Context) error {
	beat := func(ctx context.Context) error {
		options := storage.CreateOptions{Transient: true, Scratch: scratchOf(p.instant)}
		return storage.WriteFile(ctx, p.env.Store, heartbeatOf(p.instant), signature, options)
	}
	if err := beat(ctx); err != nil {
		return err
	}
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	p.beating.Go(func() {
		for (SystemClock{}).Sleep(ctx, heartbeatEvery) == nil {
			if err := beat(ctx); err != nil && ctx.Err() == nil {
				p.env.Log.Warn("missed a heartbeat", "instant", p.instant, "error", err)
			}
		}
	})
	return nil
}

// abandon gives the instant up as a killed process would, for the next writer to clear away.
func (p *presence) abandon() {
	p.stop()
	p.beating.Wait()
	p.release()
}

// finish gives the instant up and removes its working files. The claim goes last,
// since it is by that file that the next writer finds what is left.
func (p *presence) finish(ctx context.Context) {
	p.stop()
	p.beating.Wait()
	defer p.release()
	ctx, store := context.WithoutCancel(ctx), p.env.Store
	err := errors.Join(store.Delete(ctx, markersOf(p.instant)), store.Delete(ctx, heartbeatOf(p.instant)), store.Delete(ctx, scratchOf(p.instant)))
	if err == nil {
		err = store.Delete(ctx, claimOf(p.instant))
	}
	if err != nil {
		p.env.Log.Warn("working files are left behind; the next write removes them", "instant", p.instant, "error", err)
	}
}
