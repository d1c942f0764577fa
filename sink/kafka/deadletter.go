package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink"
)

// largestLetter leaves it to the topic to say how large a record may be.
const largestLetter = 64 << 20

// DeadLetterTo returns a function for [sink.Options].DeadLetter that produces to a topic,
// which is made if it is absent and is never read. A record keeps its key, value and headers,
// and gains those by which Kafka Connect tells its place and fault, "__connect.errors.*".
func (s *Source) DeadLetterTo(ctx context.Context, topic string) (func(context.Context, []sink.Rejected) error, error) {
	if err := checkName(topic); err != nil {
		return nil, err
	}
	if slices.Contains(s.options.Topics, topic) {
		return nil, errs.New(errs.ErrInvalid, "topic %s cannot be both read and the dead letter", topic)
	}
	if err := s.ensure(ctx, topic); err != nil {
		return nil, fmt.Errorf("the dead letter's topic %s: %w", topic, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadLetter = topic
	return func(ctx context.Context, rejected []sink.Rejected) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		return s.produce(ctx, topic, rejected)
	}, nil
}

// produce sends half a megabyte at a time, since a batch must fit a topic's limit too.
func (s *Source) produce(ctx context.Context, topic string, rejected []sink.Rejected) error {
	var letters []*kgo.Record
	size := 0
	for _, r := range rejected {
		letter, bytes := letterOf(topic, r)
		if size += bytes; size > 512<<10 {
			if err := s.client.ProduceSync(ctx, letters...).FirstErr(); err != nil {
				return err
			}
			letters, size = nil, bytes
		}
		letters = append(letters, letter)
	}
	return s.client.ProduceSync(ctx, letters...).FirstErr()
}

func letterOf(topic string, rejected sink.Rejected) (letter *kgo.Record, size int) {
	r := rejected.Record
	letter = &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	for _, h := range [][2]string{
		{"topic", r.Topic}, {"partition", strconv.Itoa(int(r.Partition))}, {"offset", r.Position.String()}, {"exception.message", rejected.Reason.Error()},
	} {
		letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: "__connect.errors." + h[0], Value: []byte(h[1])})
	}
	for _, h := range letter.Headers {
		size += len(h.Key) + len(h.Value) + 8
	}
	return letter, size + len(r.Key) + len(r.Value)
}

// ensure makes a topic, as the cluster's defaults have it, unless it exists.
func (s *Source) ensure(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*askTimeout)
	defer cancel()
	find := kmsg.NewPtrMetadataRequest()
	find.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	found, err := find.RequestWith(ctx, s.client)
	if err != nil || len(found.Topics) == 1 && found.Topics[0].ErrorCode == 0 {
		return err
	}
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}}
	created, err := create.RequestWith(ctx, s.client)
	if err != nil {
		return err
	}
	for _, t := range created.Topics {
		err = cmp.Or(err, kerr.ErrorForCode(t.ErrorCode))
	}
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}
