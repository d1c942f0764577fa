package sink_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/replay"
	"github.com/parkalake/parka/table"
)

func resumingAt(t *testing.T, want sink.Positions) func(context.Context, *sink.Feed) error {
	return func(ctx context.Context, feed *sink.Feed) error {
		got, err := feed.Resume(ctx, "t")
		if !maps.Equal(got, want) {
			t.Errorf("resuming at %v, want %v", got, want)
		}
		return err
	}
}

type letters []sink.Rejected

func (l *letters) take(_ context.Context, rejected []sink.Rejected) error {
	*l = append(*l, rejected...)
	return nil
}

func TestASecondSinkIsFenced(t *testing.T) {
	for _, made := range []bool{false, true} {
		l := newLake(t, sink.Options{})
		records := []sink.Record{record("a", `{"n":0}`), record("a", `{"n":1}`), record("a", `{"n":2}`)}
		if made {
			l.apply(records[0])
		}
		slow := &source{read: func(ctx context.Context, feed *sink.Feed) error {
			_, err := feed.Resume(ctx, "t")
			return errors.Join(err, l.run(records...), feed.Add(ctx, numbered(records[:2]...)...))
		}}
		if err := sink.Run(t.Context(), "lake", slow, l.Options); !errors.Is(err, table.ErrConflict) || slow.acked != nil {
			t.Fatalf("error %v, acknowledged %v", err, slow.acked)
		}
		l.want(`{"_key":"a","n":2}`)
	}
}

func TestATopicIsHandedOverAndBack(t *testing.T) {
	l := newLake(t, sink.Options{})
	records := []sink.Record{record("a", `{"n":0}`), record("b", `{"n":1,"m":1}`), record("c", `{"n":2}`)}
	first := &source{read: func(ctx context.Context, feed *sink.Feed) error {
		return errors.Join(feed.Add(ctx, numbered(records[0])...), feed.Flush(ctx), l.run(records[:2]...),
			resumingAt(t, sink.Positions{0: {Offset: 1}})(ctx, feed), feed.Add(ctx, numbered(records...)...))
	}}
	if err := sink.Run(t.Context(), "lake", first, l.Options); err != nil {
		t.Fatal(err)
	}
	l.want(`{"_key":"a","n":0,"m":null}`, `{"_key":"b","n":1,"m":1}`, `{"_key":"c","n":2,"m":null}`)
}

