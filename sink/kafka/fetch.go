package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

const (
	// fetchesAtOnce may be in flight or waiting, beside as many in hand.
	fetchesAtOnce               = 4
	smallestFetch, largestFetch = 32 << 10, 16 << 20
	// perRecord is about what a record takes beside its bytes.
	perRecord = 400
)

// fetcher feeds the sink from a fixed set of partitions.
type fetcher struct {
	*Source
	feed       *sink.Feed
	consumer   *kgo.Client
	partitions int
	// size is the bytes to ask for. They come compressed, so it follows what they turn out to take.
	size int32
	wait group.Wait

	stop context.CancelFunc
	done chan struct{}
	err  error
}

// keepFetching has every checked partition fetched.
func (r *reader) keepFetching(ctx context.Context) error {
	checked := 0
	for _, p := range r.snapshot() {
		if p.checked {
			checked++
		}
	}
	if checked == 0 || r.fetcher != nil && r.fetcher.partitions == checked {
		return nil
	}
	if err := r.stopFetching(); err != nil {
		return err
	}
	f := &fetcher{Source: r.Source, feed: r.feed, size: smallestFetch, done: make(chan struct{})}
	from := map[string]map[int32]kgo.Offset{}
	for at, p := range r.snapshot() {
		if !p.checked {
			continue
		}
		if from[at.topic] == nil {
			from[at.topic] = map[int32]kgo.Offset{}
		}
		from[at.topic][at.partition] = kgo.NoResetOffset().At(p.next)
		f.partitions++
	}
	var err error
	f.consumer, err = r.newClient(
		kgo.ConsumePartitions(from), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.MaxConcurrentFetches(fetchesAtOnce), kgo.FetchMaxWait(250*time.Millisecond),
		kgo.FetchMaxBytes(f.size), kgo.FetchMaxPartitionBytes(f.size),
	)
	if err != nil {
		return err
	}
	var polling context.Context
	polling, f.stop = context.WithCancel(ctx)
	r.fetcher = f
	go func() {
		defer close(f.done)
		defer f.consumer.Close()
		f.err = f.run(ctx, polling)
	}()
	return nil
}

func (r *reader) stopFetching() error {
	f := r.fetcher
	if f == nil {
		return nil
	}
	r.fetcher = nil
	f.stop()
	<-f.done
	return f.err
}

var errStartMoved = errors.New("the start of an unread partition has moved")

// run stops only between polls, so that no record is noted as given and then is not.
func (f *fetcher) run(ctx, polling context.Context) error {
	for {
		f.wait.Begin()
		fetches := f.consumer.PollFetches(polling)
		f.wait.End()
		if polling.Err() != nil {
			return nil //nolint:nilerr // it was asked to stop
		}
		var err error
		var held int64
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if err == nil {
				err = f.take(ctx, p, &held)
			}
		})
		if errors.Is(err, errStartMoved) {
			return nil
		} else if err != nil {
			return err
		}
		f.resize(held)
	}
}

func (f *fetcher) resize(held int64) {
	size := f.size
	switch each := f.options.Memory / (2 * fetchesAtOnce); {
	case held > each:
		size = max(int32(int64(size)*each/held), smallestFetch)
	case held < each/2 && held > int64(size)/2: // a trickle says nothing of what a full fetch takes
		size = min(2*size, largestFetch)
	}
	if size != f.size {
		f.size = size
		f.consumer.UpdateFetchMaxBytes(size, size)
	}
}

// take hands a partition's records to the sink, and adds what they take to held.
func (f *fetcher) take(ctx context.Context, fetched kgo.FetchTopicPartition, held *int64) error {
	if len(fetched.Records) > 0 {
		records, err := f.advance(fetched, held)
		if err != nil {
			return err
		}
		f.level.Lose()
		for some := range slices.Chunk(records, 1024) {
			if err := f.feed.Add(ctx, some...); err != nil {
				return err
			}
		}
	}
	if fetched.Err != nil {
		return f.explain(place{fetched.Topic, fetched.Partition}, fetched.Err)
	}
	return nil
}

func (f *fetcher) advance(fetched kgo.FetchTopicPartition, held *int64) ([]sink.Record, error) {
	records := make([]sink.Record, 0, len(fetched.Records))
	for _, r := range fetched.Records {
		if *held += int64(perRecord + len(r.Key) + len(r.Value)); r.Attrs.IsControl() {
			continue
		}
		record := sink.Record{Topic: r.Topic, Partition: r.Partition, Position: sink.Position{Offset: r.Offset}, Key: r.Key, Value: r.Value}
		if r.Timestamp.UnixMilli() > 0 {
			record.Time = r.Timestamp
		}
		if len(r.Headers) > 0 {
			record.Headers = make([]sink.Header, len(r.Headers))
			for i, h := range r.Headers {
				record.Headers[i] = sink.Header{Name: h.Key, Value: h.Value}
				*held += int64(len(h.Key) + len(h.Value))
			}
		}
		records = append(records, record)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.topics[fetched.Topic].partitions[fetched.Partition]
	// The client moves a first offset that is out of range, and does not say so.
	if p.last >= 0 && min(fetched.LogStartOffset, fetched.Records[0].Offset) > p.next {
		return nil, lost(place{fetched.Topic, fetched.Partition}, p.last, "the broker has dropped the records before offset %d", fetched.LogStartOffset)
	}
	if p.next = fetched.Records[len(fetched.Records)-1].Offset + 1; len(records) > 0 {
		p.last = max(p.last, records[len(records)-1].Position.Offset)
	}
	return records, nil
}

// explain returns nil for a failure that the client will mend.
func (f *fetcher) explain(at place, err error) error {
	loss, truncated := errors.AsType[*kgo.ErrDataLoss](err)
	if code, answered := errors.AsType[*kerr.Error](err); !truncated && !errors.Is(err, kerr.OffsetOutOfRange) {
		if answered && code.Retriable || !answered && isNetwork(err) {
			f.notices.Warn("Kafka does not answer; trying again", err)
			return nil
		}
		return fmt.Errorf("%s: %w", at, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch p := f.topics[at.topic].partitions[at.partition]; {
	case p.last < 0:
		p.next, p.checked = -1, false
		return errStartMoved
	case truncated:
		return lost(at, p.last, "the broker has lost the records from offset %d on", loss.ResetTo)
	default:
		return lost(at, p.last, "the broker does not hold offset %d", p.next)
	}
}

func isNetwork(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, cut := errors.AsType[*kgo.ErrFirstReadEOF](err)
	return network || cut || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || kgo.IsRetryableBrokerErr(err)
}
