package commit

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// YieldsKey is "true" in the extra metadata of a requested clustering whose plan
// gives way to any write to its file groups.
const YieldsKey = "parka.yields"

func (h *Hold) yields(ctx context.Context, pending timeline.Instant) (bool, error) {
	if pending.Action != timeline.Clustering && pending.Action != timeline.ReplaceCommit {
		return false, nil
	}
	path := h.PathOf(timeline.Instant{Time: pending.Time, Action: pending.Action})
	content, err := storage.ReadFile(ctx, h.Store, path)
	if err != nil {
		return false, err
	}
	var requested struct {
		Extra map[string]string `avro:"extraMetadata"`
	}
	if err := avrofile.Decode(content, &requested); err != nil {
		return false, errs.New(errs.ErrCorrupt, "timeline file %s: %w", h.Store.Location(path), err)
	}
	return requested.Extra[YieldsKey] == "true", nil
}

// displacePlans rolls back Parka's clusterings of the changed groups, running or
// not: left on the timeline, Spark could execute one and drop this write's rows.
// Another engine's plan stands, and the write loses.
func (tx *Tx) displacePlans(ctx context.Context, now *Hold, changed []filegroup.ID) error {
	for _, pending := range now.Timeline.Pending() {
		if pending.Action == timeline.Compaction || pending.Time == tx.Instant.Time {
			continue
		}
		planned, err := now.Timeline.PlannedFileIDs(ctx, pending)
		if err != nil {
			return err
		}
		covered := map[filegroup.ID]string{}
		note(covered, planned, pending.Time)
		at := slices.IndexFunc(changed, func(id filegroup.ID) bool { return covered[id] != "" })
		if at < 0 {
			continue
		}
		if err := now.displace(ctx, pending, changed[at]); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hold) displace(ctx context.Context, plan timeline.Instant, group filegroup.ID) error {
	yields, err := h.yields(ctx, plan)
	if err != nil {
		return err
	}
	if yields {
		undoing, err := h.pendingRollbacks(ctx)
		if err == nil {
			err = h.undo(ctx, &rollback{instant: undoing[plan.Time].instant, failed: plan})
		}
		if err != nil {
			return notCommitted(err)
		}
		return h.Reload(ctx)
	}
	beat, err := h.env.heartbeat(ctx, plan.Time)
	if err != nil {
		return err
	}
	if h.env.isBeating(beat) {
		return Lost("instant %s is rewriting file group %s", plan.Time, group.FileID)
	}
	return errs.New(errs.ErrConflict, "the pending %s %s covers file group %s; let its engine finish it, or undo it with: %s %s",
		plan.Action, plan.Time, group.FileID, h.Config.Command("rollback"), plan.Time)
}
