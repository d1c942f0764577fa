package kafka_test

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/table"
)

func TestTheTableDecidesWhereReadingStarts(t *testing.T) {
	w := newWorld(t)
	w.send(change("t", 1, "a"), change("t", 2, "b"), change("t", 3, "c"))
	w.catchUpWith(3)
	w.send(change("t", 1, ""), change("t", 2, "B"))
	w.source.Group = "new"
	w.catchUpWith(2)
	w.must(w.has("t", row(2, "B"), row(3, "c")))
	w.source.Group = "g"
	w.catchUpWith(0)
	w.must(w.noLag())
	w.location = "other"
	w.catchUpWith(5)
}

func TestOnlyCommittedRecordsCountAndMarkersLeaveNoLag(t *testing.T) {
	w := newWorld(t)
	w.transact(kgo.TryCommit, change("t", 1, "a"), change("t", 2, "b"))
	w.transact(kgo.TryAbort, change("t", 1, "aborted"), change("t", 2, ""))
	w.catchUpWith(2)
	w.must(w.has("t", row(1, "a"), row(2, "b")))
	w.must(w.noLag())

	// Retention takes the markers too, which loses nothing.
	w.must(w.cluster.DeleteRecords("t", 1, 4))
	open := w.client(kgo.TransactionalID("open"))
	w.send(change("t", 3, "c"))
	w.must(open.BeginTransaction())
	w.must(open.ProduceSync(t.Context(), change("t", 3, "not yet")).FirstErr())
	w.catchUpWith(1)
	w.must(w.has("t", row(1, "a"), row(2, "b"), row(3, "c")))
}

func TestCompactionsGapsAreNoLoss(t *testing.T) {
	w := newWorld(t)
	w.must(w.cluster.CreateTopic("c", 2, map[string]string{"cleanup.policy": "compact"}))
	w.source.Topics = []string{"c"}
	w.send(change("c", 1, "a"), change("c", 3, "a"))
	w.catchUpWith(2)
	for _, value := range []string{"b", "c", "d"} {
		w.send(change("c", 3, value))
	}
	w.send(change("c", 5, "e"))
	w.cluster.Compact()
	w.catchUpWith(2)
	w.must(w.has("c", row(1, "a"), row(3, "d"), row(5, "e")))
}

func TestALostPositionStopsTheSink(t *testing.T) {
	for want, lose := range map[string]func(*world){
		"partition 1: the table has come to offset 0, but the broker has dropped the records before offset 2": func(w *world) {
			w.send(change("t", 1, "missed"), change("t", 3, "c"))
			w.must(w.cluster.DeleteRecords("t", 1, 2))
		},
		"made anew": func(w *world) {
			w.must(w.cluster.DeleteTopic("t"))
			w.must(w.cluster.CreateTopic("t", 2, nil))
			w.producer = w.client()
			w.send(change("t", 3, "c"), change("t", 3, "c"), change("t", 3, "c"))
		},
	} {
		t.Run(want[:9], func(t *testing.T) {
			w := newWorld(t)
			w.send(change("t", 1, "a"))
			w.catchUpWith(1)
			lose(w)
			if records, err := w.catchUp(); records != 0 || !errors.Is(err, sink.ErrPositionLost) || !strings.Contains(err.Error(), want) {
				t.Fatal(records, err)
			}
			w.sink.Checkpoint = "afresh"
			_, err := w.catchUp()
			w.must(errors.Join(err, w.has("t", row(1, "a"), row(3, "c"))))
		})
	}
}

func TestTopicsAndPartitionsMayComeLater(t *testing.T) {
	w := newWorld(t)
	w.source.Topics, w.source.Pattern = nil, regexp.MustCompile(`t|t\d`)
	w.send(change("t", 1, "a"))
	r := w.start()
	w.await("t", row(1, "a"))
	w.must(errors.Join(w.cluster.CreateTopic("t2", 2, nil), w.cluster.CreateTopic("not2", 2, nil)))
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 3}}
	_, err := grow.RequestWith(t.Context(), w.producer)
	w.must(err)
	third := change("t", 9, "z")
	third.Partition, w.producer = 2, w.client()
	w.send(change("not2", 2, "b"), change("t2", 2, "b"), third)
	w.await("t2", row(2, "b"))
	w.await("t", row(1, "a"), row(9, "z"))
	if err := r.stop(); err != nil || r.records.Load() != 3 {
		t.Fatal(r.records.Load(), err)
	}
}

