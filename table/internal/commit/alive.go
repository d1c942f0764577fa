package commit

import (
	"context"
	"slices"

	"github.com/parkalake/parka/internal/layout"
)

// Traced returns the instants whose owners, dead or alive, have left a heartbeat or a claim.
func (e *Env) Traced(ctx context.Context) ([]string, error) {
	instants, err := e.signsOfLife(ctx)
	if err != nil {
		return nil, err
	}
	beats, err := e.Store.List(ctx, layout.Heartbeats)
	for _, beat := range beats {
		instants = append(instants, beat.Name)
	}
	return instants, err
}

// IsAlive reports whether the owner of a pending instant is at work on it. It leaves no trace.
func (h *Hold) IsAlive(ctx context.Context, instant string) (bool, error) {
	beat, err := h.env.heartbeat(ctx, instant)
	if alive := h.env.isBeating(beat); alive || err != nil || h.env.claimer() == nil {
		return alive, err
	}
	claimed, err := h.env.signsOfLife(ctx)
	if err != nil || !slices.Contains(claimed, instant) {
		return false, err
	}
	release, err := h.env.claimer().Claim(ctx, claimOf(instant))
	if release == nil {
		return err == nil, err
	}
	release()
	return false, nil
}
