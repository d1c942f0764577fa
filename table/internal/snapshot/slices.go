package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/digest"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/timeline"
)

// Index is what a metadata table knows that spares a read some work.
type Index interface {
	// Files lists the table's data files, and reports false if it cannot.
	Files(ctx context.Context, table *Snapshot) ([]filegroup.File, bool, error)
	// Prune leaves out the slices in which no row can pass the filter.
	Prune(ctx context.Context, table *Snapshot, in []filegroup.Slice, filter *expr.Filter) ([]filegroup.Slice, error)
}

// lazy is a value that is made once it is needed, and again after a failure.
type lazy[T any] struct {
	turn  chan struct{}
	made  bool
	value T
}

func newLazy[T any]() *lazy[T] { return &lazy[T]{turn: make(chan struct{}, 1)} }

func (l *lazy[T]) get(build func() (T, error)) (value T, err error) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if !l.made {
		l.value, err = build()
		l.made = err == nil
	}
	return l.value, err
}

// Files returns every data file in storage, committed or not. They are listed
// once, on the first call that needs them. The result is the caller's own.
func (s *Snapshot) Files(ctx context.Context) ([]filegroup.File, error) {
	files, err := s.listed.get(func() ([]filegroup.File, error) { return filegroup.List(ctx, s.Store) })
	return slices.Clone(files), err
}

// Slices returns the current slices. The result is the caller's own.
func (s *Snapshot) Slices(ctx context.Context) ([]filegroup.Slice, error) {
	shared, err := s.slices.get(func() ([]filegroup.Slice, error) {
		files, err := s.Files(ctx)
		if err != nil {
			return nil, err
		}
		return s.among(ctx, files)
	})
	own := slices.Clone(shared)
	for i := range own {
		own[i].Logs = slices.Clone(own[i].Logs)
	}
	return own, err
}

// SlicesFor is Slices for a read, planned from the metadata table if there is one. Filter may be nil.
func (s *Snapshot) SlicesFor(ctx context.Context, filter *expr.Filter) ([]filegroup.Slice, error) {
	index := s.loader.Index
	if index == nil || s.past || len(s.Config.MetadataPartitions) == 0 {
		return s.Slices(ctx)
	}
	files, ok, err := index.Files(ctx, s)
	if err != nil {
		return nil, s.Explain(ctx, err)
	}
	if !ok {
		return s.Slices(ctx)
	}
	current, err := s.among(ctx, files)
	if errors.Is(err, errs.ErrMissing) { // perhaps only from the metadata table
		return s.Slices(ctx)
	}
	if err != nil || filter == nil {
		return current, err
	}
	current, err = index.Prune(ctx, s, current, filter)
	return current, s.Explain(ctx, err)
}

func (s *Snapshot) among(ctx context.Context, files []filegroup.File) ([]filegroup.Slice, error) {
	current, err := filegroup.Among(ctx, s.Store, s.Timeline, files)
	if err == nil && !s.past {
		current, err = s.holdAgainstDigest(ctx, current, files)
	}
	return current, s.Explain(ctx, err)
}

// SumOf returns what a commit's digest says of these slices.
func SumOf(current []filegroup.Slice) (sum digest.Sum) {
	for _, slice := range current {
		for _, file := range slice.Files() {
			sum.Add(file.Path(), file.Size)
		}
	}
	return sum
}

// holdAgainstDigest finds what the active commits cannot: that a file of an archived
// commit is gone, or that a write which never committed has left one as old.
func (s *Snapshot) holdAgainstDigest(ctx context.Context, current []filegroup.Slice, files []filegroup.File) ([]filegroup.Slice, error) {
	recorded, err := digest.Newest(ctx, s.Timeline)
	if recorded == nil || SumOf(current) == recorded.Sum {
		return current, err
	}
	if err := s.checkNoCommitLost(recorded, files); err != nil {
		return nil, err
	}
	whole, err := s.Timeline.WithHistory(ctx)
	if err != nil {
		return nil, err
	}
	if current, err = filegroup.Among(ctx, s.Store, whole, files); err != nil {
		return nil, err
	}
	if lacking := recorded.Files - SumOf(current).Files; lacking > 0 && !undoneSinceLastCommit(whole) {
		return nil, errs.New(errs.ErrMissing, "%s lacks %d of the %d files that it had at its last commit; restore them from a copy",
			s.Store.Location(""), lacking, recorded.Files)
	}
	return current, nil
}

// checkNoCommitLost looks for a write that has files and seems pending, although it
// was not when the last commit was made. Rolling it back would delete committed rows.
func (s *Snapshot) checkNoCommitLost(recorded *digest.Record, files []filegroup.File) error {
	commits := s.Timeline.Commits()
	for _, pending := range s.Timeline.Pending() {
		wrote := func(f filegroup.File) bool { return f.WrittenBy() == pending.Time }
		if pending.Time < commits[len(commits)-1].Time && !slices.Contains(recorded.Pending, pending.Time) &&
			slices.ContainsFunc(files, wrote) && !undoneSinceLastCommit(s.Timeline) {
			return errs.New(errs.ErrMissing, "the completed file of commit %s, beside %s, is missing; restore it from a copy",
				pending.Time, s.Store.Location(pending.Path()))
		}
	}
	return nil
}

// undoneSinceLastCommit reports whether files that the last commit counted may rightly
// be gone: the version 6 log of another engine's write that was pending then, or the
// files of a commit that Hudi, which goes by requested time, took for the later one.
func undoneSinceLastCommit(line *timeline.Timeline) bool {
	commits := line.Commits()
	return slices.ContainsFunc(line.Instants(), func(i timeline.Instant) bool {
		return (i.Action == timeline.Rollback || i.Action == timeline.Restore) && i.Time > commits[len(commits)-1].Time
	})
}

// Explain tells a file that another writer has rightly removed from damage. Any
// other error passes through.
func (s *Snapshot) Explain(ctx context.Context, err error) error {
	if !errors.Is(err, errs.ErrMissing) && !errors.Is(err, fs.ErrNotExist) ||
		errors.Is(err, errs.ErrOvertaken) || errors.Is(err, errs.ErrOutcomeUnknown) {
		return err
	}
	if s.past {
		return errs.New(errs.ErrExpired, "that state of the table has been cleaned away, and only later ones remain (%s)", withoutRemedy(err))
	}
	later, loadErr := s.stored.Reload(ctx)
	switch {
	case loadErr != nil:
		return loadErr
	case removesFiles(s.stored, later):
		return errs.New(errOutlived, "the table was cleaned or rolled back while it was read; try again, or keep more history (%s)", withoutRemedy(err))
	case errors.Is(err, errs.ErrCorrupt):
		return err
	default:
		return errs.New(errs.ErrMissing, "a committed file is missing; restore it from a copy: %w", err)
	}
}

func withoutRemedy(err error) string {
	return strings.TrimSuffix(err.Error(), "; restore it from a copy")
}

// errOutlived is history that expired during a call, which can be made again.
var errOutlived = errors.Join(errs.ErrExpired, errs.ErrOvertaken)

// removesFiles reports whether a clean, rollback, restore or archiving may have run between two listings.
func removesFiles(earlier, later *timeline.Timeline) bool {
	for _, instant := range later.Instants() {
		seen, _ := earlier.Find(instant.Time)
		if !instant.Action.WritesData() && instant.Action != timeline.Savepoint && seen != instant {
			return true
		}
	}
	return slices.ContainsFunc(earlier.Commits(), func(commit timeline.Instant) bool {
		still, _ := later.Find(commit.Time)
		return still != commit
	})
}
