package pulsar

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

func positionOf(id pulsar.MessageID) sink.Position {
	return sink.Position{Segment: id.LedgerID(), Offset: id.EntryID(), Index: max(id.BatchIdx(), 0)}
}

// entryOf is the position of the batch that a message is in.
func entryOf(at sink.Position) sink.Position {
	return sink.Position{Segment: at.Segment, Offset: at.Offset}
}

func idOf(at sink.Position) pulsar.MessageID {
	return pulsar.NewMessageID(at.Segment, at.Offset, -1, 0)
}

func (p *partition) lost(why string, args ...any) error {
	return fmt.Errorf("%w: topic %s, partition %d: the table has come to message %s, but %s; %s",
		sink.ErrPositionLost, p.topic, p.id, p.stored, fmt.Sprintf(why, args...), group.StartAfresh)
}

// subscribe replaces the consumer. It is not given up on, or it might come to hold the subscription unseen.
func (p *partition) subscribe(ifNew pulsar.SubscriptionInitialPosition, queue int) (err error) {
	if p.consumer != nil {
		closeWithin(p.consumer.Close)
	}
	consumer, err := p.client.Subscribe(pulsar.ConsumerOptions{
		Topic: p.name, SubscriptionName: p.options.Subscription, Type: pulsar.Exclusive, SubscriptionInitialPosition: ifNew,
		ReceiverQueueSize: queue, AckWithResponse: true, AckGroupingOptions: &pulsar.AckGroupingOptions{MaxSize: 1},
		// One try follows a topic to another broker. After an outage the table must be looked at again.
		MaxReconnectToBroker: new(uint(1)),
		// Otherwise the client would pass over an encrypted message.
		Decryption: &pulsar.MessageDecryptionInfo{ConsumerCryptoFailureAction: crypto.ConsumerCryptoFailureActionConsume},
	})
	if p.consumer = nil; err != nil {
		return fmt.Errorf("subscribing to %s: %w", p.name, err)
	}
	p.consumer = consumer
	return nil
}

// lock takes the subscription. One that is new stands at the end, so that check does not trust it.
func (p *partition) lock() error { return p.subscribe(pulsar.SubscriptionPositionLatest, 1) }

// rewind moves the subscription to the table's position, wherever it stood.
func (p *partition) rewind(ctx context.Context) error {
	ends, err := within(ctx, p.consumer.GetLastMessageIDs)
	if err != nil || len(ends) != 1 {
		return errors.Join(fmt.Errorf("asking for the end of %s", p.name), err)
	}
	p.end = entryOf(positionOf(ends[0]))
	to := pulsar.NewMessageID(-1, -1, -1, 0) // the earliest
	if p.begun {
		if to, err = idOf(p.stored), p.check(ctx); err != nil {
			return err
		}
	}
	consumer := p.consumer
	if err := try(ctx, func() error { return consumer.Seek(to) }); err != nil {
		return fmt.Errorf("seeking in %s: %w", p.name, err)
	}
	p.discards.forget(p.name)
	p.reached.Store(p.end.Offset < 0 || p.begun && p.end.Compare(entryOf(p.stored)) < 0)
	// The consumer that has sought may still give messages from before that.
	return p.subscribe(pulsar.SubscriptionPositionEarliest, p.queue)
}

// check looks for signs that messages after the table's position are gone. A broker
// drops what has been acknowledged, so it is no sign that the position itself is gone.
// But then the subscription, which kept what followed, must stand at the oldest message.
func (p *partition) check(ctx context.Context) error {
	stored := entryOf(p.stored)
	switch {
	case p.end.Offset >= 0 && p.end.Compare(stored) < 0:
		return p.lost("the partition ends at %s, so it has been made anew", p.end)
	case p.end.Offset < 0:
		p.warnOfGap()
		return nil
	case p.end == stored:
		return nil
	}
	reader, err := p.client.CreateReader(pulsar.ReaderOptions{Topic: p.name, StartMessageID: pulsar.EarliestMessageID(), ReceiverQueueSize: 1})
	if err != nil {
		return fmt.Errorf("reading the start of %s: %w", p.name, err)
	}
	defer closeWithin(reader.Close)
	oldest, found, err := firstOf(ctx, reader.Next)
	if err != nil || found && oldest.Compare(stored) <= 0 {
		return err
	}
	if !found {
		p.warnOfGap()
		return nil
	}
	next, found, err := firstOf(ctx, p.consumer.Receive)
	if err != nil {
		return err
	}
	if !found || next != oldest {
		return p.lost("the broker's oldest is %s, and subscription %s has not kept what lay between", oldest, p.options.Subscription)
	}
	p.warnOfGap()
	return nil
}

func (p *partition) warnOfGap() {
	p.options.Logger.Warn(fmt.Sprintf("the broker has dropped the table's last message, %s of %s. That is usual once it is acknowledged, "+
		"but if later ones have expired or been skipped, they are missed", p.stored, p.name))
}

// firstOf returns the entry of the first message, if one comes.
func firstOf(ctx context.Context, next func(context.Context) (pulsar.Message, error)) (at sink.Position, found bool, err error) {
	waiting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	message, err := next(waiting)
	if err == nil {
		return entryOf(positionOf(message.ID())), true, nil
	}
	if waiting.Err() != nil {
		err = ctx.Err()
	}
	return at, false, err
}
