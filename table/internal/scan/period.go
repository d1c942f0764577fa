package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

const (
	// Earliest is the time before every commit, as users may give it.
	Earliest = "earliest"

	startOfTime = "00000000000000000"
	endOfTime   = "99999999999999999"
)

// moment is a point in a table's history that a user has named.
type moment struct {
	// time is spelled as instants are.
	time string
	// instant is the one that was requested at time, if the user named one.
	instant *timeline.Instant
}

// parseMoment reads an instant or a time. Line is where instants are looked for.
func parseMoment(text string, zone *time.Location, line *timeline.Timeline) (moment, error) {
	if instant, ok := line.Find(text); ok {
		return moment{time: text, instant: &instant}, nil
	}
	if text == Earliest {
		return moment{time: startOfTime}, nil
	}
	if len(text) == len(endOfTime) && strings.Trim(text, "0123456789") == "" {
		return moment{time: text}, nil
	}
	at, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return moment{}, errs.New(errs.ErrInvalid,
			"%q is neither an instant nor a time; give 17 digits, as the timeline has them, or a time such as 2026-01-31T09:00:00Z", text)
	}
	switch at = at.In(zone); {
	case at.Year() < 0:
		return moment{time: startOfTime}, nil
	case at.Year() > 9999:
		return moment{time: endOfTime}, nil
	default:
		return moment{time: timeline.FormatTime(at)}, nil
	}
}

// wholeTimeline has the archived instants too, where they have completion times to tell.
func wholeTimeline(ctx context.Context, table *snapshot.Snapshot) (*timeline.Timeline, error) {
	if table.Config.Version < 8 {
		return table.Timeline, nil
	}
	return table.Timeline.WithHistory(ctx)
}

