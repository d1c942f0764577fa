package pulsar

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/sink"
)

const partitionMark = "-partition-"

// splitPartition takes a topic without partitions for its own partition 0.
func splitPartition(name string) (topic string, partition int32, partitioned bool) {
	if at := strings.LastIndex(name, partitionMark); at >= 0 {
		if number, err := strconv.ParseUint(name[at+len(partitionMark):], 10, 31); err == nil {
			return name[:at], int32(number), true
		}
	}
	return name, 0, false
}

// listTables returns each table's partitions. They are sorted, so that rivals take them in the same order.
func (s *Source) listTables(ctx context.Context, feed *sink.Feed) (tables map[string][]string, missing []string, err error) {
	var names []string
	if len(s.options.Topics) == 0 {
		names, err = s.listMatching(ctx)
	} else {
		names, missing, err = s.listNamed(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	slices.Sort(names)
	tables = map[string][]string{}
	for _, name := range slices.Compact(names) {
		topic, _, _ := splitPartition(name)
		switch table, err := feed.Table(topic); {
		case err != nil:
			return nil, nil, err
		case table != "":
			tables[table] = append(tables[table], name)
		case len(s.options.Topics) > 0:
			s.notices.Warn("topic "+topic+" does not match the pattern, and is not read", nil)
		}
	}
	return tables, missing, nil
}

func (s *Source) listNamed(ctx context.Context) (names, missing []string, err error) {
	const failed, mayCreate = 1, 6
	for _, topic := range s.options.Topics {
		reply, err := s.control.ask(ctx, getPartitions, fields{}.text(1, topic).number(2, 0).number(mayCreate, 0), partitions)
		if err == nil && reply.numberAt(3) == failed {
			err = serverError{reply.numberAt(4), reply.textAt(5)}
		}
		switch {
		case isNotFound(err):
			s.notices.Warn("topic "+topic+" does not exist; waiting for it", nil)
			missing = append(missing, topic)
		case err != nil:
			return nil, nil, fmt.Errorf("topic %s: %w", topic, err)
		case reply.numberAt(1) == 0:
			names = append(names, topic)
		default:
			for id := range min(reply.numberAt(1), 1<<20) {
				names = append(names, fmt.Sprint(topic, partitionMark, id))
			}
		}
	}
	return names, missing, nil
}

func (s *Source) listMatching(ctx context.Context) ([]string, error) {
	reply, err := s.control.ask(ctx, getTopics, fields{}.number(1, 0).text(2, s.options.Namespace), topics)
	if err != nil {
		return nil, fmt.Errorf("listing the topics of %s: %w", s.options.Namespace, err)
	}
	s.mu.Lock()
	deadLetter := s.deadLetter
	s.mu.Unlock()
	names := slices.DeleteFunc(reply.textsAt(2), func(name string) bool {
		topic, _, _ := splitPartition(name)
		short := topic[strings.LastIndexByte(topic, '/')+1:]
		isPulsars := strings.HasPrefix(short, "__")
		return isPulsars || topic == deadLetter || !s.options.Pattern.MatchString(short) && !s.options.Pattern.MatchString(topic)
	})
	if len(names) == 0 {
		s.notices.Warn("no topic of "+s.options.Namespace+" matches the pattern; waiting for one", nil)
	}
	return names, nil
}
