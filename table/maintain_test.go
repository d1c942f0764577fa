package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/storage"
)

// trickle makes small commits, 30 seconds apart, each with updates and a new key.
type trickle struct {
	table *Typed[item]
	clock *fakeClock
	rng   *rand.Rand
	want  map[string]item
	count int
}

func newTrickle(table *Typed[item], clock *fakeClock) *trickle {
	return &trickle{table: table, clock: clock, rng: rand.New(rand.NewPCG(1, 2)), want: map[string]item{}}
}

func (w *trickle) rows(keys ...int) []item {
	rows := make([]item, len(keys))
	for i, key := range keys {
		rows[i] = item{ID: fmt.Sprint("k", key), TS: int64(w.count), Region: fmt.Sprint("r", key%2)}
		w.want[rows[i].ID] = rows[i]
	}
	return rows
}

// commit returns how long the write took, and waits for the upkeep that it starts.
func (w *trickle) commit(t testing.TB) time.Duration {
	w.count++
	known := len(w.want)
	rows := w.rows(w.rng.IntN(known+1), w.rng.IntN(known+1), known)
	start := time.Now()
	must(w.table.Upsert(t.Context(), rows))
	took := time.Since(start)
	w.table.running.Wait()
	must(0, w.clock.Sleep(t.Context(), 30*time.Second))
	return took
}

func (w *trickle) check(t *testing.T) {
	t.Helper()
	rows := 0
	for row, err := range w.table.Scan(t.Context(), Query{}) {
		if rows++; must(row, err) != w.want[row.ID] {
			t.Fatalf("got %v, want %v", row, w.want[row.ID])
		}
	}
	if rows != len(w.want) {
		t.Fatalf("got %d rows, want %d", rows, len(w.want))
	}
	wantSound(t, w.table)
}

func (s *site) census() (instants, files int) {
	ctx := s.t.Context()
	return len(must(s.open().Timeline(ctx)).Instants()), len(must(filegroup.List(ctx, s.store)))
}

func TestUpkeepAfterWritesBoundsFilesAndInstants(t *testing.T) {
	for _, settings := range []map[string]string{{"hoodie.table.version": "6"}, {"hoodie.metadata.enable": "true"}} {
		settings["parka.clean.keep.for"] = "5m"
		s := newSite(t, Definition{Settings: settings})
		w := newTrickle(s.open(), s.clock)
		for range 12 {
			for range 10 {
				w.commit(t)
			}
			if instants, files := s.census(); instants > 60 || files > 180 { // without upkeep, 120 and some 450
				t.Fatalf("%v: %d instants and %d files after %d commits", settings, instants, files, w.count)
			}
		}
		w.check(t)
		wantFindings(t, must(w.table.Health(t.Context())))
	}
}

func TestCleanAndMaintainTidyANeglectedTable(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, w := t.Context(), newTrickle(s.openUnmaintained(), newClock()) // the table's own clock stands still
	for range 105 {
		w.commit(t)
	}
	must(0, s.clock.Sleep(ctx, 2*time.Hour))
	wantFindings(t, must(w.table.Health(ctx)), "log_backlog parka compact", "small_files parka cluster", "long_timeline parka maintain")
	instants, files := s.census()
	if due := must(w.table.Maintain(ctx, MaintainOptions{DryRun: true})); due.Clustering.FileGroups == 0 || due.ArchivedInstants == 0 {
		t.Errorf("the dry run gives %+v", due)
	}
	if i, f := s.census(); i != instants || f != files {
		t.Error("the dry run changed the table")
	}
	must(w.table.Clean(ctx, CleanOptions{KeepCommits: 5}))
	must(w.table.Maintain(ctx, MaintainOptions{}))
	if instants, _ := s.census(); instants > 30 || groupsByPartition(t, w.table) != "r0r1" {
		t.Errorf("%d instants, and groups in %s", instants, groupsByPartition(t, w.table))
	}
	w.check(t)
	wantFindings(t, must(w.table.Health(ctx)))
}

func TestWritersThatEachCommitOnceStillGetUpkeep(t *testing.T) {
	s := newSite(t, Definition{})
	var logs []int
	for ts := range 21 {
		table := s.open()
		must(table.Upsert(t.Context(), items(fmt.Sprintf("a@%d/x", ts))))
		must(0, table.Close())
		logs = append(logs, len(must(s.open().Slices(t.Context()))[0].Logs))
	}
	wantSame(t, "logs after the last commits", logs[18:], []int{18, 0, 1})
}

