package main

import (
	"context"
	"testing"
)

// topicNoter is a broker that notes the topic of its dead letter.
type topicNoter struct {
	brokerSource
	topic string
}

func (n *topicNoter) DeadLetterTo(_ context.Context, topic string) (deadLetter, error) {
	n.topic = topic
	return nil, nil
}

func TestADeadLetterTopicIsNotTakenForAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	fromConnect := &sinkFlags{from: "kafka://broker"}
	connect := &connectConfig{options: map[string]string{"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dlq.json"}}
	connect.applyErrors(fromConnect)
	for want, flags := range map[string]*sinkFlags{"dlq.json": fromConnect, "orders.json-dlq": {deadLetter: "orders.json-dlq"}, "": {deadLetter: "bad.jsonl"}} {
		var broker topicNoter
		if _, err := flags.openDeadLetter(t.Context(), &broker); err != nil || broker.topic != want {
			t.Errorf("error %v and topic %q, want %q", err, broker.topic, want)
		}
	}
}