func TestAnOutageIsNotTheEnd(t *testing.T) {
	w := newWorld(t)
	w.send(change("t", 1, "a"))
	failures := 0
	w.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if failures++; failures > 3 {
			return nil, nil, false
		}
		w.cluster.KeepControl()
		return nil, errors.New("the connection breaks"), true
	})
	w.catchUpWith(1)
}

func TestTheSinkOutlivesItsBrokers(t *testing.T) {
	data := kfake.DataDir(t.TempDir())
	w := newWorld(t, data)
	r := w.start()
	w.send(change("t", 1, "a"))
	w.await("t", row(1, "a"))
	var ports []int
	for _, address := range w.source.Brokers {
		resolved, err := net.ResolveTCPAddr("tcp", address)
		w.must(err)
		ports = append(ports, resolved.Port)
	}
	w.cluster.Close()
	time.Sleep(time.Second)
	w.cluster = kfake.MustCluster(data, kfake.Ports(ports...))
	w.cluster.ShufflePartitionLeaders()
	w.producer = w.client()
	w.send(change("t", 1, "A"), change("t", 2, "b"))
	w.await("t", row(1, "A"), row(2, "b"))
	w.eventually(w.noLag)
	w.must(r.stop())
}

func TestARefusalIsNoOutage(t *testing.T) {
	w := newWorld(t)
	w.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		w.cluster.KeepControl()
		reply := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		reply.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return reply, nil, true
	})
	if _, err := w.catchUp(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Fatal(err)
	}
}

func TestBadRecordsStopTheSinkOrGoToATopic(t *testing.T) {
	w := newWorld(t)
	bad := change("t", 3, "c")
	bad.Value, bad.Headers = []byte(`{"v":`), []kgo.RecordHeader{{Key: "own", Value: []byte("x")}}
	w.send(change("t", 1, "a"), bad, change("t", 5, "e"))
	if _, err := w.catchUp(); !errors.Is(err, table.ErrBadInput) || !strings.Contains(err.Error(), "topic t, partition 1, offset 1") {
		t.Fatal(err)
	}
	w.deadLetter, w.source.Topics, w.source.Pattern = "t.rejected", nil, regexp.MustCompile(`t.*`)
	w.catchUpWith(2)
	w.catchUpWith(0)
	w.must(errors.Join(w.has("t", row(1, "a"), row(5, "e")), w.noLag()))
	letters := w.client(kgo.ConsumeTopics("t.rejected")).PollFetches(t.Context()).Records()
	got := fmt.Sprintf("%d %s %s %s", len(letters), letters[0].Key, letters[0].Value, letters[0].Headers)
	const want = `1 {"id":3} {"v": [{own x} {__connect.errors.topic t} {__connect.errors.partition 1} {__connect.errors.offset 1} {__connect.errors.exception.message `
	if !strings.HasPrefix(got, want) {
		t.Fatal(got)
	}
}

func TestFetchesShrinkToWhatTheyUnpackTo(t *testing.T) {
	w := newWorld(t)
	w.source.Memory, w.sink.CommitEvery = 8<<20, time.Hour
	for batch := range 100 {
		var records []*kgo.Record
		for id := range 50 {
			records = append(records, change("t", 2*id, fmt.Sprint(batch, strings.Repeat("a", 1000))))
		}
		w.send(records...)
	}
	largest := make(chan int32, 1)
	largest <- 0
	w.cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		largest <- max(<-largest, request.(*kmsg.FetchRequest).MaxBytes)
		return nil, nil, false
	})
	w.catchUpWith(5000)
	// An eighth of the memory is for one fetch, and these records pack more than tenfold.
	if got := <-largest; got == 0 || got > 128<<10 {
		t.Fatalf("a fetch asked for %d bytes", got)
	}
}
