package sink

import (
	"context"
	"errors"
	"sync/atomic"
)

// Source is where records come from. Whoever made it closes it, after [Run] has returned.
type Source interface {
	// Read gives records to the feed until ctx ends, or until there are no more and
	// it returns nil. It rides out what a reconnection mends. Any other error
	// stops the sink, once the records before it are committed.
	Read(ctx context.Context, feed *Feed) error
	// Acknowledge hears that a topic is committed up to these positions, and may tell
	// the broker. It is called beside Read and after it, also for several topics at
	// once. Nothing depends on it, so an error is only a warning.
	Acknowledge(ctx context.Context, topic string, positions Positions) error
}

// ErrPositionLost is for a [Source] to wrap when its broker does not hold the
// records that follow a stored position, so that going on would miss changes.
var ErrPositionLost = errors.New("the broker does not hold the stored position")

// Feed takes a source's records to the sink. It is safe for concurrent use, but the
// records of one partition must come in order. Once the sink is stopping every
// method fails, and Read should return.
type Feed struct {
	requests chan request
	stopping <-chan struct{}
	router   *router
	behind   atomic.Pointer[func() bool]
}

// request is one call of a Feed. Only Add has no reply.
type request struct {
	records []Record
	// resumes tells Resume, which has a topic, from Flush.
	resumes         bool
	topic, identity string
	released        []string
	reply           chan reply
}

type reply struct {
	positions Positions
	err       error
}

// Resume returns the positions that a topic's table holds. Read each partition
// from just after its position, and one that has none from its start. Call it
// before reading a topic, and again if another process may have had it since.
func (f *Feed) Resume(ctx context.Context, topic string) (Positions, error) {
	return f.ResumeAs(ctx, topic, "")
}

// ResumeAs is Resume for a broker that can tell a topic from an earlier one of the same
// name. The identity is stored with the positions, and those of another are [ErrPositionLost].
func (f *Feed) ResumeAs(ctx context.Context, topic, identity string) (Positions, error) {
	return f.ask(ctx, request{resumes: true, topic: topic, identity: identity})
}

// Table returns the location of a topic's table, or "" if the topic is not wanted.
// Processes that share topics must give all those of one table to the same process.
func (f *Feed) Table(topic string) (string, error) { return f.router.locate(topic) }

// WaitWhile keeps [Options].UntilIdle from ending the run while behind reports true,
// so that an outage does not pass for the end of the records. It must not block.
func (f *Feed) WaitWhile(behind func() bool) { f.behind.Store(&behind) }

func (f *Feed) isIdle() bool {
	behind := f.behind.Load()
	return (behind == nil || !(*behind)()) && len(f.requests) == 0
}

// Add hands over records, and with them the slice and their bytes. It blocks while
// the sink is behind, so give it a few megabytes at most. Each call, even with no
// records, starts the wait of [Options].UntilIdle afresh.
func (f *Feed) Add(ctx context.Context, records ...Record) error {
	return f.send(ctx, request{records: records})
}

// Flush returns once all that was added is committed and acknowledged. Call it
// before another process takes over a topic.
func (f *Feed) Flush(ctx context.Context) error {
	_, err := f.ask(ctx, request{})
	return err
}

// Release is Flush for topics that this process reads no more. A table that is left
// without topics is closed. Resume takes a topic up again.
func (f *Feed) Release(ctx context.Context, topics ...string) error {
	if len(topics) == 0 {
		return nil
	}
	_, err := f.ask(ctx, request{released: topics})
	return err
}

func (f *Feed) send(ctx context.Context, r request) error {
	// A call that fails must not be followed by one that succeeds, or a record would be missed.
	select {
	case <-f.stopping:
		return context.Canceled
	default:
	}
	select {
	case f.requests <- r:
		return nil
	case <-f.stopping:
		return context.Canceled
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *Feed) ask(ctx context.Context, r request) (Positions, error) {
	r.reply = make(chan reply, 1)
	if err := f.send(ctx, r); err != nil {
		return nil, err
	}
	select {
	case answer := <-r.reply:
		return answer.positions, answer.err
	case <-f.stopping:
		return nil, context.Canceled
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
