package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/parkalake/parka/sink"
)

// mark is a group's offset, which passes the control records and aborted ones that follow
// the table's last record, or the lag would never be 0. Its metadata names that record.
type mark struct{ offset, after int64 }

const markFormat = "parka after %d"

func (p *partition) mark() mark {
	if p.committed == p.last {
		return mark{p.next, p.committed}
	}
	return mark{p.committed + 1, p.committed}
}

// Acknowledge implements [sink.Source]. It commits the group's offsets.
func (s *Source) Acknowledge(ctx context.Context, topic string, positions sink.Positions) error {
	s.mu.Lock()
	if t := s.topics[topic]; t != nil {
		for id, p := range t.partitions {
			if at, begun := positions[int32(id)]; begun {
				p.committed = at.Offset
			}
		}
	}
	s.mu.Unlock()
	return s.tell(ctx)
}

// tell commits the offsets that have changed.
func (s *Source) tell(ctx context.Context) error {
	s.acknowledging.Lock()
	defer s.acknowledging.Unlock()
	request, marks := s.changedMarks()
	if len(marks) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	reply, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return err
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for p, m := range marks {
		p.told = m
	}
	return nil
}

func (s *Source) changedMarks() (*kmsg.OffsetCommitRequest, map[*partition]mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request, marks := kmsg.NewPtrOffsetCommitRequest(), map[*partition]mark{}
	if request.Group = s.options.Group; s.member != nil {
		request.MemberID, request.Generation = s.member.GroupMetadata()
	}
	for name, t := range s.topics {
		changed := kmsg.OffsetCommitRequestTopic{Topic: name}
		for id, p := range t.partitions {
			if m := p.mark(); p.checked && m != p.told && (p.committed >= 0 || p.last < 0) {
				offset := kmsg.NewOffsetCommitRequestTopicPartition()
				offset.Partition, offset.Offset, offset.Metadata = int32(id), m.offset, new(fmt.Sprintf(markFormat, m.after))
				changed.Partitions, marks[p] = append(changed.Partitions, offset), m
			}
		}
		if len(changed.Partitions) > 0 {
			request.Topics = append(request.Topics, changed)
		}
	}
	return request, marks
}

// fetchMark returns the zero mark if the group has none that a sink has set.
func (s *Source) fetchMark(ctx context.Context, at place) (m mark, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Topics = s.options.Group, []kmsg.OffsetFetchRequestTopic{{Topic: at.topic, Partitions: []int32{at.partition}}}
	reply, err := request.RequestWith(ctx, s.client)
	if err == nil {
		err = kerr.ErrorForCode(reply.ErrorCode)
	}
	if isRefusal(err) || errors.Is(err, kerr.GroupIDNotFound) {
		return mark{}, nil
	} else if err != nil {
		return mark{}, asked("asking for the group's offsets", err)
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if _, err := fmt.Sscanf(*cmp.Or(p.Metadata, new("")), markFormat, &m.after); err == nil {
				m.offset = p.Offset
			}
		}
	}
	return m, nil
}
