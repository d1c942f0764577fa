package sink

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/rows"
	"github.com/parkalake/parka/table"
)

// commitAll lets each table's commit finish, whatever becomes of the others.
func (r *runner) commitAll(ctx context.Context, batches []*batch) error {
	const mostAtOnce = 8 // a small commit mostly waits for storage
	failures := make([]error, len(batches))
	err := parallel.Each(ctx, mostAtOnce, len(batches), func(ctx context.Context, i int) error {
		failures[i] = batches[i].commit(ctx)
		return nil
	})
	return errors.Join(append(failures, err)...)
}

func (b *batch) commit(ctx context.Context) error {
	if err := b.index(); err != nil {
		return err
	}
	if b.target.table == nil && !b.layout.Empty() {
		if err := b.create(ctx, b.target, b.layout); err != nil {
			return err
		}
	}
	for done := (span{}); done.end < len(b.marks); {
		done = b.nextSpan(done.end)
		if err := b.commitOrRefuse(ctx, done); err != nil {
			return err
		}
	}
	return nil
}

// commitOrRefuse deals with the few faults of a row that only the table can see, such as a
// partition value that can name no folder. Very many would be the table's fault, not the rows'.
func (b *batch) commitOrRefuse(ctx context.Context, s span) error {
	const mostRefusals = 100
	for refusals := 0; ; refusals++ {
		err := b.commitSpan(ctx, s)
		bad, ok := errors.AsType[*errs.InputError](err)
		if !ok || bad.Row <= int64(s.start) || bad.Row > int64(s.end) {
			return err
		}
		at := int(bad.Row - 1)
		p, row := b.locate(at)
		if b.DeadLetter == nil || bad.Column == "" || refusals == mostRefusals {
			if s.start < at {
				if err := b.commitOrRefuse(ctx, span{s.start, at}); err != nil {
					return err
				}
			}
			if bad = refusal(p.origins[row].String(), bad); b.DeadLetter == nil && bad.Column != "" {
				return wantsDeadLetter(bad)
			}
			return bad
		}
		p.refused[row], b.marks[at] = refusal("", bad), rows.Mark{Op: message.Skip}
	}
}

func (b *batch) commitSpan(ctx context.Context, s span) error {
	began := time.Now()
	if err := b.sendRefused(ctx, s); err != nil {
		return err
	}
	done := Commit{Location: b.target.location, Records: int64(s.end - s.start), Positions: map[string]Positions{}}
	moved := b.positionsAfter(s, &done)
	if b.target.table != nil { // without one, no row has come that could make it
		var err error
		if done.Commit, err = b.write(ctx, s, moved); err != nil {
			return err
		}
		b.acknowledge(ctx, moved)
	}
	done.Rejected, b.rejected, done.Took = b.rejected, 0, time.Since(began)
	if b.OnCommit != nil {
		b.calling.Lock()
		defer b.calling.Unlock()
		b.OnCommit(done)
	}
	return nil
}

// move is a topic's new positions.
type move struct {
	topic *topic
	to    Positions
}

func (b *batch) positionsAfter(s span, done *Commit) (moves []move) {
	for p, rows := range b.each(s) {
		if p.newest.After(done.Newest) {
			done.Newest = p.newest
		}
		origins := p.origins[rows.start:rows.end]
		for i, o := range origins {
			if i+1 < len(origins) && origins[i+1].topic == o.topic && origins[i+1].partition == o.partition {
				continue
			}
			at := slices.IndexFunc(moves, func(m move) bool { return m.topic == o.topic })
			if at < 0 {
				at, moves = len(moves), append(moves, move{o.topic, maps.Clone(o.topic.stored)})
			}
			moves[at].to[o.partition] = o.position
		}
	}
	for _, m := range moves {
		done.Positions[m.topic.name] = maps.Clone(m.to)
	}
	return moves
}

func (b *batch) write(ctx context.Context, s span, moves []move) (done table.Commit, err error) {
	tx, err := b.target.table.Begin(ctx)
	if err != nil {
		return done, err
	}
	defer tx.Discard()
	dropped, err := b.addChanges(ctx, tx, s)
	if err != nil {
		return done, err
	}
	texts := make([]string, len(moves))
	for i, m := range moves {
		text, err := json.Marshal(m.to)
		if err != nil {
			return done, err
		}
		texts[i] = string(text)
		tx.Checkpoint(b.checkpointName(m.topic), m.topic.checkpoint, texts[i])
		if t := m.topic; t.identity != t.storedIdentity {
			tx.Checkpoint(b.identityName(t), t.storedIdentity, t.identity)
		}
	}
	if done, err = tx.Commit(ctx); err != nil {
		return done, b.explain(ctx, err, moves)
	}
	for i, m := range moves {
		m.topic.stored, m.topic.checkpoint, m.topic.storedIdentity = m.to, texts[i], m.topic.identity
	}
	done.Duplicates += dropped
	return done, nil
}

// explain says so if a commit failed because this sink has been fenced.
func (b *batch) explain(ctx context.Context, failure error, moves []move) error {
	for i := 0; errors.Is(failure, table.ErrConflict) && i < len(moves); i++ {
		t := moves[i].topic
		if stored, err := b.target.table.Checkpoint(ctx, b.checkpointName(t)); err == nil && stored != t.checkpoint {
			return errs.New(errs.ErrConflict, "another sink has moved the position of topic %s in %s, or the table was restored; "+
				"this one stops, and nothing is applied twice", t.name, b.target.location)
		}
	}
	return failure
}

func (b *batch) acknowledge(ctx context.Context, moves []move) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for _, m := range moves {
		if err := b.source.Acknowledge(ctx, m.topic.name, maps.Clone(m.to)); err != nil {
			b.log.Warn("the commit stands, but the broker was not told of it", "topic", m.topic.name, "error", err)
		}
	}
}
