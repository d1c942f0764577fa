package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// AsOf returns the table with only the commits that were requested by time.
func (s *Snapshot) AsOf(ctx context.Context, time string) (*Snapshot, error) {
	return s.rewind(ctx, func(i timeline.Instant) bool { return i.Time <= time })
}

// CompletedBy returns the table with only the commits that had completed by time.
func (s *Snapshot) CompletedBy(ctx context.Context, time string) (*Snapshot, error) {
	return s.rewind(ctx, func(i timeline.Instant) bool { return max(i.Time, i.CompletionTime) <= time })
}

func (s *Snapshot) rewind(ctx context.Context, keep func(timeline.Instant) bool) (*Snapshot, error) {
	line, commits := s.Timeline, s.Timeline.Commits()
	if !slices.ContainsFunc(commits, func(i timeline.Instant) bool { return !keep(i) }) {
		return s, nil
	}
	retained, err := s.isRetained(ctx, keep)
	if err != nil {
		return nil, err
	}
	if !retained { // only the commits themselves can show that nothing is missing
		if line, err = line.WithHistory(ctx); err != nil {
			return nil, err
		}
	}
	view, err := s.over(ctx, line.Filter(keep))
	if err != nil {
		return nil, err
	}
	view.past, view.Current = true, nil
	if len(view.Timeline.Commits()) == 0 {
		return s.beforeAll(ctx, view)
	}
	return view, nil
}

// beforeAll makes sure that a view without commits is of the empty table, and not of a history that was deleted.
func (s *Snapshot) beforeAll(ctx context.Context, view *Snapshot) (*Snapshot, error) {
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if view.Timeline.Committed(file.Instant) {
			return nil, errs.New(errs.ErrExpired, "the timeline of table %s no longer goes back that far; ask for a later time", s.Config.Name)
		}
	}
	empty := *s.Table
	empty.Visible = view.Visible
	view.Table, view.slices.made = &empty, true
	return view, nil
}

// isRetained reports whether a past state lies after all that was archived, and
// no clean has given it up.
func (s *Snapshot) isRetained(ctx context.Context, keep func(timeline.Instant) bool) (bool, error) {
	commits := s.Timeline.Commits()
	// Archiving goes by requested time, so an archived commit may have completed after the oldest active one.
	if len(commits) < 2 || !keep(commits[0]) || !keep(commits[1]) {
		return false, nil
	}
	for _, instant := range s.Timeline.Instants() {
		if instant.Action != timeline.Clean {
			continue
		}
		var plan struct {
			Earliest *struct {
				Time string `avro:"timestamp"`
			} `avro:"earliestInstantToRetain"`
		}
		if err := s.decodePlan(ctx, instant, &plan); err != nil || plan.Earliest == nil {
			return false, err
		}
		if earliest, active := s.Timeline.Find(plan.Earliest.Time); active && !keep(earliest) {
			return false, nil
		}
	}
	return true, nil
}

// lessUndone returns the timeline without the commits that a pending restore or rollback takes back.
func (s *Snapshot) lessUndone(ctx context.Context) (*timeline.Timeline, error) {
	undone := map[string]bool{}
	for _, pending := range s.stored.Pending() {
		if pending.Action != timeline.Restore && pending.Action != timeline.Rollback {
			continue
		}
		var plan undoPlan
		if err := s.decodePlan(ctx, pending, &plan); err != nil {
			return nil, err
		}
		for _, target := range plan.Targets {
			undone[target.Time] = true
		}
		if commits := s.stored.Commits(); len(commits) > 0 && commits[len(commits)-1].Time == plan.Target.Time {
			undone[plan.Target.Time] = true
		}
	}
	if len(undone) == 0 {
		return s.stored, nil
	}
	return s.stored.Filter(func(i timeline.Instant) bool { return !undone[i.Time] }), nil
}

// undoPlan is the plan of a rollback, or of a restore.
type undoPlan struct {
	Target  instantInfo   `avro:"instantToRollback"`
	Targets []instantInfo `avro:"instantsToRollback"`
}

type instantInfo struct {
	Time   string `avro:"commitTime"`
	Action string `avro:"action"`
}

// RollbackTarget returns the instant that a rollback undoes.
func (s *Snapshot) RollbackTarget(ctx context.Context, rollback timeline.Instant) (timeline.Instant, error) {
	var plan undoPlan
	err := s.decodePlan(ctx, rollback, &plan)
	return timeline.Instant{Time: plan.Target.Time, Action: timeline.Action(plan.Target.Action)}, err
}

func (s *Snapshot) decodePlan(ctx context.Context, instant timeline.Instant, into any) error {
	path := timelinewrite.Path(s.Config.Version, timeline.Instant{Time: instant.Time, Action: instant.Action})
	content, err := storage.ReadFile(ctx, s.Store, path)
	if errors.Is(err, fs.ErrNotExist) && instant.State != timeline.Completed {
		return errs.New(errs.ErrOvertaken, "another writer took instant %s off the timeline while it was read; try again", instant.Time)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return nil // it is being archived, or Hudi died while it wrote the plan
	}
	if err != nil {
		return err
	}
	if err := avrofile.Decode(content, into); err != nil {
		return errs.New(errs.ErrCorrupt, "timeline file %s: %w", s.Store.Location(path), err)
	}
	return nil
}
