package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/parkalake/parka/sink"
)

// closings is a log that counts the tables that are closed.
type closings struct{ atomic.Int32 }

func (c *closings) Write(line []byte) (int, error) {
	c.Add(int32(bytes.Count(line, []byte("closed the table"))))
	return len(line), nil
}

func (c *closings) are(want int32) func() error {
	return func() error {
		if got := c.Load(); got != want {
			return fmt.Errorf("%d tables are closed, want %d", got, want)
		}
		return nil
	}
}

func TestOnlyTheTableThatIsGivenUpIsClosed(t *testing.T) {
	w := newWorld(t, kfake.SeedTopics(2, "u"))
	w.source.Topics, w.source.Share = []string{"t", "u"}, true
	w.source.Client = []kgo.Opt{kgo.HeartbeatInterval(100 * time.Millisecond)}
	var closed closings
	w.sink.Table.Logger = slog.New(slog.NewTextHandler(&closed, &slog.HandlerOptions{Level: slog.LevelDebug}))
	round := func(value string) {
		w.send(change("t", 1, value), change("u", 1, value))
		w.await("t", row(1, value))
		w.await("u", row(1, value))
	}
	first := w.start()
	round("a")
	second := w.start()
	w.eventually(closed.are(1))
	round("b")
	w.must(errors.Join(closed.are(1)(), second.stop(), closed.are(2)()))
	round("c")
	w.must(errors.Join(first.stop(), closed.are(4)()))
}

func TestAPartitionThatHasGivenNothingCanLoseRecordsToo(t *testing.T) {
	w := newWorld(t)
	w.send(change("t", 0, "before the table"), change("t", 1, "a"))
	w.must(w.cluster.DeleteRecords("t", 0, 1))
	w.catchUpWith(1)
	w.catchUpWith(0)
	w.send(change("t", 2, "missed"))
	w.must(w.cluster.DeleteRecords("t", 0, 2))
	if _, err := w.catchUp(); !errors.Is(err, sink.ErrPositionLost) || !strings.Contains(err.Error(), "partition 0: the sink was waiting at offset 1") {
		t.Fatal(err)
	}
	w.sink.Checkpoint = "afresh"
	w.catchUpWith(1)
	w.catchUpWith(0)
}
