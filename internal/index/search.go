package index

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
)

// search finds every version of some keys in some slices.
type search struct {
	numbering
	table   *sliceio.Table
	slices  []filegroup.Slice
	keys    *keyset.Set
	threads int

	answered []coverage // by slice
	// builder is nil unless the files that are read go into the cache.
	builder *keycache.Builder
	hits    [][]keycache.Hit
	// sideBySide counts the base files that are read.
	sideBySide int
}

// coverage says how much of a slice the cache has answered for.
type coverage struct {
	base bool
	// writers has the instant of each log that it has answered for. These are the
	// first ones. Hits in the rest bear the number of the first of those.
	writers []string
	// overruled means that a later log bears on those, so that all had to be read.
	overruled bool
}

func newSearch(t *sliceio.Table, in []filegroup.Slice, keys *keyset.Set, threads int) *search {
	return &search{numbering: number(in), table: t, slices: in, keys: keys, threads: threads, answered: make([]coverage, len(in))}
}

func (s *search) run(ctx context.Context) error {
	if slices.ContainsFunc(s.slices, func(slice filegroup.Slice) bool { return len(slice.Logs) > 0 }) {
		if err := s.table.CheckMergeable(); err != nil {
			return err
		}
	}
	if !cachePays(s.table, s.slices) {
		return s.scan(ctx)
	}
	session, err := openCache(ctx, s.table)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := s.ask(ctx, session); err != nil {
		return err
	}
	if s.buildingPays() {
		s.builder = session.Build(s.table.Memory.Limit() / 4)
	}
	if s.builder == nil {
		return s.scan(ctx)
	}
	defer s.builder.Close()
	if err := s.scan(ctx); err != nil {
		return err
	}
	current, err := s.table.Current(ctx)
	if err == nil {
		s.builder.Finish(ctx, namesOf(append(current, s.slices...)))
	}
	return err
}

// unread is a base file, or the last logs of a slice, for which the cache has not answered.
type unread struct {
	slice int
	base  bool
	// builder is nil unless a base file goes into the cache, and eager has it go there even if it could be pruned.
	builder *keycache.Builder
	eager   bool
}

func (s *search) unread() (all []unread) {
	// Caching a file costs nearly as much again as reading its keys, so one search takes on only half of a large table.
	taken, limit := int64(0), max(eagerBytes, scanCost(s.slices)/2)
	for i, slice := range s.slices {
		if slice.Base != nil && !s.answered[i].base {
			task := unread{slice: i, base: true}
			if s.builder != nil && taken < limit {
				task.builder, task.eager = s.builder, taken < eagerBytes
			}
			all, taken = append(all, task), taken+slice.Base.Size+fileCost
		}
		if len(s.answered[i].writers) < len(slice.Logs) {
			all = append(all, unread{slice: i})
		}
	}
	return all
}

func (s *search) scan(ctx context.Context) error {
	tasks := s.unread()
	for _, task := range tasks {
		if task.base {
			s.sideBySide++
		}
	}
	found := make([][]keycache.Hits, len(tasks))
	err := parallel.Each(ctx, s.threads, len(tasks), func(ctx context.Context, i int) (err error) {
		if tasks[i].base {
			found[i], err = s.inBase(ctx, tasks[i])
		} else {
			found[i], err = s.inLogs(ctx, tasks[i].slice)
		}
		return err
	})
	if slices.ContainsFunc(s.answered, func(c coverage) bool { return c.overruled }) {
		for i, block := range s.hits {
			s.hits[i] = slices.DeleteFunc(block, func(hit keycache.Hit) bool { return s.answered[s.sliceOf[hit.File]].overruled && !s.isBase(hit.File) })
		}
	}
	s.hits = append(s.hits, blocksOf(slices.Concat(found...))...)
	return err
}

func blocksOf(lists []keycache.Hits) (blocks [][]keycache.Hit) {
	for _, list := range lists {
		blocks = append(blocks, list.Blocks...)
	}
	return blocks
}
