package keycache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// format changes with the layout of runs, or with what a caller's versions mean.
const format = "1"

// Session is a table's runs as they stood when it was opened. It is for one goroutine.
type Session struct {
	cache   *Cache
	meaning [16]byte
	// folder is nil if there is none. It stays the same one even if it is deleted and made again.
	folder  *os.Root
	runs    []*run
	covered map[string]cover
}

// cover is the pieces that make up a data file, its end included.
type cover struct {
	note   string
	pieces []place
}

type place struct {
	run   *run
	piece int
}

// Open never fails: what cannot be read covers nothing. Meaning is all else on
// which the versions in a file of some name depend. Runs of another are not used.
func (c *Cache) Open(meaning string) *Session {
	s := &Session{cache: c, meaning: xxh3.HashString128(format + "\n" + c.Table + "\n" + meaning).Bytes()}
	if s.folder, _ = os.OpenRoot(c.Folder()); s.folder != nil {
		_ = os.Chtimes(c.Folder(), time.Time{}, time.Now())
		s.refresh()
	}
	return s
}

// Close ends the session.
func (s *Session) Close() {
	for _, r := range s.runs {
		r.close()
	}
	if s.folder != nil {
		_ = s.folder.Close()
	}
}

// Covers reports whether Find knows all of a data file, and returns the note that it was sealed with.
func (s *Session) Covers(file string) (note string, ok bool) {
	c, ok := s.covered[file]
	return c.note, ok
}

func (s *Session) seed() uint64      { return le.Uint64(s.meaning[8:]) }
func (s *Session) runPrefix() string { return fmt.Sprintf("%x-", s.meaning[:8]) }

// refresh opens the runs that are new, and returns the names of the other files.
func (s *Session) refresh() (others []string) {
	entries, _ := fs.ReadDir(s.folder.FS(), ".")
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, s.runPrefix()) || !strings.HasSuffix(name, runSuffix) {
			others = append(others, name)
		} else if !slices.ContainsFunc(s.runs, func(r *run) bool { return r.name == name }) {
			s.open(name)
		}
	}
	s.survey()
	return others
}

func (s *Session) open(name string) {
	r, err := openRun(s.folder, name, s.meaning)
	if err == nil {
		s.runs = append(s.runs, r)
	} else if errors.Is(err, errDamaged) {
		s.cache.Discarded.Add(1)
		_ = s.folder.Remove(name)
	}
}

// drop deletes runs, and forgets what they covered.
func (s *Session) drop(runs []*run) {
	for _, r := range runs {
		r.close()
		_ = s.folder.Remove(r.name)
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return slices.Contains(runs, r) })
	s.survey()
}

// survey finds the files whose pieces join up from the first row to the end. Of a
// piece that a merge has left in two runs, the one in the larger counts. Of two
// readings the one with the greater note does: a name may pass to a later write's file.
func (s *Session) survey() {
	type start struct {
		source
		row int64
	}
	slices.SortStableFunc(s.runs, func(a, b *run) int { return cmp.Compare(a.stored, b.stored) })
	pieces := map[start]place{}
	for _, r := range s.runs {
		for i, p := range r.Pieces {
			pieces[start{r.Sources[p.Source], p.First}] = place{r, i}
		}
	}
	follow := func(from source) (c cover, whole bool) {
		for at, ok := pieces[start{from, 0}]; ok; {
			p := at.run.Pieces[at.piece]
			if c.pieces, c.note = append(c.pieces, at), p.Note; p.Rows == 0 {
				return c, true
			}
			at, ok = pieces[start{from, p.First + int64(p.Rows)}]
		}
		return c, false
	}
	s.covered = map[string]cover{}
	for _, r := range s.runs {
		for _, p := range r.Pieces {
			if from := r.Sources[p.Source]; p.Rows == 0 {
				if c, whole := follow(from); whole && c.note >= s.covered[from.File].note {
					s.covered[from.File] = c
				}
			}
		}
	}
}

// numbered gives the pieces of each covered file its position in files, and all
// other pieces -1. It leaves out the runs that have none of those files.
func (s *Session) numbered(files []string) map[*run][]int32 {
	numbers := map[*run][]int32{}
	for i, file := range files {
		for _, at := range s.covered[file].pieces {
			if numbers[at.run] == nil {
				numbers[at.run] = slices.Repeat([]int32{-1}, len(at.run.Pieces))
			}
			numbers[at.run][at.piece] = int32(i)
		}
	}
	return numbers
}
