package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

// partition reads one, or a topic that has none.
type partition struct {
	*Source
	name, topic string
	id          int32
	consumer    pulsar.Consumer
	// queue is how many messages may wait. The client counts no bytes, so it comes from memory and their size.
	queue  int
	memory int64
	// count and size are those of the latest messages.
	count, size int64
	schemas     map[string]schema

	// stored is the table's position at the start, if it had begun, and end the broker's last entry then.
	stored, end sink.Position
	begun       bool

	// reached is set once the sink has been given that entry.
	reached atomic.Bool
	wait    group.Wait
	// doubted is set once the reader has warned that the entry does not come.
	doubted bool

	// state guards whole.
	state sync.Mutex
	// whole has the last positions of the batches that are read and not acknowledged.
	// Only whole ones are, or the broker might drop the rest.
	whole []sink.Position
}

// resize ends a holding, because a topic's messages take so many bytes each that its queues need another length.
type resize struct {
	topic        string
	messageBytes int64
}

func (resize) Error() string { return "the queue does not suit the size of the messages" }

// perMessage is about what a message takes beside its bytes.
const perMessage = 600

func (r *reader) newPartition(name string, memory int64) *partition {
	p := &partition{Source: r.Source, name: name, memory: memory, schemas: map[string]schema{}}
	p.topic, p.id, _ = splitPartition(name)
	p.queue = p.queueFor(cmp.Or(r.messageBytes[p.topic], 256<<10))
	return p
}

func (p *partition) queueFor(messageBytes int64) int {
	return int(min(max(p.memory/messageBytes, 1), 1000))
}

// weigh shortens the queue at once, but lengthens it only on the evidence of many messages.
func (p *partition) weigh(count, size int64) error {
	const many = 5000
	p.count, p.size = p.count+count, p.size+size
	suits := p.queueFor(p.size / p.count)
	if 2*suits < p.queue && p.size > p.memory || suits > 3*p.queue && p.count >= many {
		return resize{p.topic, p.size / p.count}
	}
	if p.count >= many {
		p.count, p.size = 0, 0
	}
	return nil
}

// read ends with the spell, but gives the sink every record that it has noted.
func (p *partition) read(ctx, spell context.Context, feed *sink.Feed) error {
	for first := true; ; first = false {
		records, whole, size, err := p.receive(spell)
		if len(records) == 0 {
			return err
		}
		if at := records[0].Position; first && p.begun && at.Compare(entryOf(p.stored)) < 0 {
			return p.lost("the broker goes on at %s, so the topic has been made anew", at)
		}
		last := records[len(records)-1].Position
		p.note(whole)
		count := int64(len(records))
		if err := cmp.Or(feed.Add(ctx, records...), err); err != nil {
			return err
		}
		if last.Compare(p.end) >= 0 {
			p.reached.Store(true)
		}
		// The table's own last message comes again, and no commit will acknowledge it.
		if p.begun && len(whole) > 0 && whole[0].Compare(p.stored) <= 0 {
			if err := p.acknowledge(spell, p.stored); err != nil {
				return err
			}
		}
		if err := p.weigh(count, size); err != nil {
			return err
		}
	}
}

// receive waits for a message, and takes those that wait behind it too. Records may come with an error.
func (p *partition) receive(ctx context.Context) (records []sink.Record, whole []sink.Position, size int64, err error) {
	p.wait.Begin()
	message, err := p.consumer.Receive(ctx)
	p.wait.End()
	for err == nil {
		var record sink.Record
		if record, err = p.recordOf(ctx, message); err != nil {
			break
		}
		for _, at := range p.discards.before(p.name, record.Position) {
			records = append(records, sink.Record{Topic: p.topic, Partition: p.id, Position: at, Err: errDiscarded})
		}
		records, size = append(records, record), size+int64(perMessage+len(record.Key)+len(record.Value))
		if id := message.ID(); id.BatchIdx()+1 >= id.BatchSize() {
			whole = append(whole, record.Position)
		}
		if size > 1<<20 || len(p.consumer.Chan()) == 0 {
			break
		}
		message, err = p.consumer.Receive(ctx)
	}
	return records, whole, size, err
}

var errDiscarded = errors.New("the Pulsar client discarded the message, which is corrupt, or has no bytes but is not marked null")

func (p *partition) recordOf(ctx context.Context, message pulsar.Message) (sink.Record, error) {
	r := sink.Record{
		Topic: p.topic, Partition: p.id, Position: positionOf(message.ID()), Time: message.PublishTime(),
		Value: message.Payload(), KeyBase64: p.options.Base64Keys,
	}
	if message.GetEncryptionContext() != nil {
		return r, errs.New(errs.ErrUnsupported, "%s, message %s: end-to-end encryption is not supported", p.name, r.Position)
	}
	if message.IsNullValue() {
		r.Value = nil
	} else if r.Value == nil {
		r.Value = []byte{}
	}
	if key := message.Key(); key != "" {
		r.Key = []byte(key)
	}
	if properties := message.Properties(); len(properties) > 0 {
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			r.Headers = append(r.Headers, sink.Header{Name: name, Value: []byte(properties[name])})
		}
	}
	version := message.SchemaVersion()
	if len(version) == 0 {
		return r, nil
	}
	s, known := p.schemas[string(version)]
	if !known {
		var err error
		if s, err = p.control.fetchSchema(ctx, p.topic, version); err != nil {
			return r, err
		}
		p.schemas[string(version)] = s
	}
	r.ValueSchema, r.Err, r.KeyBase64 = s.value, s.fault, r.KeyBase64 && !s.keyValue
	return r, nil
}

// note keeps whole in order, though a reconnection brings messages again.
func (p *partition) note(whole []sink.Position) {
	p.state.Lock()
	defer p.state.Unlock()
	for _, at := range whole {
		if len(p.whole) == 0 || at.Compare(p.whole[len(p.whole)-1]) > 0 {
			p.whole = append(p.whole, at)
		}
	}
}

func (p *partition) behind() bool {
	if p.reached.Load() {
		return !p.wait.Lasted(0)
	}
	return !p.wait.Lasted(group.Patience)
}

func (p *partition) acknowledge(ctx context.Context, committed sink.Position) error {
	p.state.Lock()
	count, exact := slices.BinarySearchFunc(p.whole, committed, sink.Position.Compare)
	if exact {
		count++
	}
	done := p.whole[:count]
	p.whole = p.whole[count:]
	p.state.Unlock()
	if count == 0 {
		return nil
	}
	if err := try(ctx, func() error { return p.consumer.AckIDCumulative(idOf(done[count-1])) }); err != nil {
		return fmt.Errorf("acknowledging %s: %w", p.name, err)
	}
	return nil
}