// asOf returns the table as of an instant, by the order of requests as Spark
// goes, or as of a time, when it had the commits that had completed.
func asOf(ctx context.Context, table *snapshot.Snapshot, text string) (*snapshot.Snapshot, error) {
	at, err := parseMoment(text, table.Config.Zone, table.Timeline)
	if err == nil && at.instant == nil && at.time == text {
		var whole *timeline.Timeline
		if whole, err = wholeTimeline(ctx, table); err == nil {
			at, err = parseMoment(text, table.Config.Zone, whole)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case at.instant != nil:
		return table.AsOf(ctx, at.time)
	default:
		return table.CompletedBy(ctx, at.time)
	}
}

// period is the commits that completed after since, and at or before until.
type period struct {
	table        *snapshot.Snapshot
	since, until string
	// commits are those on the timeline or in its history, in the order of completion.
	commits []timeline.Instant
	// archived means that some may have left the active timeline.
	archived       bool
	logCompactions []string
}

func periodOf(ctx context.Context, table *snapshot.Snapshot, since, until string) (p *period, err error) {
	if table.Config.VirtualKeys {
		return nil, errs.New(errs.ErrUnsupported,
			"table %s: reading a range of commits is not supported in a table without meta columns, whose rows have no commit time", table.Config.Name)
	}
	whole, err := wholeTimeline(ctx, table)
	if err != nil {
		return nil, err
	}
	p = &period{table: table, until: endOfTime}
	if p.since, err = completionOf(since, table.Config.Zone, whole); err == nil && until != "" {
		p.until, err = completionOf(until, table.Config.Zone, whole)
	}
	if err == nil && p.until < p.since {
		err = errs.New(errs.ErrInvalid, "the range ends at %s, before it begins at %s; swap the two", until, since)
	}
	if err == nil {
		err = errors.Join(p.checkNotUndone(ctx), p.endBeforePending(ctx))
	}
	if err != nil {
		return nil, err
	}
	p.commits = slices.DeleteFunc(whole.Commits(), func(c timeline.Instant) bool { return c.CompletionTime <= p.since || c.CompletionTime > p.until })
	active := table.Timeline.Commits()
	p.archived = len(active) > 0 && p.since < active[0].Time || slices.ContainsFunc(p.commits, func(c timeline.Instant) bool {
		_, isActive := table.Timeline.Find(c.Time)
		return !isActive
	})
	return p, nil
}

// completionOf places an instant or a time in the order in which commits completed.
func completionOf(text string, zone *time.Location, line *timeline.Timeline) (string, error) {
	at, err := parseMoment(text, zone, line)
	switch {
	case err != nil || at.instant == nil:
		return at.time, err
	case at.instant.State == timeline.Completed:
		return at.instant.CompletionTime, nil
	case line.Layout() == 1:
		return at.time, nil
	default:
		return "", errs.New(errs.ErrInvalid, "instant %s has not completed, so it has no place among the commits yet; name a completed one", text)
	}
}

// endBeforePending keeps a version 6 range from passing a write that may yet
// complete: it would be filed under its earlier time, and the next range would miss it.
func (p *period) endBeforePending(ctx context.Context) error {
	if p.table.Config.Version >= 8 {
		return nil
	}
	for _, pending := range p.table.Timeline.Pending() {
		if !pending.Action.WritesData() || pending.Time > p.until {
			continue
		}
		planned, err := p.table.Timeline.PlannedFileIDs(ctx, pending)
		if err != nil {
			return err
		}
		if len(planned) == 0 { // upkeep changes no row
			number, _ := strconv.ParseUint(pending.Time, 10, 64)
			p.until = max(p.since, fmt.Sprintf("%0*d", len(pending.Time), number-1))
			return nil
		}
	}
	return nil
}

// checkNotUndone refuses to go on from a state that the table has taken back.
func (p *period) checkNotUndone(ctx context.Context) error {
	for _, undo := range p.table.Timeline.Instants() {
		if undo.Action != timeline.Rollback && undo.Action != timeline.Restore || undo.CompletionTime <= p.since {
			continue
		}
		content, err := storage.ReadFile(ctx, p.table.Store, undo.Path())
		if err != nil {
			return err
		}
		var undone struct {
			RolledBack []string `avro:"commitsRollback"`
			Restored   []string `avro:"instantsToRollback"`
		}
		if len(content) > 0 {
			if err := avrofile.Decode(content, &undone); err != nil {
				return errs.New(errs.ErrCorrupt, "timeline file %s: %w", p.table.Store.Location(undo.Path()), err)
			}
		}
		if slices.Contains(undone.RolledBack, p.since) || len(undone.Restored) > 0 && slices.Min(undone.Restored) <= p.since {
			return errs.New(errs.ErrExpired, "%s %s has undone the table as it stood at %s; read the whole table again", undo.Action, undo.Time, p.since)
		}
	}
	return nil
}

// end returns the table as it stood at until.
func (p *period) end(ctx context.Context) (*snapshot.Snapshot, error) {
	if commits := p.table.Timeline.Commits(); len(commits) == 0 || commits[len(commits)-1].CompletionTime <= p.until {
		return p.table, nil
	}
	return p.table.CompletedBy(ctx, p.until)
}

// begunEarlier returns the times of the commits that were requested before the period.
func (p *period) begunEarlier() (times []string) {
	for _, commit := range p.commits {
		if commit.Time <= p.since {
			times = append(times, commit.Time)
		}
	}
	return times
}

// wrote returns a test for the commit times of the period's rows, among those that stand at its end.
func (p *period) wrote() func(commitTime string) bool {
	earlier := p.begunEarlier()
	return func(commitTime string) bool { return commitTime > p.since || slices.Contains(earlier, commitTime) }
}

// narrow adds to a query's filter the test that wrote makes. The filter is known to be whole.
func (p *period) narrow(query Query) Query {
	where, args := schema.CommitTime+" > ?", []any{p.since}
	for _, time := range p.begunEarlier() {
		where, args = where+" or "+schema.CommitTime+" = ?", append(args, time)
	}
	if query.filters() {
		where = "(" + where + ") and (" + query.Where + ")"
	}
	query.Where, query.Args = where, append(args, query.Args...)
	return query
}

// RangeEnd returns the last commit of a query's range, or its start if it has none.
func RangeEnd(ctx context.Context, table *snapshot.Snapshot, query Query) (string, error) {
	if err := query.check(true); err != nil {
		return "", err
	}
	p, err := periodOf(ctx, table, query.Since, query.Until)
	switch {
	case err != nil:
		return "", err
	case len(p.commits) > 0:
		return p.commits[len(p.commits)-1].Time, nil
	case p.archived && table.Config.Version < 8:
		return p.until, nil
	default:
		return query.Since, nil
	}
}
