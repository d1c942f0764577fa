package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/table/internal/archive"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/timeline"
)

// kept is a table without automatic upkeep, on a simulated disk whose file times follow the clock.
type kept struct {
	*Typed[item]
	t          *testing.T
	world      *simstore.World
	clock      *fakeClock
	definition Definition
}

func newKept(t *testing.T, definition Definition) *kept {
	k := &kept{t: t, clock: &fakeClock{now: time.Date(2026, 1, 31, 9, 0, 0, 1e6, time.UTC)}, definition: definition}
	k.world = simstore.NewDisk(k.clock.Now)
	k.Typed = k.openAs(k.world.Start(nil))
	return must(k, k.env.Store.Sync(t.Context(), ".hoodie"))
}

func (k *kept) openAs(process *simstore.Process) *Typed[item] {
	options := Options{CreateIfAbsent: true, Definition: k.definition, Storage: process.Storage(), NoMaintain: true, clock: k.clock, Threads: 1}
	return must(OpenTyped[item](k.t.Context(), "items", options))
}

// fork returns a copy of the table with a clock of its own.
func (k *kept) fork() *kept {
	other := &kept{t: k.t, clock: &fakeClock{now: k.clock.Now()}, definition: k.definition}
	other.world = k.world.Clone(other.clock.Now)
	other.Typed = other.openAs(other.world.Start(nil))
	return other
}

// shortTimeline defines a table that archives all but two commits once it has four.
func shortTimeline(version string, kind Type) Definition {
	return Definition{Type: kind, Settings: map[string]string{
		"hoodie.write.table.version": version, "parka.archive.min.commits": "2", "parka.archive.max.commits": "3",
	}}
}

func eachKindOfTable(t *testing.T, test func(*testing.T, *kept)) {
	for _, version := range []string{"6", "9"} {
		for _, kind := range []Type{MergeOnRead, CopyOnWrite} {
			t.Run(version+"_"+string(kind), func(t *testing.T) { test(t, newKept(t, shortTimeline(version, kind))) })
		}
	}
}

func eachLayout(t *testing.T, test func(*testing.T, *kept)) {
	for _, version := range []string{"6", "9"} {
		t.Run(version, func(t *testing.T) { test(t, newKept(t, shortTimeline(version, MergeOnRead))) })
	}
}

func (k *kept) wait(d time.Duration) { _ = k.clock.Sleep(k.t.Context(), d) }

// put upserts rows a second after the last call, and returns the commit's instant.
func (k *kept) put(rows string) string {
	k.wait(time.Second)
	return must(k.Upsert(k.t.Context(), items(rows))).Instant
}

// rewrite is put followed by a compaction, so that the rows' groups get a new slice.
func (k *kept) rewrite(rows string) string {
	instant := k.put(rows)
	k.wait(time.Second)
	return max(instant, must(k.Compact(k.t.Context(), CompactOptions{})).Instant)
}

func (k *kept) putMany(count int) (instants []string) {
	for range count {
		instants = append(instants, k.put(fmt.Sprintf("n@%d/z", k.clock.Now().Unix())))
	}
	return instants
}

func (k *kept) clean(options CleanOptions) Cleaning {
	k.wait(time.Second)
	return must(k.Clean(k.t.Context(), options))
}

func (k *kept) archive() int {
	must(0, metadata.Compact(k.t.Context(), k.env, true))
	return must(archive.Run(k.t.Context(), k.env, archive.Options{Limit: metadata.ArchiveLimit})).Instants
}

func (k *kept) line() *timeline.Timeline { return must(k.Timeline(k.t.Context())) }

func (k *kept) paths() (paths []string) {
	for _, file := range must(filegroup.List(k.t.Context(), k.env.Store)) {
		paths = append(paths, file.Path())
	}
	return paths
}

// pathsAsOf returns the files that a read as of a time would open.
func (k *kept) pathsAsOf(at string) (paths []string, err error) {
	past, err := must(k.env.Snapshot(k.t.Context())).AsOf(k.t.Context(), at)
	if err != nil {
		return nil, err
	}
	current, err := past.Slices(k.t.Context())
	for _, slice := range current {
		for _, file := range slice.Files() {
			paths = append(paths, file.Path())
		}
	}
	slices.Sort(paths)
	return paths, err
}

func (k *kept) wantReadableAsOf(at string, want bool) {
	k.t.Helper()
	if _, err := k.pathsAsOf(at); !want {
		wantKind(k.t, err, ErrExpired)
	} else if err != nil {
		k.t.Fatalf("as of %s: %v", at, err)
	}
}

func (k *kept) wantNothingPending() {
	k.t.Helper()
	if pending := must(timeline.Load(k.t.Context(), k.env.Store)).Pending(); len(pending) > 0 {
		k.t.Fatalf("pending instants: %v", pending)
	}
}

// meanwhile returns a writer that runs other, once, just before its first data file appears.
func (k *kept) meanwhile(other func(self *simstore.Process)) *Typed[item] {
	var process *simstore.Process
	done := false
	process = k.world.Start(func(call simstore.Call, do func() error) error {
		if call.Op == simstore.Commit && isDataFile(call.Path) && !done {
			done = true
			other(process)
		}
		return do()
	})
	return k.openAs(process)
}

// crashes runs an operation on a copy of the table again and again, cutting the
// power before each of its changes in turn, and checks each copy.
func (k *kept) crashes(operation func(*Table) error, check func(*kept)) {
	for at, finished := 0, false; !finished; at++ {
		other, changes := k.fork(), atomic.Int64{}
		luck := rand.New(rand.NewPCG(1, uint64(at)))
		doomed := other.openAs(other.world.Start(func(call simstore.Call, do func() error) error {
			if call.Op.Changes() && call.Op != simstore.Create && call.Op != simstore.Write && changes.Add(1) == int64(at+1) {
				other.world.Crash(luck)
			}
			return do()
		}))
		err := operation(doomed.Table)
		if finished = changes.Load() <= int64(at); finished && err != nil {
			k.t.Fatal(err)
		}
		other.wait(3 * time.Minute) // a heartbeat that the cut has emptied looks like Spark's
		other.Typed = other.openAs(other.world.Start(nil))
		check(other)
	}
}

// drop removes a partition's file groups by a replace commit, and returns its instant.
func (k *kept) drop(partition string) string {
	ctx := k.t.Context()
	k.wait(time.Second)
	var tx *commit.Tx
	err := k.env.Begin(ctx, func(hold *commit.Hold) (err error) {
		tx, err = hold.StartReplace(ctx, "INSERT_OVERWRITE")
		return err
	})
	result := commit.Result{Operation: "INSERT_OVERWRITE"}
	for _, slice := range must(must(tx, err).Slices(ctx)) {
		if slice.Partition == partition {
			result.Replaced = append(result.Replaced, slice.ID)
		}
	}
	return must(tx.Instant.Time, tx.Commit(ctx, result))
}
