package pulsar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink"
)

// DeadLetterTo returns a function for [sink.Options].DeadLetter that produces to a topic, which is
// never read. A message keeps its key, bytes and properties, but not its schema. It gains the
// properties REAL_TOPIC, ORIGIN_PARTITION, ORIGIN_MESSAGE_ID and REASON. The topic is given
// the subscription "parka-dead-letter", since a broker keeps only what a subscription awaits.
func (s *Source) DeadLetterTo(ctx context.Context, topic string) (func(context.Context, []sink.Rejected) error, error) {
	topic, err := s.options.fullName(topic)
	if err != nil {
		return nil, err
	}
	if slices.Contains(s.options.Topics, topic) {
		return nil, errs.New(errs.ErrInvalid, "topic %s cannot be both read and the dead letter", topic)
	}
	producer, err := within(ctx, func() (pulsar.Producer, error) {
		keeper, err := s.client.Subscribe(pulsar.ConsumerOptions{
			Topic: topic, SubscriptionName: "parka-dead-letter", Type: pulsar.Shared,
			SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest, ReceiverQueueSize: 1,
		})
		if err == nil {
			keeper.Close()
		} else {
			s.options.Logger.Warn("without a subscription or retention, the broker does not keep what goes to " + topic + ": " + err.Error())
		}
		return s.client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, EnableChunking: true, SendTimeout: 2 * time.Minute})
	})
	if err != nil {
		return nil, fmt.Errorf("the dead letter's topic %s: %w", topic, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadLetter = topic
	return func(ctx context.Context, rejected []sink.Rejected) (err error) {
		sent := make(chan error, len(rejected))
		for _, r := range rejected {
			producer.SendAsync(ctx, letterOf(r), func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { sent <- err })
		}
		for range rejected {
			err = cmp.Or(err, <-sent)
		}
		return err
	}, nil
}

func letterOf(rejected sink.Rejected) *pulsar.ProducerMessage {
	r, properties := rejected.Record, map[string]string{}
	for _, h := range r.Headers {
		properties[h.Name] = string(h.Value)
	}
	properties["REAL_TOPIC"], properties["ORIGIN_PARTITION"] = r.Topic, strconv.Itoa(int(r.Partition))
	properties["ORIGIN_MESSAGE_ID"] = fmt.Sprintf("%d:%d:%d", r.Position.Segment, r.Position.Offset, r.Position.Index)
	properties["REASON"] = rejected.Reason.Error()
	return &pulsar.ProducerMessage{Key: string(r.Key), Payload: r.Value, Properties: properties}
}
