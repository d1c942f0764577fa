package commit

import (
	"context"
	"slices"
)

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
