package progress

import (
	"slices"
	"testing"
)

func TestReportsRiseToTheTotalAndEndOnce(t *testing.T) {
	var got []Report
	meter := From(With(t.Context(), func(r Report) { got = append(got, r) })).Start("reading", Bytes, 10)
	meter.Add(4)
	meter.Add(7)
	meter.End()
	meter.Add(1)
	meter.End()
	want := []Report{{"reading", Bytes, 0, 10, false}, {"reading", Bytes, 4, 10, false}, {"reading", Bytes, 10, 10, false}, {"reading", Bytes, 10, 10, true}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestUnwatchedWorkAllocatesNothing(t *testing.T) {
	ctx := t.Context()
	if n := testing.AllocsPerRun(10, func() {
		meter := From(ctx).Start("reading", Rows, 0)
		meter.Add(1)
		meter.End()
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
