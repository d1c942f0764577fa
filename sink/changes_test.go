package sink_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/replay"
	"github.com/parkalake/parka/table"
)

func TestCapturesReplay(t *testing.T) {
	captures, _ := filepath.Glob("testdata/*/records.jsonl")
	if len(captures) == 0 {
		t.Fatal("there are no captures")
	}
	for _, records := range captures {
		for _, commitRows := range []int{0, 4} {
			if err := replay.Check(t.Context(), filepath.Dir(records), commitRows, table.MergeOnRead); err != nil {
				t.Errorf("%s in commits of %d: %v", records, commitRows, err)
			}
		}
	}
}

func TestTheReplayCheckSeesAWrongValue(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/debezium-stock-plain")); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(folder, "expected.jsonl")
	expected, err := os.ReadFile(path)
	if err = errors.Join(err, os.WriteFile(path, []byte(strings.Replace(string(expected), ":105", ":106", 1)), 0o600)); err != nil {
		t.Fatal(err)
	}
	wantError(t, replay.Check(t.Context(), folder, 0, table.MergeOnRead), "quantity is 105, not 106")
}

func TestTombstonesLeaveNoRowsAndAdvanceThePosition(t *testing.T) {
	atEachSize(t, sink.Options{}, func(l *lake) {
		s := sourceOf(change("c", 1, `"a":1`, ""), change("d", 1, "", ""), record(keyOf(1), ""), record(keyOf(2), ""))
		if err := sink.Run(t.Context(), "lake", s, l.Options); err != nil {
			t.Fatal(err)
		}
		l.want()
		s.read = resumingAt(t, sink.Positions{0: {Offset: 3}})
		if err := sink.Run(t.Context(), "lake", s, l.Options); err != nil || s.acked["t"][0].Offset != 3 {
			t.Fatalf("error %v, acknowledged %v", err, s.acked)
		}
	})
}

func TestUnchangedValuesStay(t *testing.T) {
	options := defined(table.Definition{Settings: map[string]string{"parquet.variant.field.names": "doc"}})
	atEachSize(t, options, func(l *lake) {
		same := `"body":` + unavailable + `,"doc":` + unavailable + `,"map":{` + unavailable + `:` + unavailable + `}`
		l.apply(change("c", 1, `"n":1,"body":"x","doc":"{\"a\":1}","map":{"k":"v"}`, ""), change("u", 1, `"n":2,`+same, ""), change("u", 1, `"n":3,`+same, ""))
		l.want(`{"id":1,"n":3,"body":"x","doc":{"a":1},"map":{"k":"v"}}`)
	})
	atEachSize(t, sink.Options{Placeholder: "hex:3f3f"}, func(l *lake) {
		l.apply(change("c", 1, `"a":"x","b":[1],"c":"y"`, ""), change("u", 1, `"a":"??","b":[63,63],"c":`+unavailable, ""))
		l.want(`{"id":1,"a":"x","b":[1],"c":` + unavailable + `}`)
	})
}

func TestNullKeepsAVector(t *testing.T) {
	records := []sink.Record{change("c", 1, `"v":[1,0.1]`, ""), change("u", 1, `"v":null`, ""), change("c", 2, `"v":[2,2]`, ""), change("r", 2, `"v":null`, "")}
	options := defined(table.Definition{Settings: map[string]string{"vector.columns": "v:2"}})
	atEachSize(t, options, func(l *lake) {
		l.apply(records...).want(`{"id":1,"v":null}`, `{"id":2,"v":null}`)
		l.wantWarning("--null-keeps")
	})
	options.NullKeeps = []string{"v"}
	atEachSize(t, options, func(l *lake) {
		l.apply(records...).want(`{"id":1,"v":[1.0,0.1]}`, `{"id":2,"v":null}`)
		l.wantColumns("id long, v VECTOR(2)")
	})
}

func TestSourcePositionsOrder(t *testing.T) {
	bySource := defined(table.Definition{Ordering: []string{"_source_position"}})
	binlog := func(file, pos int) string { return fmt.Sprintf(`"file":"bin.%d","pos":%d,"row":0`, file, pos) }
	values := table.Query{Columns: []string{"id", "a"}}
	atEachSize(t, bySource, func(l *lake) {
		l.apply(change("c", 1, `"a":1`, binlog(9, 23)), change("u", 1, `"a":2`, binlog(9, 123)),
			change("c", 2, `"a":1`, binlog(10, 4)), change("u", 2, `"a":2`, binlog(9, 999)))
		l.wantOf(values, `{"id":1,"a":2}`, `{"id":2,"a":1}`)
	})
	atEachSize(t, bySource, func(l *lake) {
		l.apply(change("c", 1, `"a":1`, `"lsn":200`), change("c", 2, `"a":1`, `"lsn":150`),
			change("d", 1, "", `"lsn":100`), record(keyOf(1), ""), // a late delete loses, and so does its tombstone
			change("c", 3, `"a":1`, `"lsn":300`), change("d", 3, "", `"lsn":300`), change("c", 3, `"a":2`, `"lsn":300`))
		l.wantOf(values, `{"id":1,"a":1}`, `{"id":2,"a":1}`, `{"id":3,"a":2}`)
	})
}

