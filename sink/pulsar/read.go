package pulsar

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

// reader is the state of Read. It decides which tables to hold.
type reader struct {
	*Source
	feed     *sink.Feed
	holdings map[string]*holding
	// tables has the partitions of each, and missing the named topics that do not exist, until it is time to relist.
	tables  map[string][]string
	missing []string
	relist  time.Time
	// messageBytes is, by topic, what its messages have been seen to take.
	messageBytes map[string]int64
}

// Read implements [sink.Source]. It feeds the sink until ctx ends.
func (s *Source) Read(ctx context.Context, feed *sink.Feed) error {
	r := &reader{Source: s, feed: feed, holdings: map[string]*holding{}, messageBytes: map[string]int64{}}
	feed.WaitWhile(s.level.Behind)
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		for _, h := range r.holdings {
			<-h.done
		}
	}()
	for {
		if err := r.look(ctx); err != nil {
			s.level.Lose()
			if ctx.Err() != nil {
				return r.stopped(err)
			} else if isFinal(err) {
				return err
			}
			s.notices.Warn("Pulsar does not answer; trying again", err)
		}
		select {
		case <-time.After(400*time.Millisecond + rand.N(400*time.Millisecond)): // rivals should not keep step
		case <-ctx.Done():
			return r.stopped(ctx.Err())
		}
	}
}

func (r *reader) stopped(cause error) error {
	return &group.Stopped{Cause: cause, Missing: r.missing, Empty: len(r.tables) == 0}
}

// isFinal reports whether trying again is no use. The client gives a broker's refusal only as text.
func isFinal(err error) bool {
	refusals := []string{"AuthenticationError", "AuthorizationError", "InvalidTopicName", "NotAllowedError"}
	return errors.Is(err, sink.ErrPositionLost) || errors.Is(err, errs.ErrUnsupported) || errors.Is(err, errs.ErrInvalid) ||
		slices.ContainsFunc(refusals, func(name string) bool { return strings.Contains(err.Error(), name) })
}

// look brings the holdings into line with the topics and the other members.
func (r *reader) look(ctx context.Context) error {
	if err := r.collect(); err != nil {
		return err
	}
	if err := r.list(ctx); err != nil {
		return err
	}
	mine := r.shareOf(r.tables)
	total := 0
	for _, names := range mine {
		total += len(names)
	}
	// A member that has no table waits for one.
	caughtUp := len(mine) > 0 || len(r.tables) == 0
	for table, h := range r.holdings {
		if !slices.Equal(h.names, mine[table]) {
			h.giveUp()
			caughtUp = false
		}
	}
	for _, table := range slices.Sorted(maps.Keys(mine)) {
		if r.holdings[table] == nil {
			r.holdings[table] = r.hold(ctx, mine[table], r.options.Memory/int64(total))
		}
		caughtUp = caughtUp && r.holdings[table].caughtUp()
	}
	r.level.Set(caughtUp, func() { _ = r.feed.Add(ctx) }) // it fails once the sink stops
	return nil
}

// list fails unless a broker answers.
func (r *reader) list(ctx context.Context) error {
	began := time.Now()
	if began.Before(r.relist) {
		return r.control.ping(ctx)
	}
	tables, missing, err := r.listTables(ctx, r.feed)
	if err == nil {
		r.tables, r.missing, r.relist = tables, missing, group.NextListing(began)
	}
	return err
}

// collect forgets the holdings that have ended, so that their tables are taken again.
func (r *reader) collect() error {
	for table, h := range r.holdings {
		select {
		case <-h.done:
		default:
			continue
		}
		delete(r.holdings, table)
		seen, resized := errors.AsType[resize](h.err)
		switch {
		case h.err == nil:
		case resized:
			r.messageBytes[seen.topic] = seen.messageBytes
		case isFinal(h.err):
			return h.err
		case strings.Contains(h.err.Error(), "ConsumerBusy"):
			r.notices.Warn("another consumer has subscription "+r.options.Subscription+" for "+table+"; waiting", nil)
		default:
			r.notices.Warn("the topics of "+table+" are out of reach; trying again", h.err)
		}
	}
	return nil
}

// shareOf returns the tables that fall to this source.
func (r *reader) shareOf(tables map[string][]string) map[string][]string {
	if r.members == nil {
		if !r.options.Share || len(tables) < 2 {
			return tables
		}
		r.mu.Lock()
		r.members = r.meet()
		r.mu.Unlock()
	}
	own := group.Member{Wants: slices.Sorted(maps.Keys(tables))}
	for table, h := range r.holdings {
		if h.locked.Load() {
			own.Holds = append(own.Holds, table)
		}
	}
	owners := group.Assign(r.members.all(own))
	mine := maps.Clone(tables)
	maps.DeleteFunc(mine, func(table string, _ []string) bool { return owners[table] != r.members.name })
	return mine
}
