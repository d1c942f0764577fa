package commit

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/lock"
	"github.com/parkalake/parka/timeline"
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

// claimer is nil on storage without OS locks.
func (e *Env) claimer() storage.Claimer {
	claimer, _ := e.Store.(storage.Claimer)
	return claimer
}

// own takes an instant over, or returns nil if its owner is alive. The heartbeat
// of a completed one says nothing.
func (h *Hold) own(ctx context.Context, instant string) (*presence, error) {
	if listed, _ := h.Timeline.Find(instant); listed.State != timeline.Completed {
		if beat, err := h.env.heartbeat(ctx, instant); err != nil || h.env.isBeating(beat) {
			return nil, err
		}
	}
	return h.env.claim(ctx, instant)
}

func (e *Env) claim(ctx context.Context, instant string) (_ *presence, err error) {
	if !layout.IsTime(instant) {
		return nil, errs.New(errs.ErrCorrupt, "a plan on the timeline of %s names %q, which is no instant", e.Store.Location(""), instant)
	}
	release := func() {}
	if claimer := e.claimer(); claimer != nil {
		if release, err = claimer.Claim(ctx, claimOf(instant)); release == nil {
			return nil, err
		}
	}
	return &presence{env: e, instant: instant, release: release, stop: func() {}}, nil
}

// heartbeat returns nil if the instant has none.
func (e *Env) heartbeat(ctx context.Context, instant string) (*storage.Entry, error) {
	beats, err := e.Store.List(ctx, layout.Heartbeats)
	if i := slices.IndexFunc(beats, func(beat storage.Entry) bool { return beat.Name == instant }); i >= 0 {
		return &beats[i], nil
	}
	return nil, err
}

// isBeating reports whether a heartbeat shows its owner alive. Hudi's files are
// empty. Ours are not, and where there is an OS lock that speaks for them.
func (e *Env) isBeating(beat *storage.Entry) bool {
	switch {
	case beat == nil, beat.Size == int64(len(givenUp)), beat.Size > 0 && e.claimer() != nil:
		return false
	default:
		return e.Clock.Now().Sub(beat.Modified) < heartbeatExpiry
	}
}

// givenUp replaces the heartbeat of a writer that has stopped, so that the next need not wait it out.
var givenUp = []byte("parka: given up\n")

// beat syncs the content: a file that came back empty from a power cut would pass for Spark's.
func (p *presence) beat(ctx context.Context, content []byte) error {
	options := storage.CreateOptions{Scratch: scratchOf(p.instant)}
	return storage.WriteFile(ctx, p.env.Store, heartbeatOf(p.instant), content, options)
}

func (p *presence) startHeartbeat(ctx context.Context) error {
	if err := p.beat(ctx, lock.Signature); err != nil {
		return err
	}
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	p.beating.Go(func() {
		for (SystemClock{}).Sleep(ctx, heartbeatEvery) == nil {
			if err := p.beat(ctx, lock.Signature); err != nil && ctx.Err() == nil {
				p.env.Log.Warn("missed a heartbeat", "instant", p.instant, "error", err)
			}
		}
	})
	return nil
}

// abandon gives the instant up as a killed process would, for the next writer to clear away.
func (p *presence) abandon(ctx context.Context) {
	p.stop()
	p.beating.Wait()
	if p.env.claimer() == nil {
		_ = p.beat(context.WithoutCancel(ctx), givenUp) // otherwise it runs out
	}
	p.release()
}

// finish gives the instant up and removes its working files. The sign of life goes
// last, since it is by that file that the next writer finds what is left.
func (p *presence) finish(ctx context.Context) {
	p.stop()
	p.beating.Wait()
	release := sync.OnceFunc(p.release)
	defer release()
	working, sign := []string{markersOf(p.instant)}, heartbeatOf(p.instant)
	if p.env.claimer() != nil {
		working, sign = append(working, sign, scratchOf(p.instant)), claimOf(p.instant)
	}
	ctx = context.WithoutCancel(ctx)
	err := parallel.Each(ctx, smallWritesAtOnce, len(working), func(_ context.Context, i int) error { return p.env.Store.Delete(ctx, working[i]) })
	if runtime.GOOS == "windows" { // which deletes no open file
		release()
	}
	if err == nil {
		err = p.env.Store.Delete(ctx, sign)
	}
	if err != nil {
		p.env.Log.Warn("working files are left behind; the next write removes them", "instant", p.instant, "error", err)
	}
}

// signsOfLife returns the instants for which a writer of Parka's, dead or alive, has left one.
func (e *Env) signsOfLife(ctx context.Context) (instants []string, err error) {
	if e.claimer() == nil {
		beats, err := e.Store.List(ctx, layout.Heartbeats)
		for _, beat := range beats {
			if beat.Size > 0 && layout.IsTime(beat.Name) {
				instants = append(instants, beat.Name)
			}
		}
		return instants, err
	}
	claims, err := e.Store.List(ctx, layout.Claims)
	for _, claim := range claims {
		if instant, isClaim := strings.CutSuffix(claim.Name, claimSuffix); isClaim && layout.IsTime(instant) {
			instants = append(instants, instant)
		}
	}
	return instants, err
}
