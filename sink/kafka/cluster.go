package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

const askTimeout = 10 * time.Second

// listing is what the cluster says of a topic. Brokers before Kafka 2.8 give no identity.
type listing struct {
	identity   string
	partitions int
}

// list finds the wanted topics.
func (r *reader) list(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request, began := kmsg.NewPtrMetadataRequest(), time.Now()
	for _, name := range r.options.Topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	reply, err := request.RequestWith(ctx, r.client)
	if err != nil {
		return asked("listing the topics", err)
	}
	known, missing := map[string]listing{}, []string{}
	for _, t := range reply.Topics {
		name, failure := *cmp.Or(t.Topic, new("")), kerr.ErrorForCode(t.ErrorCode)
		switch wanted, err := r.wants(name, t.IsInternal); {
		case err != nil:
			return err
		case !wanted:
		case errors.Is(failure, kerr.UnknownTopicOrPartition):
			r.notices.Warn("topic "+name+" does not exist; waiting for it", nil)
			missing = append(missing, name)
		case isRefusal(failure):
			return asked("topic "+name, failure)
		case failure != nil: // as while it is being made
			known[name] = r.known[name]
		case t.TopicID == [16]byte{}:
			known[name] = listing{partitions: len(t.Partitions)}
		default:
			known[name] = listing{base64.RawURLEncoding.EncodeToString(t.TopicID[:]), len(t.Partitions)}
		}
	}
	if len(known) == 0 && len(r.options.Topics) == 0 {
		r.notices.Warn("no topic matches the pattern; waiting for one", nil)
	}
	r.known, r.missing, r.relist = known, missing, group.NextListing(began)
	return nil
}

func (r *reader) wants(name string, internal bool) (bool, error) {
	named := len(r.options.Topics) > 0
	r.mu.Lock()
	deadLetter := r.deadLetter
	r.mu.Unlock()
	if !named && (internal || name == deadLetter || !r.options.Pattern.MatchString(name)) {
		return false, nil
	}
	table, err := r.feed.Table(name)
	if named && table == "" && err == nil {
		r.notices.Warn("topic "+name+" does not match the pattern, and is not read", nil)
	}
	return table != "", err
}

// place names a partition.
type place struct {
	topic     string
	partition int32
}

func (p place) String() string { return fmt.Sprintf("topic %s, partition %d", p.topic, p.partition) }

func lost(at place, last int64, why string, args ...any) error {
	return fmt.Errorf("%w: %s: the table has come to offset %d, but %s; %s", sink.ErrPositionLost, at, last, fmt.Sprintf(why, args...), group.StartAfresh)
}

// snapshot copies the state of every partition.
func (s *Source) snapshot() map[place]partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[place]partition{}
	for name, t := range s.topics {
		for id, p := range t.partitions {
			all[place{name, int32(id)}] = *p
		}
	}
	return all
}

// checkEnds makes sure that the brokers hold what each partition reads next, and returns those that have more.
func (r *reader) checkEnds(ctx context.Context) (short []place, err error) {
	const earliest, latest = -2, -1
	before := r.snapshot()
	ends, unanswered := r.listOffsets(ctx, before, latest)
	starts, err := r.listOffsets(ctx, before, earliest)
	unanswered = cmp.Or(unanswered, err)
	for at, p := range before {
		start, hasStart := starts[at]
		end, hasEnd := ends[at]
		if !hasStart || !hasEnd {
			continue
		}
		if p.last >= 0 && end < p.next {
			return nil, lost(at, p.last, "the partition ends before offset %d, so it has lost records or been made anew", end)
		}
		next, err := r.checkStart(ctx, at, start)
		if err != nil {
			return nil, err
		}
		if next < end {
			short = append(short, at)
		}
	}
	return short, unanswered
}

// checkStart returns the offset that a partition reads next.
func (r *reader) checkStart(ctx context.Context, at place, start int64) (int64, error) {
	state := r.topics[at.topic].partitions[at.partition]
	r.mu.Lock()
	p := *state
	r.mu.Unlock()
	if p.last >= 0 && p.next < start {
		// The group's offset may show that only control records and aborted ones are gone.
		told, err := r.fetchMark(ctx, at)
		if err != nil {
			return 0, err
		}
		if p.checked || told.after != p.last || told.offset < start {
			return 0, lost(at, p.last, "the broker has dropped the records before offset %d", start)
		}
	}
	if p.last < 0 && !p.checked && start > 0 && len(r.topics[at.topic].stored) > 0 {
		if err := r.checkUnread(ctx, at, start); err != nil {
			return 0, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !state.checked {
		state.next, state.checked = max(state.next, start), true
	}
	return state.next, nil
}

// checkUnread is for a partition that has dropped records, and has given none to a table that
// has begun on the topic. Only the group's offset shows where it stood when it was last read.
func (r *reader) checkUnread(ctx context.Context, at place, start int64) error {
	switch told, err := r.fetchMark(ctx, at); {
	case err != nil:
		return err
	case told.after >= 0:
		r.options.Logger.Warn(fmt.Sprintf("%s: the table has no position in it, and the broker has dropped the records before offset %d. "+
			"If any of those came after the sink last ran, they are missed", at, start))
	case told.offset < start:
		return fmt.Errorf("%w: %s: the sink was waiting at offset %d, but the broker has dropped the records before offset %d; %s",
			sink.ErrPositionLost, at, told.offset, start, group.StartAfresh)
	}
	return nil
}

// listOffsets returns the offsets that it could learn, beside any failure.
func (r *reader) listOffsets(ctx context.Context, of map[place]partition, when int64) (offsets map[place]int64, failure error) {
	if len(of) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = 1 // read committed
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		asking := kmsg.ListOffsetsRequestTopic{Topic: name}
		for id := range r.topics[name].partitions {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = int32(id), when
			asking.Partitions = append(asking.Partitions, p)
		}
		request.Topics = append(request.Topics, asking)
	}
	offsets = map[place]int64{}
	for _, shard := range r.client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			failure = cmp.Or(failure, asked("asking for offsets", shard.Err))
			continue
		}
		for _, t := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if at := (place{t.Topic, p.Partition}); p.ErrorCode != 0 {
					failure = cmp.Or(failure, asked(at.String(), kerr.ErrorForCode(p.ErrorCode)))
				} else if p.Offset >= 0 {
					offsets[at] = p.Offset
				}
			}
		}
	}
	if failure == nil && len(offsets) < len(of) {
		failure = asked("asking for offsets", errors.New("a partition has none"))
	}
	return offsets, failure
}
