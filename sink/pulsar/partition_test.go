package pulsar

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parkalake/parka/sink/internal/group"
)

func TestTheQueueSettlesOnWhatFitsInMemory(t *testing.T) {
	r := &reader{messageBytes: map[string]int64{}}
	p := r.newPartition("t-partition-2", 8<<20)
	for _, step := range []struct{ bytes, least, most int }{{1 << 10, 333, 1000}, {1 << 20, 2, 16}, {16 << 20, 1, 2}, {64 << 10, 42, 256}} {
		resizes := 0
		for range 20000 {
			if seen, ok := errors.AsType[resize](p.weigh(1, int64(step.bytes))); ok {
				r.messageBytes[seen.topic] = seen.messageBytes
				p, resizes = r.newPartition(p.name, p.memory), resizes+1
			}
		}
		if p.queue < step.least || p.queue > step.most || resizes > 3 {
			t.Errorf("messages of %d bytes: a queue of %d after %d changes", step.bytes, p.queue, resizes)
		}
	}
}

func TestAPartitionThatWaitsForTheSinkIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p partition
		p.wait.Begin()
		time.Sleep(group.Patience / 2)
		fresh := p.behind()
		p.wait.End()
		time.Sleep(time.Hour) // a slow commit
		committing := p.behind()
		p.wait.Begin()
		time.Sleep(group.Patience)
		if !fresh || !committing || p.behind() {
			t.Error(fresh, committing, p.behind())
		}
	})
}

func TestAPartitionThatGivesNoMoreIsNamedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		h := &holding{Source: new(Source), partitions: []*partition{{name: "t-partition-1"}}}
		h.options.Logger = slog.New(slog.NewTextHandler(&log, nil))
		h.started.Store(true)
		h.partitions[0].wait.Begin()
		time.Sleep(group.Patience)
		for range 2 {
			if !h.caughtUp() || strings.Count(log.String(), "though t-partition-1 is not read to its end") != 1 {
				t.Error(log.String())
			}
		}
	})
}
