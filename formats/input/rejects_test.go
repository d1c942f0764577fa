package input

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

func TestRejects(t *testing.T) {
	existing := table(column("id", long), column("v", schema.VectorOf(2, schema.Float32)), column("tags", schema.ArrayOf(long)))
	texts := piped(t, table(column("id", str), column("v", schema.ArrayOf(double))), Options{},
		`{"id":"1","v":[1,2]} {"id":"2","v":[1]} {"id":"x","v":[1,2]} {"id":"9"}`).batches
	typed := []string{`2 0 v {"id":"2","v":[1.0]}`, `3 0 id {"id":"x","v":[1.0,2.0]}`}
	for content, want := range map[string][]string{
		"id,v\n1,\"[1,2]\"\n2,[1]\n\nx,\n3\n4,\"open\n5,\"a\"b\n6,é\xe9\r\n9,\n": {
			"2 3 v 2,[1]", "3 5 id x,", "4 6 v 3", `5 7 v 4,"open`, `6 8 v 5,"a"b`, "7 9 v 6,é\xe9",
		},
		`{"id":1,"v":[1,2]}` + "\n" + `{"v":[1,2],"id":2.5}` + "\n" + `{"new":1,"id":` + "\n[1]\n" + `{"id":3,"id":4}` + "\n" + `{"id":5} x` + "\n" + `{"id":9}`: {
			`2 2 id {"v":[1,2],"id":2.5}`, `3 3  {"new":1,"id":`, "4 4  [1]", `5 5 id {"id":3,"id":4}`, `6 6  {"id":5} x`,
		},
		"[{\"id\":1,\"v\":[1,2]},\n{\"id\":2,\n\"v\":[null]},\n7,{\"id\":9}]": {"2 2 v {\"id\":2,\n\"v\":[null]}", "3 4  7"},
		encoded("parquet", texts...):                                          typed,
		encoded("arrow", texts...):                                            typed,
	} {
		var got []string
		r := piped(t, existing, Options{Reject: func(r Rejected) error {
			if got = append(got, fmt.Sprint(r.Row, " ", r.Line, " ", r.Column, " ", r.Text)); r.Reason == "" || r.File != "standard input" {
				t.Errorf("got %+v", r)
			}
			return nil
		}}, content)
		if r.want(t, `{"id":1,"v":[1.0,2.0]} {"id":9,"v":null}`); !slices.Equal(got, want) {
			t.Fatalf("\n got %q\nwant %q", got, want)
		}
		last := r.batches[len(r.batches)-1].(*siftable)
		if _, number, _ := last.Origin(int(last.NumRows()) - 1); number != int64(len(want))+2 {
			t.Errorf("the last row is number %d, after %d bad ones", number, len(want))
		}
	}
	piped(t, existing, Options{Reject: func(Rejected) error { return nil }}, `[{"id":1},{"id":,{"id":2}]`).wantRefusal(t, "row 2 (line 1): broken JSON")
}

// Each row is either kept or rejected, under its own number, whichever stage finds it bad.
func TestEveryRowIsKeptOrRejectedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var content strings.Builder
	var wantBad, gotBad []int64
	rows := int64(0)
	for ; content.Len() < 5*chunkSize/2; rows++ {
		n, rest := rows+1, []string{`,"a":1`, "", `,"a":"x"`, `,"a":`, `,"a":-1`, `,"a":-2`}[max(random.IntN(30)-24, random.IntN(2))]
		if fmt.Fprintf(&content, "{\"n\":%d,\"pad\":%q%s}\n", n, strings.Repeat(" ", 200), rest); rest != "" && rest != `,"a":1` {
			wantBad = append(wantBad, n)
		}
	}
	source := must(Open(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(content.String()), NoteAbsent: true, Reject: func(r Rejected) error {
		if gotBad = append(gotBad, r.Row); r.Line != r.Row || !strings.HasPrefix(r.Text, fmt.Sprintf(`{"n":%d,`, r.Row)) {
			t.Fatalf("got %+v", r)
		}
		return nil
	}}))
	defer source.Close()
	check := func(batch arrow.RecordBatch) error {
		for _, bad := range []int64{-1, -2} {
			if row := slices.Index(batch.Column(2).(*array.Int64).Int64Values(), bad); row >= 0 {
				return &errs.InputError{Row: int64(row) + 1, Cause: "it is negative"}
			}
		}
		return nil
	}
	for offered, err := range source.Read(t.Context(), table(column("n", long), column("pad", str), column("a", long))) {
		kept := must(must(offered, err).(*siftable).Sift(check)).(*batch)
		for row, n := range kept.Column(0).(*array.Int64).Int64Values() {
			if _, number, line := kept.Origin(row); number != n || line != n || kept.Absent(2)[row] != kept.Column(2).IsNull(row) {
				t.Fatalf("row %d is taken for %d, on line %d, or its gap is wrong", n, number, line)
			}
		}
		rows -= kept.NumRows()
	}
	if !slices.Equal(gotBad, wantBad) || rows != int64(len(wantBad)) {
		t.Errorf("rejected %d and left out %d, want %d", len(gotBad), rows, len(wantBad))
	}
}
