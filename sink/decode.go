package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/registry"
	"github.com/parkalake/parka/sink/internal/rows"
)

// part is a run of one table's records, decoded to a row each.
type part struct {
	*rows.Chunk
	origins []origin
	// records are kept only for a dead letter, since the table may still refuse one.
	records []Record
	// refused has, by row, the reasons that the dead letter has yet to hear.
	refused map[int]error
	newest  time.Time
}

// origin is where a row came from.
type origin struct {
	topic     *topic
	partition int32
	position  Position
}

func (o origin) String() string { return place(o.topic.name, o.partition, o.position) }

// job is the decoding of one part, which ends early at a record that stops the sink.
type job struct {
	target  *target
	records []Record
	from    *rows.Layout
	part    *part
	stop    error
}

// decode turns the waiting records into parts. If one stops the sink, its table keeps those before it.
func (r *runner) decode(ctx context.Context) (stop error) {
	const fewest, most = 256, 8192
	r.schemas.ForgetFailures()
	var jobs []*job
	for _, t := range r.targets {
		if err := r.lookAgain(ctx, t); err != nil {
			return err
		}
		share := len(t.waiting)/parallel.Threads(r.Table.Threads) + 1
		for records := range slices.Chunk(t.waiting, min(max(share, fewest), most)) {
			jobs = append(jobs, &job{target: t, records: records})
		}
	}
	for len(jobs) > 0 {
		_ = parallel.Each(ctx, r.Table.Threads, len(jobs), func(ctx context.Context, i int) error { // no job fails, and ctx does not end
			r.run(ctx, jobs[i])
			return nil
		})
		var again []*job
		stopped := map[*target]bool{}
		for _, j := range jobs {
			switch {
			case stopped[j.target]:
			case j.from != j.target.layout: // an earlier job found more columns
				again = append(again, j)
			default:
				r.accept(j)
				stopped[j.target], stop = j.stop != nil, cmp.Or(stop, j.stop)
			}
		}
		jobs = again
	}
	for _, t := range r.targets {
		clear(t.waiting)
		if t.waiting = t.waiting[:0]; len(r.targets) > 1 {
			t.waiting = nil // or each table would hold on to the most that it ever needed
		}
	}
	r.waitingBytes = 0
	return stop
}

// run decodes a job's records until a pass over them finds no more columns.
func (r *runner) run(ctx context.Context, j *job) {
	j.from = j.target.layout
	reader := r.schemas.NewReader()
	for layout := j.from; ; {
		grown := r.pass(ctx, j, reader, layout)
		if grown == layout {
			return
		}
		layout = grown
	}
}

func (r *runner) pass(ctx context.Context, j *job, reader *message.Reader, layout *rows.Layout) *rows.Layout {
	builder := rows.NewBuilder(layout, len(j.records))
	j.part, j.stop = &part{refused: map[int]error{}}, nil
	for i := 0; i < len(j.records) && j.stop == nil; i++ {
		record := &j.records[i]
		grown, err := r.decodeOne(ctx, reader, builder, record)
		switch {
		case err == nil && grown != nil:
			layout, builder = grown, rows.NewBuilder(grown, len(j.records)-i)
		case err == nil:
		case errors.Is(err, registry.ErrUnavailable):
			j.stop = fmt.Errorf("%s: %w", place(record.Topic, record.Partition, record.Position), err)
		case errors.Is(err, errTruncated):
			j.stop = refusal(place(record.Topic, record.Partition, record.Position), err)
		case r.DeadLetter == nil:
			j.stop = wantsDeadLetter(refusal(place(record.Topic, record.Partition, record.Position), err))
		default:
			j.part.refused[i] = err
			builder.Skip()
		}
	}
	j.part.Chunk = builder.Chunk()
	return layout
}

var errTruncated = errors.New("the source's table was truncated; say whether to apply or skip that with --on-truncate")

func (r *runner) decodeOne(ctx context.Context, reader *message.Reader, builder *rows.Builder, record *Record) (*rows.Layout, error) {
	if record.Err != nil {
		return nil, record.Err
	}
	m := message.Message{
		Key: record.Key, Value: record.Value, KeyBase64: record.KeyBase64, KeySchema: record.KeySchema.plain(), ValueSchema: record.ValueSchema.plain(),
	}
	for _, h := range record.Headers {
		m.AddHeader(h.Name, h.Value)
	}
	change, err := reader.Read(ctx, &m)
	switch {
	case err != nil:
		return nil, err
	case change.Op == message.Truncate && r.OnTruncate == StopOnTruncate:
		return nil, errTruncated
	default:
		return builder.Add(&change)
	}
}

func (s *Schema) plain() message.Schema {
	if s == nil {
		return message.Schema{}
	}
	return message.Schema{Format: string(s.Format), Definition: s.Definition}
}

// accept adds a job's part to its table's, in the order of the records.
func (r *runner) accept(j *job) {
	p, t := j.part, j.target
	t.layout = p.Layout
	for _, w := range p.Warnings {
		r.warnOnce(t, w)
	}
	if len(p.Marks) == 0 {
		return
	}
	records := j.records[:len(p.Marks)]
	p.origins = make([]origin, len(records))
	var from *topic
	spell := sync.OnceValue(func() func([]byte, int) []byte { return p.Layout.Keys(p.Rows) })
	for i := range records {
		record := &records[i]
		if from == nil || from.name != record.Topic {
			from = r.topics[record.Topic]
		}
		if p.origins[i] = (origin{from, record.Partition, record.Position}); record.Time.After(p.newest) {
			p.newest = record.Time
		}
		r.settle(from, record, &p.Marks[i], func() string { return string(spell()(nil, i)) })
		if r.DeadLetter != nil {
			r.heldBytes += record.size()
		}
	}
	if r.DeadLetter != nil {
		p.records = slices.Clone(records)
	}
	const perRow = 96 // an origin, and what a write needs for each key
	r.heldBytes += columns.Bytes(p.Rows) + perRow*int64(len(records))
	t.parts = append(t.parts, p)
}

// settle decides what depends on the records before. Key spells a delete's, which need not be in the record's Key.
func (r *runner) settle(from *topic, record *Record, mark *rows.Mark, key func() string) {
	switch {
	case mark.Ordered:
		from.lastDeleted[record.Partition] = key()
		return
	case mark.Op == message.Truncate && r.OnTruncate == SkipTruncate:
		mark.Op = message.Skip
		r.log.Warn(place(record.Topic, record.Partition, record.Position) + ": a truncate is skipped, so the table keeps rows that its source has lost")
	case mark.Op == message.Truncate && (len(from.seen) > 1 || len(from.target.topics) > 1):
		r.log.Warn(place(record.Topic, record.Partition, record.Position) + ": a truncate is applied, but it has no order against the table's other partitions and topics")
	case len(from.lastDeleted) == 0:
	case mark.Op == message.Tombstone && from.lastDeleted[record.Partition] == key():
		// It only repeats that delete, but having no ordering value it would win where that lost.
		mark.Op = message.Skip
	}
	if len(from.lastDeleted) > 0 {
		delete(from.lastDeleted, record.Partition)
	}
}
