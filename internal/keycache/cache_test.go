package keycache

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/merge"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type keyList []string

func (k keyList) Len() int             { return len(k) }
func (k keyList) Value(row int) string { return k[row] }

type dataFile struct {
	keys     keyList
	versions []Version
}

// world is some data files, and a cache of them.
type world struct {
	*Cache
	t      *testing.T
	random *rand.Rand
	files  map[string]dataFile
}

const keyRange = 20_000

func newWorld(t *testing.T, seed uint64) *world {
	return &world{Cache: &Cache{Dir: t.TempDir(), Table: "t"}, t: t, random: rand.New(rand.NewPCG(seed, 0)), files: map[string]dataFile{}}
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.files)) }

func (w *world) add(name string, rows, longestText int) {
	var f dataFile
	for range rows {
		v := Version{Kind: merge.Kind(w.random.IntN(3)), Rank: merge.RankOf(int64(w.random.Uint64()), strings.Repeat("x", w.random.IntN(longestText+1)))}
		v.Listed = v.Kind == merge.Delete && w.random.IntN(2) == 0
		f.keys, f.versions = append(f.keys, strconv.Itoa(w.random.IntN(keyRange))), append(f.versions, v)
	}
	w.files[name] = f
	s := w.Open("meaning")
	defer s.Close()
	b, half := s.Build(0), rows/2
	defer b.Close()
	b.Add(w.t.Context(), name, int64(half), f.keys[half:], func(row int) Version { return f.versions[half+row] })
	b.Add(w.t.Context(), name, 0, f.keys[:half], func(row int) Version { return f.versions[row] })
	b.Seal(w.t.Context(), name, int64(rows), "note of "+name)
	b.Finish(w.t.Context(), w.names())
}

// covered checks all that the cache says of some keys, and returns the files that it speaks for.
func (w *world) covered(keyCount int) (covered []string) {
	w.t.Helper()
	s, names := w.Open("meaning"), w.names()
	defer s.Close()
	keys, numbers := []string{}, map[string]int32{}
	for i, key := range w.random.Perm(keyRange)[:keyCount] {
		keys, numbers[strconv.Itoa(key)] = append(keys, strconv.Itoa(key)), int32(i)
	}
	var lists []Hits
	for ok := false; !ok; {
		lists, ok, _ = s.Find(w.t.Context(), keys, names, 3)
	}
	var got, want []Hit
	for _, list := range lists {
		got = append(got, slices.Concat(list.Blocks...)...)
	}
	for file, name := range names {
		if note, ok := s.Covers(name); !ok || note != "note of "+name {
			continue
		}
		covered = append(covered, name)
		for row, key := range w.files[name].keys {
			if number, sought := numbers[key]; sought {
				v := w.files[name].versions[row]
				want = append(want, Hit{Key: number, File: int32(file), Row: uint32(row), Kind: v.Kind, Listed: v.Listed, Rank: v.Rank})
			}
		}
	}
	slices.SortFunc(got, func(a, b Hit) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Row, b.Row)) })
	if !slices.Equal(got, want) {
		w.t.Fatalf("got %d hits in %v, want %d", len(got), covered, len(want))
	}
	return covered
}

func (w *world) runs() []string { return must(filepath.Glob(filepath.Join(w.Folder(), "*"+runSuffix))) }

func TestEveryVersionIsFoundAsRunsComeAndMerge(t *testing.T) {
	w := newWorld(t, 1)
	for step := range 45 {
		if names := w.names(); step%4 == 3 {
			delete(w.files, names[w.random.IntN(len(names))])
		}
		w.add(fmt.Sprint("f", step), []int{0, 1, 300, 700, 2000}[step%5]+step%22/21*40_000, step%3*step)
		if got := w.covered([]int{1, 40, 3000}[step%3]); !slices.Equal(got, w.names()) {
			t.Fatalf("step %d: %v are covered, want %v", step, got, w.names())
		}
	}
	if runs := w.runs(); len(runs) > 2*tierRuns {
		t.Errorf("%d runs are left", len(runs))
	}
	clear(w.files)
	w.add("last", 10, 0)
	if runs := w.runs(); len(runs) != 1 {
		t.Errorf("%d runs are left for one small file", len(runs))
	}
}