func TestADeleteTakesNothingButTheKeyFromBefore(t *testing.T) {
	atEachSize(t, defined(table.Definition{Ordering: []string{"ts"}, PartitionBy: []string{"p"}}), func(l *lake) {
		l.apply(change("c", 1, `"ts":5,"p":"a"`, ""), change("c", 2, `"ts":5,"p":"a"`, ""), change("u", 2, `"ts":6,"p":"b"`, ""),
			record(keyOf(1), `{"before":{"id":1,"ts":0,"p":""},"after":null,"source":{},"op":"d"}`))
		l.want(`{"id":2,"ts":6,"p":"b"}`)
	})
}

func TestTruncates(t *testing.T) {
	records := []sink.Record{
		change("c", 1, `"a":1`, ""), record(`{"prefix":"p"}`, `{"op":"m","source":{"connector":"db"},"message":{}}`),
		record("", `{"op":"t","source":{"connector":"db"}}`), change("c", 2, `"a":2`, ""),
	}
	atEachSize(t, sink.Options{DeadLetter: new(letters).take}, func(l *lake) {
		wantError(t, l.run(records...), "topic t, partition 0, offset 2", "--on-truncate")
		l.want(`{"id":1,"a":1}`)
		l.OnTruncate = sink.ApplyTruncate
		l.apply(records...).want(`{"id":2,"a":2}`)
	})
	atEachSize(t, sink.Options{OnTruncate: sink.ApplyTruncate}, func(l *lake) { l.apply(records...).want(`{"id":2,"a":2}`) })
	atEachSize(t, sink.Options{OnTruncate: sink.SkipTruncate}, func(l *lake) { l.apply(records...).want(`{"id":1,"a":1}`, `{"id":2,"a":2}`) })
}

func TestAKeyChangeWhoseDeleteLags(t *testing.T) {
	arrival := change("c", 2, `"body":`+unavailable, "", "__debezium.oldkey", keyOf(1))
	arrival.Partition = 1
	l := newLake(t, sink.Options{})
	l.apply(arrival, change("c", 1, `"body":"x"`, ""), change("d", 1, "", "", "__debezium.newkey", keyOf(2))).want(`{"id":2,"body":"x"}`)
}

// history is what Debezium would send of random changes, and the rows that they leave.
func history(random *rand.Rand, steps int) (records []sink.Record, final []string) {
	type row struct {
		n    int
		body string
	}
	rows := map[int]row{}
	for step := range steps {
		id, other := random.IntN(6), random.IntN(6)
		old, exists := rows[id]
		_, taken := rows[other]
		unchanged := fmt.Sprintf(`"n":%d,"body":%s`, step, unavailable)
		switch choice := random.IntN(5); {
		case !exists || choice == 0:
			rows[id] = row{step, fmt.Sprint("b", step)}
			records = append(records, change("u", id, fmt.Sprintf(`"n":%d,"body":"b%[1]d"`, step), ""))
		case choice == 1:
			delete(rows, id)
			records = append(records, change("d", id, "", ""), record(keyOf(id), ""))
		case choice == 2 || taken:
			rows[id] = row{step, old.body}
			records = append(records, change("u", id, unchanged, ""))
		default:
			delete(rows, id)
			rows[other] = row{step, old.body}
			records = append(records, change("d", id, "", "", "__debezium.newkey", keyOf(other)), record(keyOf(id), "", "__debezium.newkey", keyOf(other)),
				change("c", other, unchanged, "", "__debezium.oldkey", keyOf(id)))
		}
	}
	for id, r := range rows {
		final = append(final, fmt.Sprintf(`{"id":%d,"n":%d,"body":%q}`, id, r.n, r.body))
	}
	return records, final
}

func TestRandomHistoriesWithRestarts(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			records, final := history(random, 40)
			l := newLake(t, sink.Options{})
			for end := 0; end < len(records); {
				end, l.CommitRows = min(end+1+random.IntN(30), len(records)), 3*random.IntN(6)
				l.apply(records[:end]...)
			}
			l.want(final...)
		})
	}
}
