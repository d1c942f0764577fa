package sink_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/table"
)

func TestADeleteReachesATableThatAnotherWriterHasMadeMeanwhile(t *testing.T) {
	atEachSize(t, sink.Options{}, func(l *lake) {
		loaded := record(keyOf(1), `{"n":1}`)
		loaded.Topic = "snapshot"
		s := &source{read: func(ctx context.Context, feed *sink.Feed) error {
			_, err := feed.Resume(ctx, "t")
			return errors.Join(err, l.run(loaded), feed.Add(ctx, numbered(record(keyOf(1), ""))...), feed.Flush(ctx),
				feed.Add(ctx, numbered(record(keyOf(1), ""), record(keyOf(2), `{"n":2}`))...))
		}}
		if err := sink.Run(t.Context(), "lake", s, l.Options); err != nil {
			t.Fatal(err)
		}
		l.want(`{"id":2,"n":2}`)
	})
}

func TestATombstoneRepeatsOnlyADeleteOfItsOwnKey(t *testing.T) {
	pair := &sink.Schema{Format: sink.Pulsar, Definition: `{"type":"KEY_VALUE","data":"{}","properties":{"kv.encoding.type":"INLINE"}}`}
	inline := func(r sink.Record) sink.Record {
		size := int32(len(r.Value))
		if r.Value == nil {
			size = -1
		}
		both := append(binary.BigEndian.AppendUint32(nil, uint32(len(r.Key))), r.Key...)
		return sink.Record{Value: append(binary.BigEndian.AppendUint32(both, uint32(size)), r.Value...), ValueSchema: pair}
	}
	atEachSize(t, defined(table.Definition{Ordering: []string{"_source_position"}}), func(l *lake) {
		l.apply(inline(change("c", 1, `"a":1`, `"lsn":200`)), inline(change("c", 2, `"a":1`, `"lsn":200`)),
			inline(change("d", 1, "", `"lsn":100`)), inline(record(keyOf(1), "")),
			inline(change("d", 1, "", `"lsn":100`)), inline(record(keyOf(2), "")))
		l.wantOf(table.Query{Columns: []string{"id"}}, `{"id":1}`)
	})
}

func TestASchemaThatTheRegistryLackedIsAskedForAgain(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"schema":"\"long\""}`)
	}))
	defer server.Close()
	var got letters
	l := newLake(t, sink.Options{SchemaRegistry: server.URL, DeadLetter: got.take, CommitRows: 2})
	value := frame(1, "\x02")
	l.apply(record("a", value), record("b", value), record("c", value)).want(`{"_key":"c","_value":1}`)
	if len(got) != 2 || calls.Load() != 2 {
		t.Errorf("%d calls, and the dead letter has %v", calls.Load(), got)
	}
}

func TestARegistryThatFailsIsNotAskedOnceForEachTable(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	var records []sink.Record
	for i := range 20 {
		records = append(records, sink.Record{Topic: fmt.Sprint("t", i), Key: []byte("a"), Value: []byte(frame(1, ""))})
	}
	err := sink.Run(t.Context(), filepath.Join(t.TempDir(), "{topic}"), sourceOf(records...), sink.Options{SchemaRegistry: server.URL})
	if wantError(t, err, "403"); calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestNamesThatDifferDoNotShareATable(t *testing.T) {
	records := []sink.Record{record("a", `{"n":1}`), record("a", `{"n":2}`)}
	records[0].Topic, records[1].Topic = "db.shop.order_items", "db.shop_order.items"
	err := sink.Run(t.Context(), filepath.Join(t.TempDir(), "{1}"), sourceOf(records...), sink.Options{Topics: regexp.MustCompile(`db\.(.*)`)})
	wantError(t, err, "would both go to", "shop_order_items")
}
