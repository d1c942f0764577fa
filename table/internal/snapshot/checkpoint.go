package snapshot

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/timeline"
)

// CheckpointsKey is where a commit's extra metadata holds callers' checkpoints,
// as a JSON object. Each of Parka's commits has it and carries all of them forward.
const CheckpointsKey = "parka.checkpoints"

// Checkpoints returns the callers' checkpoints by name, in a map of the caller's own.
func (s *Snapshot) Checkpoints(ctx context.Context) (map[string]string, error) {
	checkpoints, found, err := s.newestCheckpoints(ctx, s.Timeline.Commits())
	if found || err != nil {
		return checkpoints, err
	}
	history, err := s.Timeline.History(ctx)
	if err != nil {
		return nil, err
	}
	checkpoints, _, err = s.newestCheckpoints(ctx, slices.DeleteFunc(history, func(i timeline.Instant) bool { return !i.Action.WritesData() }))
	return checkpoints, err
}

func (s *Snapshot) newestCheckpoints(ctx context.Context, commits []timeline.Instant) (map[string]string, bool, error) {
	checkpoints := map[string]string{}
	for _, commit := range slices.Backward(commits) {
		metadata, err := s.Timeline.CommitMetadata(ctx, commit)
		if err != nil {
			return nil, false, err
		}
		if text, ok := metadata.Extra[CheckpointsKey]; ok {
			if err := json.Unmarshal([]byte(text), &checkpoints); err != nil || checkpoints == nil {
				return nil, false, errs.New(errs.ErrCorrupt, "%s: %s is not a JSON object of strings", s.Store.Location(commit.Path()), CheckpointsKey)
			}
			return checkpoints, true, nil
		}
	}
	return checkpoints, false, nil
}
