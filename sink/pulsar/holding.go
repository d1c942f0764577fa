package pulsar

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

// holding is one spell of reading a table's topics. Any failure ends it, and the
// next one starts from the table again, which another process may have had meanwhile.
type holding struct {
	*Source
	feed       *sink.Feed
	names      []string
	partitions []*partition
	// locked is set once every subscription is held, and started once each stands at its position.
	locked, started atomic.Bool

	giveUp func()
	done   chan struct{}
	err    error
}

var errGivenUp = errors.New("given up")

// hold starts on a table, whose partitions may each have so many bytes waiting.
func (r *reader) hold(ctx context.Context, names []string, memory int64) *holding {
	h := &holding{Source: r.Source, feed: r.feed, names: names, done: make(chan struct{})}
	for _, name := range names {
		h.partitions = append(h.partitions, r.newPartition(name, memory))
	}
	spell, end := context.WithCancelCause(ctx)
	h.giveUp = func() { end(errGivenUp) }
	go func() {
		defer close(h.done)
		if err := h.start(spell); err != nil {
			end(err)
		} else {
			h.read(ctx, spell, end)
		}
		if h.err = context.Cause(spell); errors.Is(h.err, errGivenUp) {
			h.err = nil
		}
		// When the sink stops, the subscriptions outlast its last commit.
		if ctx.Err() == nil && (h.err == nil || !isFinal(h.err)) {
			h.err = cmp.Or(h.release(ctx), h.err)
		}
	}()
	return h
}

func (h *holding) start(ctx context.Context) error {
	for _, p := range h.partitions {
		if err := p.lock(); err != nil {
			return err
		}
	}
	h.locked.Store(true)
	byTopic := map[string][]*partition{}
	for _, p := range h.partitions {
		byTopic[p.topic] = append(byTopic[p.topic], p)
	}
	topics := slices.Sorted(maps.Keys(byTopic))
	for _, topic := range topics {
		positions, err := h.feed.Resume(ctx, topic)
		if err != nil {
			return err
		}
		for _, p := range byTopic[topic] {
			p.stored, p.begun = positions[p.id]
			if err := p.rewind(ctx); err != nil {
				return err
			}
		}
	}
	h.mu.Lock()
	maps.Copy(h.reading, byTopic)
	h.mu.Unlock()
	h.started.Store(true)
	h.options.Logger.Info("reading " + strings.Join(topics, ", "))
	return nil
}

func (h *holding) read(ctx, spell context.Context, end context.CancelCauseFunc) {
	var running sync.WaitGroup
	for _, p := range h.partitions {
		running.Go(func() { end(p.read(ctx, spell, h.feed)) })
	}
	running.Wait()
}

// release commits what has been read, and only then lets the subscriptions go.
func (h *holding) release(ctx context.Context) error {
	if err := h.commit(ctx); err != nil {
		return err
	}
	var closing sync.WaitGroup
	for _, p := range h.partitions {
		h.mu.Lock()
		if slices.Contains(h.reading[p.topic], p) {
			delete(h.reading, p.topic)
		}
		h.mu.Unlock()
		if p.consumer != nil {
			closing.Go(func() { closeWithin(p.consumer.Close) })
		}
	}
	closing.Wait()
	return nil
}

// commit lets the table go too, unless the next spell is sure to follow.
func (h *holding) commit(ctx context.Context) error {
	if _, resized := errors.AsType[resize](h.err); resized {
		return h.feed.Flush(ctx)
	}
	var topics []string
	for _, p := range h.partitions {
		topics = append(topics, p.topic)
	}
	return h.feed.Release(ctx, topics...)
}

func (h *holding) caughtUp() bool {
	if !h.started.Load() || slices.ContainsFunc(h.partitions, (*partition).behind) {
		return false
	}
	for _, p := range h.partitions {
		if !p.reached.Load() && !p.doubted {
			p.doubted = true
			h.options.Logger.Warn(group.Silence("Pulsar", p.name))
		}
	}
	return true
}

// Acknowledge implements [sink.Source]. It moves the subscription.
func (s *Source) Acknowledge(ctx context.Context, topic string, positions sink.Positions) (err error) {
	s.mu.Lock()
	reading := s.reading[topic]
	s.mu.Unlock()
	for _, p := range reading {
		if at, begun := positions[p.id]; begun {
			err = cmp.Or(err, p.acknowledge(ctx, at))
		}
	}
	return err
}
