package sink

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink/internal/group"
)

// Run applies a source's records to the table at location. With "{topic}" in the location, or
// a group of [Options].Topics such as "{1}", each topic has a table of its own.
//
// It returns nil when the source ends, when it has been idle long enough, or when ctx ends,
// each time after a last commit; but see [Options].UntilIdle. A record that cannot be applied is [table.ErrBadInput],
// and those before it are committed. If another sink commits the same topic to the same
// table first, the error is [table.ErrConflict] and no record is applied twice.
func Run(ctx context.Context, location string, source Source, options Options) error {
	r, err := newRunner(location, source, options)
	if err != nil {
		return err
	}
	// What has been read is seen through, even once ctx has ended.
	lasting := context.WithoutCancel(ctx)
	defer r.close()
	if !r.router.varies() {
		if _, err := r.targetAt(lasting, location); err != nil {
			return err
		}
	}
	reading, stopReading := context.WithCancel(ctx)
	feed := &Feed{requests: make(chan request, 4), stopping: reading.Done(), router: &r.router}
	read, ended := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(ended)
		read <- source.Read(reading, feed)
	}()
	err = r.serve(lasting, feed, read)
	stopReading()
	if errors.Is(err, errIdle) {
		return both(r.flush(lasting), r.checkTopics(<-read))
	}
	err = both(err, r.flush(lasting))
	<-ended
	return err
}

var errIdle = errors.New("idle for long enough")

// checkTopics keeps a mistyped topic from passing for one that is read to its end.
func (r *runner) checkTopics(readErr error) error {
	stopped, ok := errors.AsType[*group.Stopped](readErr)
	if !ok {
		return nil
	}
	missing := strings.Join(stopped.Missing, ", ")
	switch {
	case stopped.Empty && missing == "":
		return errs.New(errs.ErrNotFound, "there is nothing to read: no topic matches the pattern; correct it, or leave out --until-idle to wait for one")
	case stopped.Empty:
		return errs.New(errs.ErrNotFound, "there is nothing to read: the broker has no topic %s; correct the name, or leave out --until-idle to wait for it", missing)
	case missing != "":
		r.log.Warn("the sink ends without reading " + missing + ", since the broker has no such topic; check the name")
	}
	return nil
}

// serve takes requests until there is reason to stop.
func (r *runner) serve(ctx context.Context, feed *Feed, read <-chan error) error {
	idle := time.NewTimer(r.UntilIdle)
	if r.UntilIdle == 0 {
		idle.Stop()
	}
	for {
		var err error
		select {
		case request := <-feed.requests:
			if err = r.answer(ctx, request); r.UntilIdle > 0 {
				idle.Reset(r.UntilIdle)
			}
		case <-r.due.C:
			err = r.startCommit(ctx)
		case err = <-r.committing:
			r.committing, r.failed = nil, err
		case <-idle.C:
			if feed.isIdle() {
				return errIdle
			}
			idle.Reset(min(r.UntilIdle, 100*time.Millisecond))
		case <-feed.stopping:
			return r.drain(ctx, feed)
		case ended := <-read:
			select {
			case <-feed.stopping:
				ended = nil // the source only says that it was stopped
			default:
			}
			return cmp.Or(r.drain(ctx, feed), ended)
		}
		if err != nil {
			return err
		}
	}
}

// drain takes the records that have been handed over.
func (r *runner) drain(ctx context.Context, feed *Feed) error {
	for range len(feed.requests) {
		if err := r.answer(ctx, <-feed.requests); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) answer(ctx context.Context, request request) error {
	if request.reply == nil {
		for i := range request.records {
			if err := r.add(ctx, &request.records[i]); err != nil {
				return err
			}
		}
		return nil
	}
	var answer reply
	if request.released != nil {
		answer.err = r.release(ctx, request.released)
	} else if answer.err = r.flush(ctx); answer.err == nil && request.resumes {
		var t *topic
		if t, answer.err = r.resume(ctx, request.topic); answer.err == nil {
			answer.positions, answer.err = maps.Clone(t.seen), r.identify(ctx, t, request.identity)
		}
	}
	request.reply <- answer
	return answer.err
}

func (r *runner) add(ctx context.Context, record *Record) (err error) {
	t := r.topics[record.Topic]
	if t == nil {
		if t, err = r.newTopic(ctx, record.Topic); err != nil {
			return err
		}
	}
	if last, begun := t.seen[record.Partition]; t.target == nil || begun && record.Position.Compare(last) <= 0 {
		t.passed++
		return nil
	}
	t.seen[record.Partition] = record.Position
	t.target.waiting = append(t.target.waiting, *record)
	if r.pending++; r.pending == 1 {
		r.due.Reset(r.CommitEvery)
	}
	if r.waitingBytes += record.size(); r.waitingBytes >= r.decodeAt() {
		if err := r.decode(ctx); err != nil {
			return err
		}
	}
	if r.pending == r.CommitRows || r.heldBytes >= r.commitAt() {
		return r.startCommit(ctx)
	}
	return nil
}

// decodeAt is how many bytes of records are decoded at a time.
func (r *runner) decodeAt() int64 { return min(r.Memory/32, 16<<20) }

// commitAt is how many bytes of rows force a commit. One batch fills while another is
// written, a write takes a few times the size of its rows, and the collector needs room.
func (r *runner) commitAt() int64 { return r.Memory / 8 }

// startCommit commits what has been added, in the background, once the commit before it is over.
// After a bad record it commits those that came before.
func (r *runner) startCommit(ctx context.Context) error {
	undecoded := r.decode(ctx)
	if err := r.awaitCommit(); err != nil {
		return both(undecoded, err)
	}
	r.due.Stop()
	r.pending, r.heldBytes = 0, 0
	var batches []*batch
	for _, t := range r.targets {
		if len(t.parts) > 0 {
			batches, t.parts = append(batches, &batch{runner: r, target: t, layout: t.layout, parts: t.parts}), nil
		}
	}
	if len(batches) > 0 {
		done := make(chan error, 1)
		r.committing = done
		go func() { done <- r.commitAll(ctx, batches) }()
	}
	return undecoded
}

// awaitCommit keeps failing once a commit has, since no later record may pass those that it held.
func (r *runner) awaitCommit() error {
	if r.committing != nil {
		r.failed, r.committing = <-r.committing, nil
	}
	return r.failed
}

func (r *runner) flush(ctx context.Context) error {
	if r.failed != nil {
		return r.failed
	}
	return both(r.startCommit(ctx), r.awaitCommit())
}

// both joins two errors, unless the first tells of the second already.
func both(first, second error) error {
	switch {
	case second == nil || errors.Is(first, second):
		return first
	case first == nil:
		return second
	default:
		return errors.Join(first, second)
	}
}
