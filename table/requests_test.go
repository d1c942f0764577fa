package table

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/simstore/fakes3"
)

// Each count is that of a fresh process on a table with the same live files.
func TestS3RequestsDoNotGrowWithHistory(t *testing.T) {
	var requests atomic.Int64
	server := fakes3.Handler(t)
	fakes3.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		server.ServeHTTP(w, r)
	}))
	ctx, clock, version := t.Context(), newClock(), 0
	open := func(noMaintain bool) *Typed[item] {
		short := Definition{Settings: map[string]string{"parka.archive.min.commits": "4", "parka.archive.max.commits": "6"}}
		return must(OpenTyped[item](ctx, "s3://lake/items", Options{CreateIfAbsent: true, Definition: short, NoMaintain: noMaintain, clock: clock}))
	}
	upsert := func(table *Typed[item]) {
		version++
		must(table.Upsert(ctx, items(fmt.Sprintf("a@%d/n b@%d/s", version, version))))
	}
	count := func(work func(*Typed[item])) int64 {
		before := requests.Load()
		table := open(true)
		work(table)
		must(0, table.Close())
		return requests.Load() - before
	}
	measureAfter := func(commits int, noMaintain bool) [2]int64 {
		table := open(noMaintain)
		for range commits {
			upsert(table)
			must(0, clock.Sleep(ctx, 10*time.Minute))
		}
		must(0, table.Close())
		must(open(true).Compact(ctx, CompactOptions{}))
		return [2]int64{count(upsert), count(func(table *Typed[item]) { contents(t, table) })}
	}
	young := measureAfter(3, true)
	t.Logf("an upsert takes %d requests and a scan %d", young[0], young[1])
	if young[0] > 60 || young[1] > 15 {
		t.Errorf("an upsert took %d requests and a scan %d", young[0], young[1])
	}
	for _, noMaintain := range []bool{true, false} { // a long timeline, and then an archived one
		if old := measureAfter(12, noMaintain); old[0] > young[0] || old[1] > young[1] {
			t.Errorf("after %d commits an upsert and a scan take %v requests, and at first %v", version, old, young)
		}
	}
	if len(must(must(open(true).Timeline(ctx)).History(ctx))) == 0 {
		t.Error("nothing was archived")
	}
}