func TestAWriteMakesNoStorageCallToDecideOnUpkeep(t *testing.T) {
	calls := func(noMaintain bool) int64 {
		s := newSite(t, Definition{})
		var count atomic.Int64
		store := hooked{s.store, func(_, _ string, call func() error) error { count.Add(1); return call() }}
		table := must(OpenTyped[item](t.Context(), "items", Options{CreateIfAbsent: true, Storage: store, clock: s.clock, NoMaintain: noMaintain}))
		for range 9 {
			must(table.Upsert(t.Context(), items("a@1/x")))
		}
		must(0, table.Close())
		return count.Load()
	}
	if with, without := calls(false), calls(true); with != without {
		t.Errorf("%d calls with upkeep, and %d without", with, without)
	}
}

func TestUpkeepRunsBesideWritesAndCloseWaitsForIt(t *testing.T) {
	s := newSite(t, Definition{Settings: map[string]string{"hoodie.compact.inline.max.delta.commits": "2"}})
	must(s.openUnmaintained().Upsert(t.Context(), items("a@0/x")))
	var once sync.Once
	compacting, proceed := make(chan struct{}), make(chan struct{})
	table := s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		if op == "commit" && isDataFile(path) && strings.HasSuffix(path, ".parquet") {
			once.Do(func() { close(compacting); <-proceed })
		}
		return call()
	}})
	ctx, cancel := context.WithCancel(t.Context())
	for ts := range 3 {
		must(table.Upsert(ctx, items(fmt.Sprintf("a@%d/x", ts+1))))
		if ts == 0 {
			table.running.Wait() // one log is too few
		}
	}
	cancel()
	<-compacting
	must(table.Upsert(t.Context(), items("a@9/x")))
	close(proceed)
	must(0, table.Close())
	s.wantTidy()
	if logs := must(s.open().Slices(t.Context()))[0].Logs; len(logs) != 1 {
		t.Errorf("the slice has %d logs", len(logs))
	}
	wantContents(t, s.open(), "a@9/x")
}

func TestHealthNamesAPlanThatWaits(t *testing.T) {
	ctx, table := t.Context(), newSite(t, Definition{}).openUnmaintained()
	scatter(t, table)
	must(table.Compact(ctx, CompactOptions{PlanOnly: true}))
	wantFindings(t, must(table.Health(ctx)), "stuck_instant --pending-only")
}

// BenchmarkAgeing prints how much slower a table is after 2,000 small commits than after 200.
// Run it with -benchtime 1x.
func BenchmarkAgeing(b *testing.B) {
	for b.Loop() {
		clock := newClock()
		table := must(OpenTyped[item](b.Context(), "items", Options{CreateIfAbsent: true, Storage: must(storage.NewLocal(b.TempDir())), clock: clock}))
		w := newTrickle(table, clock)
		keys := make([]int, 10_000)
		for i := range keys {
			keys[i] = i
		}
		must(table.Upsert(b.Context(), w.rows(keys...)))
		youngUpsert, youngScan := w.medians(b, 200)
		oldUpsert, oldScan := w.medians(b, 2000)
		b.Logf("upsert %s then %s, scan %s then %s", youngUpsert, oldUpsert, youngScan, oldScan)
		b.ReportMetric(float64(oldUpsert)/float64(youngUpsert), "upsert-ratio")
		b.ReportMetric(float64(oldScan)/float64(youngScan), "scan-ratio")
	}
}

// medians times the last 40 commits up to a count, and a scan after each.
func (w *trickle) medians(b *testing.B, until int) (upsert, scan time.Duration) {
	const measured = 40
	for w.count < until-measured {
		w.commit(b)
	}
	var upserts, scans []time.Duration
	for range measured {
		upserts = append(upserts, w.commit(b))
		start := time.Now()
		for batch, err := range w.table.Table.Scan(b.Context(), Query{}) {
			must(batch, err)
		}
		scans = append(scans, time.Since(start))
	}
	slices.Sort(upserts)
	slices.Sort(scans)
	return upserts[measured/2], scans[measured/2]
}
