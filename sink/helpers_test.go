package sink_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/replay"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

const unavailable = `"__debezium_unavailable_value"`

// source reads with a function, and notes what is acknowledged.
type source struct {
	read func(ctx context.Context, feed *sink.Feed) error

	mu    sync.Mutex
	acked map[string]sink.Positions
}

func (s *source) Read(ctx context.Context, feed *sink.Feed) error { return s.read(ctx, feed) }

func (s *source) Acknowledge(_ context.Context, topic string, positions sink.Positions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.acked == nil {
		s.acked = map[string]sink.Positions{}
	}
	s.acked[topic] = positions
	return nil
}

// numbered gives the records offsets, and those without a topic the topic "t".
func numbered(records ...sink.Record) []sink.Record {
	records = slices.Clone(records)
	for i := range records {
		if records[i].Position.Offset = int64(i); records[i].Topic == "" {
			records[i].Topic = "t"
		}
	}
	return records
}

func sourceOf(records ...sink.Record) *source {
	return &source{read: func(ctx context.Context, feed *sink.Feed) error { return feed.Add(ctx, numbered(records...)...) }}
}

// record takes "" for null. Headers are names and values in turn.
func record(key, value string, headers ...string) (r sink.Record) {
	if key != "" {
		r.Key = []byte(key)
	}
	if value != "" {
		r.Value = []byte(value)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Headers = append(r.Headers, sink.Header{Name: pair[0], Value: []byte(pair[1])})
	}
	return r
}

func keyOf(id int) string { return fmt.Sprintf(`{"id":%d}`, id) }

// change is an envelope without a schema. Columns follow the id, and position is in its source.
func change(op string, id int, columns, position string, headers ...string) sink.Record {
	before, after := "null", fmt.Sprintf(`{"id":%d,%s}`, id, columns)
	if op == "d" {
		before, after = keyOf(id), "null"
	}
	if position != "" {
		position = "," + position
	}
	return record(keyOf(id), fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"db"%s},"op":%q}`, before, after, position, op), headers...)
}

// lake is one table in memory.
type lake struct {
	*testing.T
	sink.Options
	log bytes.Buffer
}

func newLake(t *testing.T, options sink.Options) *lake {
	l := &lake{T: t, Options: options}
	l.Table.Storage, l.Table.Logger = storage.NewMemory(), slog.New(slog.NewTextHandler(&l.log, nil))
	return l
}

func (l *lake) run(records ...sink.Record) error {
	return sink.Run(l.Context(), "lake", sourceOf(records...), l.Options)
}

func (l *lake) apply(records ...sink.Record) *lake {
	l.Helper()
	if err := l.run(records...); err != nil {
		l.Fatal(err)
	}
	return l
}

func (l *lake) wantOf(query table.Query, want ...string) {
	l.Helper()
	got, err := replay.Rows(l.Context(), "lake", table.Options{Storage: l.Table.Storage}, query)
	if err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		l.Fatalf("commits of %d: error %v and rows\n%s\nwant\n%s", l.CommitRows, err, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (l *lake) want(rows ...string) {
	l.Helper()
	l.wantOf(table.Query{}, rows...)
}

func (l *lake) wantColumns(want string) {
	l.Helper()
	t, err := table.Open(l.Context(), "lake", table.Options{Storage: l.Table.Storage})
	if err != nil {
		l.Fatal(err)
	}
	defer t.Close()
	if described, err := t.Describe(l.Context()); err != nil || described.Schema.String() != want {
		l.Fatalf("error %v and columns\n%s\nwant\n%s", err, described.Schema, want)
	}
}

func (l *lake) wantWarning(part string) {
	l.Helper()
	if count := strings.Count(l.log.String(), part); count != 1 {
		l.Fatalf("%d warnings of %q in\n%s", count, part, &l.log)
	}
}

// atEachSize runs a test in one commit, and with a commit for each record.
func atEachSize(t *testing.T, options sink.Options, test func(*lake)) {
	for _, options.CommitRows = range []int{0, 1} {
		test(newLake(t, options))
	}
}

func defined(d table.Definition) sink.Options {
	return sink.Options{Table: table.Options{Definition: d}}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}
