package kafka_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/replay"
	"github.com/parkalake/parka/sink/kafka"
	"github.com/parkalake/parka/table"
)

// world is a cluster, and a folder of tables. Sinks read topic "t" into the table of that name unless told.
type world struct {
	*testing.T
	cluster  *kfake.Cluster
	producer *kgo.Client
	folder   string
	location string
	source   kafka.Options
	sink     sink.Options
	// deadLetter is a topic, or "".
	deadLetter string
}

func newWorld(t *testing.T, options ...kfake.Opt) *world {
	t.Parallel()
	w := &world{T: t, folder: t.TempDir(), location: "{topic}"}
	w.cluster = kfake.MustCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(2, "t")}, options...)...)
	t.Cleanup(func() { w.cluster.Close() })
	w.source = kafka.Options{Brokers: w.cluster.ListenAddrs(), Topics: []string{"t"}, Group: "g"}
	w.sink = sink.Options{CommitEvery: 20 * time.Millisecond, Table: table.Options{NoMaintain: true}}
	w.producer = w.client()
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(w.source.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond))...)
	w.must(err)
	w.Cleanup(client.Close)
	return client
}

// change sets a key's value, or deletes it if that is "". The key picks one of two partitions.
func change(topic string, id int, value string) *kgo.Record {
	r := &kgo.Record{Topic: topic, Partition: int32(id % 2), Key: fmt.Appendf(nil, `{"id":%d}`, id)}
	if value != "" {
		r.Value = fmt.Appendf(nil, `{"v":%q}`, value)
	}
	return r
}

func row(id int, value string) string { return fmt.Sprintf(`{"id":%d,"v":%q}`, id, value) }

func (w *world) send(records ...*kgo.Record) {
	w.Helper()
	w.must(w.producer.ProduceSync(w.Context(), records...).FirstErr())
}

func (w *world) transact(end kgo.TransactionEndTry, records ...*kgo.Record) {
	client := w.client(kgo.TransactionalID("writer"))
	w.must(client.BeginTransaction())
	w.must(client.ProduceSync(w.Context(), records...).FirstErr())
	w.must(client.EndTransaction(w.Context(), end))
}

// running is a sink in the background.
type running struct {
	records atomic.Int64
	cancel  func()
	done    chan struct{}
	err     error
}

func (r *running) wait() error {
	<-r.done
	return r.err
}

func (r *running) stop() error {
	r.cancel()
	return r.wait()
}

func (w *world) start() *running {
	ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
	r, options := &running{cancel: cancel, done: make(chan struct{})}, w.sink
	options.OnCommit = func(c sink.Commit) { r.records.Add(c.Records) }
	source, err := kafka.Open(ctx, w.source)
	w.must(err)
	if w.deadLetter != "" {
		options.DeadLetter, err = source.DeadLetterTo(ctx, w.deadLetter)
		w.must(err)
	}
	go func() {
		defer close(r.done)
		defer source.Close()
		if r.err = sink.Run(ctx, filepath.Join(w.folder, w.location), source, options); ctx.Err() == context.DeadlineExceeded {
			r.err = ctx.Err()
		}
	}()
	w.Cleanup(func() { _ = r.stop() })
	return r
}

// startUntilIdle has the least patience, so only the source's word keeps the sink going.
func (w *world) startUntilIdle() *running {
	w.sink.UntilIdle = 50 * time.Millisecond
	defer func() { w.sink.UntilIdle = 0 }()
	return w.start()
}

func (w *world) catchUp() (records int64, err error) {
	r := w.startUntilIdle()
	err = r.wait()
	return r.records.Load(), err
}

func (w *world) catchUpWith(records int64) {
	w.Helper()
	if got, err := w.catchUp(); err != nil || got != records {
		w.Fatalf("%d records, want %d; error %v", got, records, err)
	}
}

func (w *world) eventually(check func() error) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); check() != nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	w.must(check())
}

func (w *world) has(name string, want ...string) error {
	got, err := replay.Rows(w.Context(), filepath.Join(w.folder, name), table.Options{}, table.Query{})
	if err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("table %s has %v, want %v: %w", name, got, want, err)
	}
	return nil
}

func (w *world) await(name string, want ...string) {
	w.Helper()
	w.eventually(func() error { return w.has(name, want...) })
}

func (w *world) awaitMembers(count int) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	if group, err := w.cluster.WaitGroupStable(ctx, "g", count); err != nil {
		w.Fatalf("the group is %+v, want %d members: %v", group, count, err)
	}
}

// noLag checks the group's offsets as a dashboard would.
func (w *world) noLag() error {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Topics = "g", []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0, 1}}}
	reply, err := request.RequestWith(w.Context(), w.producer)
	if err != nil || len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 2 {
		return fmt.Errorf("offsets %v: %w", reply, err)
	}
	for _, p := range reply.Topics[0].Partitions {
		if end := w.cluster.PartitionInfo("t", p.Partition).HighWatermark; p.Offset != end {
			return fmt.Errorf("partition %d ends at %d, and the group is at %d", p.Partition, end, p.Offset)
		}
	}
	return nil
}
