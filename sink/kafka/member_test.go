package kafka_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/parkalake/parka/table"
)

func TestMembersShareWholeTablesAndTakeOver(t *testing.T) {
	topics := []string{"a-1", "a-2", "a-3", "b-1"}
	w := newWorld(t, kfake.SeedTopics(2, topics...))
	w.sink.Topics, w.location = regexp.MustCompile(`(.)-\d`), "{1}"
	w.source.Topics, w.source.Pattern, w.source.Share = nil, w.sink.Topics, true
	w.source.Client = []kgo.Opt{kgo.HeartbeatInterval(100 * time.Millisecond)}
	round := func(value string) (a, b []string) {
		for id := range 8 {
			w.send(change(topics[id/2], id, value))
			a = append(a, row(id, value))
		}
		return a[:6], a[6:]
	}
	finish := func(a, b []string) {
		t.Helper()
		w.await("a", a...)
		w.await("b", b...)
	}
	first := w.start()
	finish(round("x"))
	second := w.start()
	w.awaitMembers(2)
	finish(round("y"))
	w.eventually(func() error {
		if got := []int64{first.records.Load() - 8, second.records.Load()}; slices.Min(got) != 2 || slices.Max(got) != 6 {
			return fmt.Errorf("the members took %v records", got)
		}
		return nil
	})
	a, b := round("z")
	w.must(first.stop())
	finish(a, b)
	if err := second.stop(); err != nil || first.records.Load()+second.records.Load() != 24 {
		t.Fatal(first.records.Load(), second.records.Load(), err)
	}
}

func TestARebalanceCommitsFirstAndASpareMemberWaits(t *testing.T) {
	w := newWorld(t)
	w.source.Share, w.sink.CommitEvery, w.sink.CommitRows = true, time.Hour, 2
	w.send(change("t", 1, "a"), change("t", 3, "b"), change("t", 5, "c"))
	first := w.start()
	w.await("t", row(1, "a"), row(3, "b"))
	second := w.startUntilIdle()
	w.await("t", row(1, "a"), row(3, "b"), row(5, "c"))
	w.awaitMembers(2)
	w.must(errors.Join(w.noLag(), first.stop()))
	w.must(second.wait())
	if first.records.Load() != 3 || second.records.Load() != 0 {
		t.Fatal(first.records.Load(), second.records.Load())
	}
}

// Members are named at random, so a table that went by name would stay through six rebalances once in seven runs.
func TestATableStaysWithItsMemberAsOthersJoin(t *testing.T) {
	w := newWorld(t)
	w.source.Share, w.source.Client = true, []kgo.Opt{kgo.HeartbeatInterval(100 * time.Millisecond)}
	first := w.start()
	for members := 1; members <= 7; members++ {
		if members > 1 {
			w.start()
		}
		w.awaitMembers(members)
		w.send(change("t", 1, fmt.Sprint(members)))
		w.await("t", row(1, fmt.Sprint(members)))
	}
	if err := first.stop(); err != nil || first.records.Load() != 7 {
		t.Fatalf("the first member took %d records of 7; error %v", first.records.Load(), err)
	}
}

func TestWithoutAGroupOneOfTwoIsFenced(t *testing.T) {
	w := newWorld(t)
	w.send(change("t", 1, "a"))
	w.catchUpWith(1)
	first := w.start()
	w.source.Group = "second"
	second := w.start()
	var fenced, other *running
	last := ""
	for i := 0; fenced == nil; i++ {
		last = fmt.Sprint(i)
		w.send(change("t", 1, last))
		select {
		case <-first.done:
			fenced, other = first, second
		case <-second.done:
			fenced, other = second, first
		case <-time.After(200 * time.Millisecond):
		}
	}
	w.await("t", row(1, last))
	if err := other.stop(); err != nil || !errors.Is(fenced.err, table.ErrConflict) {
		t.Fatal(err, fenced.err)
	}
}

func TestAGroupOfOtherConsumersIsRefused(t *testing.T) {
	w := newWorld(t)
	w.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"))
	w.awaitMembers(1)
	w.source.Share = true
	if _, err := w.catchUp(); !errors.Is(err, kerr.InconsistentGroupProtocol) {
		t.Fatal(err)
	}
}
