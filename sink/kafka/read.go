package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

// topic is one that this source reads.
type topic struct {
	identity   string
	stored     sink.Positions
	partitions []*partition
}

// partition is how far one has come. An offset is -1 while there is none.
type partition struct {
	// next is the offset to fetch. It is checked once the broker is known to hold it.
	next    int64
	checked bool
	// last is the last record that the sink was given, and committed the last in
	// the table. Between last and next lie only control records and aborted ones.
	last, committed int64
	// told is what the group was last told.
	told mark
}

// reader is the state of Read. It watches the cluster, while a fetcher feeds the sink.
type reader struct {
	*Source
	feed *sink.Feed
	// known has the wanted topics that exist, and missing the named ones that do not, until it is time to relist.
	known   map[string]listing
	missing []string
	relist  time.Time
	// assigned has the topics that the group has given this member. Held keeps their names through a rebalance.
	assigned    map[string][]int32
	held        []string
	assignments chan assignment
	fetcher     *fetcher
	// excused is when the source was last level with the brokers, or could not reach them.
	excused time.Time
}

// Read implements [sink.Source]. It feeds the sink until ctx ends.
func (s *Source) Read(ctx context.Context, feed *sink.Feed) error {
	r := &reader{Source: s, feed: feed, assignments: make(chan assignment)}
	feed.WaitWhile(s.level.Behind)
	defer func() { _ = r.stopFetching() }() // there is a reason to stop already
	if s.options.Share {
		if err := r.join(); err != nil {
			return err
		}
	}
	for {
		err := r.look(ctx)
		if _, passing := errors.AsType[outage](err); passing && ctx.Err() == nil {
			s.level.Lose()
			s.notices.Warn("Kafka does not answer; trying again", err)
			err, r.excused = nil, time.Now()
		}
		if err == nil {
			err = r.wait(ctx)
		}
		if err != nil && ctx.Err() != nil {
			return &group.Stopped{Cause: err, Missing: r.missing, Empty: len(r.known) == 0}
		} else if err != nil {
			return err
		}
	}
}

func (r *reader) wait(ctx context.Context) error {
	var failed <-chan struct{}
	if r.fetcher != nil {
		failed = r.fetcher.done
	}
	select {
	case <-time.After(500 * time.Millisecond):
		return nil
	case <-failed:
		return r.stopFetching()
	case a := <-r.assignments:
		return r.reassign(ctx, a)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// look brings what is read into line with the cluster, and the group's offsets with the tables.
func (r *reader) look(ctx context.Context) error {
	if time.Now().After(r.relist) {
		if err := r.list(ctx); err != nil {
			return err
		}
	}
	if err := r.checkMembership(); err != nil {
		return err
	}
	if err := r.takeTopics(ctx); err != nil {
		return err
	}
	// The other partitions are read while one has no leader.
	short, unanswered := r.checkEnds(ctx)
	if _, passing := errors.AsType[outage](unanswered); unanswered != nil && !passing {
		return unanswered
	}
	if err := r.keepFetching(ctx); err != nil {
		return err
	}
	if unanswered != nil {
		return unanswered
	}
	if err := r.tell(ctx); err != nil && ctx.Err() == nil {
		r.notices.Warn("the offsets of group "+r.options.Group+" do not show how far the tables have come", err)
	}
	r.level.Set(r.hasGivenAll(short), func() { _ = r.feed.Add(ctx) }) // it fails once the sink stops
	return nil
}

// hasGivenAll reports whether the sink has every record that there is, though some partitions may be short of their ends.
func (r *reader) hasGivenAll(short []place) bool {
	switch {
	case r.fetcher == nil: // a member that has no table waits for one
		return len(r.known) == 0
	case len(short) == 0:
		r.excused = time.Now()
		return r.fetcher.wait.Lasted(0)
	case r.fetcher.wait.Lasted(group.Patience) && time.Since(r.excused) > group.Patience:
		for _, at := range short {
			r.notices.Warn(group.Silence("Kafka", at.String()), nil)
		}
		return true
	default:
		return false
	}
}

// takeTopics starts on the topics and partitions that are new to this source.
func (r *reader) takeTopics(ctx context.Context) error {
	var taken []string
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		if now, exists := r.known[name]; !exists || now.identity != r.topics[name].identity {
			if err := cmp.Or(r.drop(ctx, name), r.feed.Release(ctx, name)); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.known)) {
		t, now := r.topics[name], r.known[name]
		if r.options.Share && r.assigned[name] == nil || now.partitions == 0 {
			continue
		}
		if t == nil {
			stored, err := r.feed.ResumeAs(ctx, name, now.identity)
			if err != nil {
				return err
			}
			t, taken = &topic{identity: now.identity, stored: stored}, append(taken, name)
		}
		r.mu.Lock()
		r.topics[name] = t
		t.grow(now.partitions)
		r.mu.Unlock()
	}
	if len(taken) > 0 {
		r.options.Logger.Info("reading " + strings.Join(taken, ", "))
	}
	return nil
}

func (t *topic) grow(count int) {
	for id := len(t.partitions); id < count; id++ {
		p := &partition{next: -1, last: -1, committed: -1}
		if at, begun := t.stored[int32(id)]; begun {
			p.next, p.last, p.committed = at.Offset+1, at.Offset, at.Offset
		}
		t.partitions = append(t.partitions, p)
	}
}

// drop commits what has been read of some topics, and forgets them.
func (r *reader) drop(ctx context.Context, names ...string) error {
	if err := r.stopFetching(); err != nil {
		return err
	}
	if err := r.feed.Flush(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		delete(r.topics, name)
	}
	return nil
}
