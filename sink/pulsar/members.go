package pulsar

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/parkalake/parka/sink/internal/group"
)

const heartbeat, silence = 500 * time.Millisecond, 5 * time.Second

// members are the sources that share a subscription. Pulsar has no groups, so each tells the
// others of its tables. That only spreads the work: the subscriptions decide who has a table.
type members struct {
	name string
	stop func()
	done chan struct{}

	mu    sync.Mutex
	own   group.Member
	heard map[string]news
}

type news struct {
	group.Member
	at time.Time
}

func (s *Source) meet() *members {
	ctx, stop := context.WithCancel(context.Background())
	m := &members{name: rand.Text(), stop: stop, done: make(chan struct{}), heard: map[string]news{}}
	notInName := regexp.MustCompile(`[^A-Za-z0-9_.]`)
	topic := "non-persistent://" + s.options.Namespace + "/parka-" + notInName.ReplaceAllString(s.options.Subscription, "_")
	go func() {
		defer close(m.done)
		for err := m.attend(ctx, s.client, topic); ctx.Err() == nil; err = m.attend(ctx, s.client, topic) {
			s.notices.Warn("the tables are not shared evenly, since "+topic+" is out of reach", err)
			select {
			case <-time.After(silence):
			case <-ctx.Done():
				return
			}
		}
	}()
	return m
}

// attend speaks and listens until ctx ends.
func (m *members) attend(ctx context.Context, client pulsar.Client, topic string) error {
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: m.name, SubscriptionMode: pulsar.NonDurable})
	if err != nil {
		return err
	}
	defer closeWithin(consumer.Close)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, DisableBlockIfQueueFull: true, MaxPendingMessages: 8})
	if err != nil {
		return err
	}
	defer closeWithin(producer.Close)
	say := func(own group.Member) error {
		text, err := json.Marshal(own)
		if err != nil {
			return err
		}
		sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), silence)
		defer cancel()
		return try(sending, func() error {
			_, err := producer.Send(sending, &pulsar.ProducerMessage{Key: m.name, Payload: text})
			return err
		})
	}
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for err == nil {
		select {
		case message := <-consumer.Chan():
			m.hear(message.Key(), message.Payload())
		case <-beat.C:
			m.mu.Lock()
			own := m.own
			m.mu.Unlock()
			err = say(own)
		case <-ctx.Done():
			return say(group.Member{}) // wanting nothing, it has left
		}
	}
	return err
}

func (m *members) hear(name string, text []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if latest := (news{at: time.Now()}); json.Unmarshal(text, &latest.Member) == nil {
		m.heard[name] = latest
	}
}

// all returns the members that are alive, given this one's state.
func (m *members) all(own group.Member) map[string]group.Member {
	m.mu.Lock()
	defer m.mu.Unlock()
	alive := map[string]group.Member{}
	for name, latest := range m.heard {
		if time.Since(latest.at) < silence {
			alive[name] = latest.Member
		} else {
			delete(m.heard, name)
		}
	}
	m.own, alive[m.name] = own, own
	return alive
}

func (m *members) leave() {
	m.stop()
	closeWithin(func() { <-m.done })
}