func TestEachEndCommitsWhatWasRead(t *testing.T) {
	lost := fmt.Errorf("offset 1: %w", sink.ErrPositionLost)
	for _, end := range []string{"cancel", "idle", "interval", "failure"} {
		l := newLake(t, sink.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		switch end {
		case "idle":
			l.UntilIdle = 200 * time.Millisecond
		case "interval":
			l.CommitEvery, l.OnCommit = time.Millisecond, func(sink.Commit) { cancel() }
		}
		s := &source{read: func(reading context.Context, feed *sink.Feed) error {
			if err := feed.Add(reading, numbered(record("a", `{"n":1}`))...); err != nil || end == "failure" {
				return errors.Join(err, lost)
			}
			if end == "cancel" {
				cancel()
			}
			<-reading.Done()
			return reading.Err()
		}}
		err := sink.Run(ctx, "lake", s, l.Options)
		if cancel(); (end == "failure") != errors.Is(err, sink.ErrPositionLost) || end != "failure" && err != nil || len(s.acked) != 1 {
			t.Fatalf("%s: error %v, acknowledged %v", end, err, s.acked)
		}
		l.want(`{"_key":"a","n":1}`)
	}
}

func TestMemoryForcesCommitsAndLateColumnsReachEveryRow(t *testing.T) {
	var records []sink.Record
	for i := range 3000 {
		records = append(records, record(keyOf(i), fmt.Sprintf(`{"n":%d,"c%d":true}`, i, i/700)))
	}
	records = append(records, record(keyOf(7), `{"n":0.5}`))
	for memory, commits := range map[int64]func(int) bool{0: func(n int) bool { return n == 1 }, 1 << 20: func(n int) bool { return n > 1 }} {
		count := 0
		l := newLake(t, sink.Options{Memory: memory, Table: table.Options{Threads: 4}, OnCommit: func(sink.Commit) { count++ }})
		l.apply(records...).wantColumns("id long, n double, c0 boolean, c1 boolean, c2 boolean, c3 boolean, c4 boolean")
		l.wantOf(table.Query{Columns: []string{"n", "c4"}, Where: "id in (7, 8, 2999)"}, `{"n":0.5,"c4":null}`, `{"n":8.0,"c4":null}`, `{"n":2999.0,"c4":true}`)
		if !commits(count) {
			t.Errorf("%d commits with a memory of %d", count, memory)
		}
	}
}

func TestTopicsFindTheirTables(t *testing.T) {
	folder := t.TempDir()
	var records []sink.Record
	for _, topic := range []string{"eu.items", "us.items", "eu.stock-level", "other", "persistent://a/b/eu.parts"} {
		r := record(topic, `{"n":1}`)
		r.Topic = topic
		records = append(records, r)
	}
	options := sink.Options{Topics: regexp.MustCompile(`(eu|us)\.(.*)`)}
	if err := sink.Run(t.Context(), filepath.Join(folder, "{2}"), sourceOf(records...), options); err != nil {
		t.Fatal(err)
	}
	tables, _ := filepath.Glob(filepath.Join(folder, "*"))
	var got []string
	for _, location := range tables {
		rows, err := replay.Rows(t.Context(), location, table.Options{}, table.Query{})
		got = append(got, fmt.Sprint(filepath.Base(location), " ", len(rows), " ", err))
	}
	if want := []string{"items 2 <nil>", "parts 1 <nil>", "stock_level 1 <nil>"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantError(t, sink.Run(t.Context(), filepath.Join(folder, "{3}"), sourceOf(), options), "{3}")
	records[0].Topic, records[1].Topic = "../a.b", "a_b"
	wantError(t, sink.Run(t.Context(), filepath.Join(folder, "{topic}"), sourceOf(records[:2]...), sink.Options{}), "would both go to "+filepath.Join(folder, "a_b"))
}

func TestBadRecordsStopTheSinkOrGoToTheDeadLetter(t *testing.T) {
	good := []sink.Record{record(keyOf(1), `{"p":"a","n":1,"s":{"l":[1]}}`), record(keyOf(3), `{"p":"a","n":3,"s":{"l":[3]}}`)}
	for reason, bad := range map[string]sink.Record{
		"broken JSON":        record(keyOf(2), `{"n":`),
		"not an object":      record(keyOf(2), `[1]`),
		`column "s.l"`:       record(keyOf(2), `{"p":"a","added":1,"n":2,"s":{"l":[2,"x"]}}`),
		"the key is missing": record("", `{"p":"a"}`),
		"appears twice":      record(keyOf(2), `{"n":1,"N":2}`),
		"--schema-registry":  record(keyOf(2), "\x00\x00\x00\x00\x07x"),
		"lacks this column":  record(`{"other":1}`, ""),
		"op \"x\"":           change("x", 2, `"n":1`, ""),
		"255":                record(keyOf(2), `{"p":"`+strings.Repeat("p", 300)+`"}`),
	} {
		l := newLake(t, defined(table.Definition{PartitionBy: []string{"p"}}))
		first := `{"id":1,"p":"a","n":1,"s":{"l":[1]}}`
		err := l.run(good[0], bad, good[1])
		if wantError(t, err, "topic t, partition 0, offset 1", reason); !errors.Is(err, table.ErrBadInput) {
			t.Errorf("%v is not bad input", err)
		}
		l.want(first)

		l.DeadLetter = func(context.Context, []sink.Rejected) error { return errors.New("it is full") }
		wantError(t, l.run(good[0], bad, good[1]), "it is full")
		l.want(first)

		var got letters
		l.DeadLetter = got.take
		l.apply(good[0], bad, good[1]).apply(good[0], bad, good[1]).want(first, `{"id":3,"p":"a","n":3,"s":{"l":[3]}}`)
		if len(got) != 1 || string(got[0].Record.Value) != string(bad.Value) {
			t.Fatalf("%s: the dead letter has %v", reason, got)
		}
		wantError(t, got[0].Reason, reason)
	}
}

func TestNoEvolveRefusesANewColumn(t *testing.T) {
	l := newLake(t, sink.Options{Table: table.Options{NoEvolve: true}})
	first := record(keyOf(1), `{"n":1}`)
	wantError(t, l.apply(first).run(first, record(keyOf(2), `{"n":1,"m":null}`), record(keyOf(3), `{"m":1}`)), "offset 2", `column "m"`)
	l.want(`{"id":1,"n":1}`, `{"id":2,"n":1}`)
}

func TestANewCheckpointReadsFromTheStart(t *testing.T) {
	l := newLake(t, sink.Options{})
	l.apply(record("a", `{"n":1}`)).apply(record("a", `{"n":2}`)).want(`{"_key":"a","n":1}`)
	l.wantWarning("1 records were not past")
	l.Checkpoint = "again"
	l.apply(record("a", `{"n":2}`)).want(`{"_key":"a","n":2}`)
}
