package table

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/storage"
)

func TestMain(m *testing.M) {
	if os.Getenv(rivalVariable) != "" {
		holdLocks(os.Stdin, os.Stdout)
		return
	}
	debug.SetGCPercent(400) // little stays alive, so the default collects all the time
	must(0, os.Setenv("PARKA_CACHE_DIR", NoCache))
	m.Run()
}

// What befalls the record index. There are seven, so that seeds pair each with every kind of table.
var cacheFates = []string{"warm", "stale", "corrupt", "deleted", "held", "absent", "absent"}

// conditions are the record index and the memory budget of one seeded history.
type conditions struct {
	fate  string
	cache *keycache.Cache
	// spills is the folder of temporary files, if the budget is small.
	spills string

	mu     sync.Mutex
	random *rand.Rand
	// held says whether the rival has the cache's lock.
	held bool
	// kept is the runs of some earlier time.
	kept map[string][]byte
	// befell counts how often the fate struck a cache that had runs.
	befell int
}

func newConditions(folder string, seed uint64) *conditions {
	c := &conditions{fate: cacheFates[seed%uint64(len(cacheFates))], random: rand.New(rand.NewPCG(seed, 2))}
	if c.fate != "absent" {
		c.cache = &keycache.Cache{Dir: folder, Table: "t", Always: true}
	}
	if seed%3 == 0 {
		c.spills = filepath.Join(folder, "spills")
		must(0, os.Mkdir(c.spills, 0o700))
		must(0, os.Chtimes(c.spills, time.Time{}, simEpoch))
	}
	return c
}

func (c *conditions) String() string {
	return fmt.Sprintf("record index %s, spills: %t", c.fate, c.spills != "")
}

func (c *conditions) apply(options Options) Options {
	if options.cache = c.cache; c.spills != "" {
		options.Memory, options.TempDir = 256, c.spills
	}
	return options
}

// over is apply, with the fate striking between any two storage calls.
func (c *conditions) over(store storage.Storage, options Options) Options {
	options.Storage = hooked{store, func(_, _ string, call func() error) error {
		c.strike(40)
		return call()
	}}
	return c.apply(options)
}

// strike lets the fate befall the cache, once in so many calls.
func (c *conditions) strike(odds int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cache == nil || c.fate == "warm" || c.random.IntN(odds) > 0 {
		return
	}
	// The code under test may delete any of these meanwhile.
	runs, _ := filepath.Glob(filepath.Join(c.cache.Folder(), "*.sst"))
	contents, at := map[string][]byte{}, c.random.Int()
	for _, run := range runs {
		if content, _ := os.ReadFile(run); len(content) > 0 {
			contents[run] = content
		}
	}
	if c.fate != "held" || c.held {
		c.befell += min(1, len(contents))
	}
	switch c.fate {
	case "stale": // it goes back to what it was, as if others had written since
		for run := range contents {
			_ = os.Remove(run)
		}
		c.kept, contents = contents, c.kept
		replace(contents)
	case "corrupt":
		for run, content := range contents {
			if content[at%len(content)] ^= 1; (len(content)+at)%3 > 0 { // not by name, which is not seeded
				delete(contents, run)
			}
		}
		replace(contents)
	case "deleted":
		_ = os.RemoveAll(c.cache.Dir + "/index")
	case "held":
		c.toggleLock()
	}
}

func (c *conditions) toggleLock() {
	c.held = theRival().toggle(filepath.Join(c.cache.Folder(), "LOCK"))
}

func replace(contents map[string][]byte) {
	for name, content := range contents {
		_ = os.WriteFile(name, content, 0o600)
	}
}

// end adds what came to pass to counts.
func (c *conditions) end(counts map[string]int) {
	if c.spills != "" && !must(os.Stat(c.spills)).ModTime().Equal(simEpoch) {
		counts["spills"]++
	}
	if c.cache == nil {
		return
	}
	if c.held {
		c.toggleLock()
	}
	if c.fate == "warm" || c.befell > 0 && (c.fate != "corrupt" || c.cache.Discarded.Load() > 0) {
		counts["a "+c.fate+" index answers"] += int(c.cache.Answered.Load())
	}
}

// conditionsMustHappen keeps histories from passing because they never meet their conditions.
var conditionsMustHappen = []string{
	"spills", "a warm index answers", "a stale index answers", "a corrupt index answers", "a deleted index answers", "a held index answers",
}

// tally gathers the conditions of a test's histories, and wants each met.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	ended  int
}

// newTally checks only if at least so many histories ran.
func newTally(t *testing.T, histories int) *tally {
	all := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		t.Log(all.counts)
		for _, wanted := range conditionsMustHappen {
			if all.ended >= histories && all.counts[wanted] == 0 {
				t.Errorf("no history had %q", wanted)
			}
		}
	})
	return all
}

func (all *tally) conditions(t *testing.T, seed uint64) *conditions {
	c := newConditions(t.TempDir(), seed)
	t.Log(c)
	t.Cleanup(func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.ended++
		c.end(all.counts)
	})
	return c
}