func TestDamageNeverHidesAKey(t *testing.T) {
	w := newWorld(t, 2)
	w.add("f", 600, 0)
	name := w.runs()[0]
	whole := must(os.ReadFile(name))
	// The index, the catalog and the footer are at the end.
	for at := len(whole) - 1; at >= 0; at -= 1 + (len(whole)-at)/40 {
		flipped, zeroed := slices.Clone(whole), slices.Clone(whole)
		flipped[at] ^= 1 << w.random.IntN(8)
		clear(zeroed[at:min(at+512, len(whole))])
		for _, damaged := range [][]byte{flipped, zeroed, whole[:at]} {
			must(0, os.WriteFile(name, damaged, fileMode))
			if covered := w.covered(50); len(covered) != len(w.runs()) {
				t.Fatalf("damage at %d: %v are covered by the runs %v", at, covered, w.runs())
			}
		}
	}
	if discarded := w.Discarded.Load(); discarded < 500 {
		t.Errorf("only %d runs were found damaged", discarded)
	}
}

func TestAFileIsCoveredWholeOrNotAtAll(t *testing.T) {
	w := newWorld(t, 3)
	w.add("long", 5, 10*maxText)
	w.add("several", 30_000, 0)
	if got := w.covered(100); !slices.Equal(got, []string{"several"}) || len(w.runs()) < 2 {
		t.Fatalf("%v are covered by %d runs", got, len(w.runs()))
	}
	must(0, os.Remove(w.runs()[0]))
	if got := w.covered(100); len(got) > 0 {
		t.Fatalf("%v are covered without one of their runs", got)
	}
}

func TestARunServesOnlyItsOwnMeaning(t *testing.T) {
	w := newWorld(t, 4)
	w.add("f", 5, 0)
	other := w.Open("other")
	other.Close()
	must(0, os.Link(w.runs()[0], filepath.Join(w.Folder(), other.runPrefix()+runSuffix)))
	other = w.Open("other")
	defer other.Close()
	if _, covered := other.Covers("f"); covered {
		t.Error("the file is covered")
	}
}

func TestOneBuildsWhileAllRead(t *testing.T) {
	w := newWorld(t, 5)
	w.add("f", 5, 0)
	first, second := w.Open("meaning"), w.Open("meaning")
	defer first.Close()
	defer second.Close()
	b := first.Build(0)
	if second.Build(0) != nil || len(w.covered(keyRange)) != 1 {
		t.Fatal("a second session can build, or cannot read")
	}
	// What was read before a purge must not reach the folder that is made after it.
	b.Seal(t.Context(), "old", 0, "")
	must(0, w.Remove())
	must(0, w.create())
	b.Finish(t.Context(), []string{"old"})
	b.Close()
	if runs := w.runs(); len(runs) > 0 {
		t.Errorf("%v came back", runs)
	}
}

func TestANewTableClearsOutThoseThatAreGone(t *testing.T) {
	w := newWorld(t, 6)
	dir := w.Dir
	caches := []*Cache{
		{Dir: dir, Table: t.TempDir(), Local: true}, {Dir: dir, Table: "s3://used"},
		{Dir: dir, Table: t.TempDir(), Local: true}, {Dir: dir, Table: "s3://unused"}, w.Cache,
	}
	for i, cache := range caches {
		if w.Cache = cache; i == 4 {
			must(0, os.Remove(caches[2].Table))
			must(0, os.Chtimes(caches[3].Folder(), time.Time{}, time.Now().Add(-unusedLimit-time.Hour)))
		}
		w.add("f", 1, 0)
	}
	for i, cache := range caches {
		if _, err := os.Stat(cache.Folder()); (err != nil) != (i == 2 || i == 3) {
			t.Errorf("table %d: %v", i, err)
		}
	}
}
