package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

// assignment is the group's word on this member's topics. Closing done lets the group go on.
type assignment struct {
	topics map[string][]int32
	// settled is false when a rebalance starts, which may well bring the same topics back.
	settled bool
	done    chan struct{}
}

// join makes a client that takes part in the group and fetches nothing.
func (r *reader) join() error {
	// Once Read has returned this holds up a rebalance until Close, which follows the last commit.
	tell := func(topics map[string][]int32, settled bool) {
		a := assignment{topics, settled, make(chan struct{})}
		select {
		case r.assignments <- a:
		case <-r.closing:
		}
		select {
		case <-a.done:
		case <-r.closing:
		}
	}
	b := &balancer{feed: r.feed}
	member, err := r.newClient(
		kgo.ConsumerGroup(r.options.Group), kgo.Balancers(b), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			if len(topics) == 0 {
				r.options.Logger.Info("the other members of group " + r.options.Group + " have all the tables; waiting")
			}
			b.held.Store(new(maps.Clone(topics)))
			tell(topics, true)
		}),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { tell(nil, false) }),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {
			b.held.Store(nil)
			tell(nil, false)
		}),
	)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.member = member
	return err
}

// reassign takes an assignment. Every rebalance starts with an empty one.
func (r *reader) reassign(ctx context.Context, a assignment) error {
	r.level.Lose()
	if err := r.drop(ctx, slices.Collect(maps.Keys(r.topics))...); err != nil {
		return err
	}
	if r.assigned = a.topics; a.settled {
		gone := slices.DeleteFunc(r.held, func(name string) bool { return a.topics[name] != nil })
		if err := r.feed.Release(ctx, gone...); err != nil {
			return err
		}
		r.held = slices.Collect(maps.Keys(a.topics))
	}
	close(a.done)
	return nil
}

// checkMembership asks the group for the topics that are new, and hears what it has refused.
func (r *reader) checkMembership() error {
	if r.member == nil {
		return nil
	}
	fresh := maps.Clone(r.known)
	for _, name := range r.member.PauseFetchTopics() {
		delete(fresh, name)
	}
	if names := slices.Sorted(maps.Keys(fresh)); len(names) > 0 {
		r.member.PauseFetchTopics(names...)
		r.member.AddConsumeTopics(names...)
	}
	for _, failed := range r.member.PollFetches(nil).Errors() { //nolint:staticcheck // without a context it does not wait
		if isRefusal(failed.Err) {
			return fmt.Errorf("consumer group %s, in which only Parka's sinks may be: %w", r.options.Group, failed.Err)
		}
		r.notices.Warn("joining group "+r.options.Group+" again", failed.Err)
	}
	return nil
}

func leave(member *kgo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = member.LeaveGroupContext(ctx) // if not, the session times out
	member.Close()
}

// balancer gives a member every partition of every topic of a table, or none.
type balancer struct {
	feed *sink.Feed
	// held is the last assignment, which the client forgets as a rebalance starts. Without it, tables would move for nothing.
	held atomic.Pointer[map[string][]int32]
}

func (*balancer) ProtocolName() string { return "parka-tables" }

func (*balancer) IsCooperative() bool { return false }

func (b *balancer) JoinGroupMetadata(wanted []string, _ map[string][]int32, _ int32) []byte {
	metadata := kmsg.NewConsumerMemberMetadata()
	metadata.Version, metadata.Topics = 1, wanted
	held := *cmp.Or(b.held.Load(), new(map[string][]int32))
	for _, name := range slices.Sorted(maps.Keys(held)) {
		metadata.OwnedPartitions = append(metadata.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: name, Partitions: held[name]})
	}
	return metadata.AppendTo(nil)
}

func (*balancer) ParseSyncAssignment(assignment []byte) (map[string][]int32, error) {
	return kgo.ParseConsumerSyncAssignment(assignment)
}

func (b *balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	consumers, err := kgo.NewConsumerBalancer(b, members)
	return consumers, consumers.MemberTopics(), err
}

// tableOf takes a topic that only other members want for a table of its own.
func (b *balancer) tableOf(topic string) string {
	table, _ := b.feed.Table(topic) // whoever wants the topic reports its fault
	return cmp.Or(table, topic)
}

func (b *balancer) Balance(consumers *kgo.ConsumerBalancer, partitions map[string]int32) kgo.IntoSyncAssignment {
	members := map[string]group.Member{}
	consumers.EachMember(func(member *kmsg.JoinGroupResponseMember, metadata *kmsg.ConsumerMemberMetadata) {
		var m group.Member
		for _, topic := range metadata.Topics {
			m.Wants = append(m.Wants, b.tableOf(topic))
		}
		for _, owned := range metadata.OwnedPartitions {
			m.Holds = append(m.Holds, b.tableOf(owned.Topic))
		}
		members[member.MemberID] = m
	})
	owners, plan := group.Assign(members), consumers.NewPlan()
	consumers.EachMember(func(member *kmsg.JoinGroupResponseMember, metadata *kmsg.ConsumerMemberMetadata) {
		for _, topic := range metadata.Topics {
			if owners[b.tableOf(topic)] == member.MemberID {
				for id := range partitions[topic] {
					plan.AddPartition(member, topic, id)
				}
			}
		}
	})
	return plan
}
