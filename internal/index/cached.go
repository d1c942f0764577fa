package index

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/storage"
)

// Costs are in bytes of data files whose keys are read.
const (
	// fileCost is that of opening a file.
	fileCost = 16 << 10
	// cacheCost is that of opening the cache: a millisecond or two.
	cacheCost = 2 << 20
	// keyCost is what a key stands for of its write. A write that costs more than
	// its scan has little to gain from the cache, and so does not add to it.
	keyCost = 512
	// eagerBytes bounds the files that one search reads only for the cache's sake.
	eagerBytes = 256 << 20
)

func scanCost(in []filegroup.Slice) (cost int64) {
	for _, slice := range in {
		for _, file := range slice.Files() {
			cost += file.Size + fileCost
		}
	}
	return cost
}

func cachePays(t *sliceio.Table, in []filegroup.Slice) bool {
	return t.Cache != nil && (t.Cache.Always || scanCost(in) >= cacheCost)
}

func (s *search) buildingPays() bool {
	return s.table.Current != nil && len(s.unread()) > 0 && (s.table.Cache.Always || int64(s.keys.Len())*keyCost <= scanCost(s.slices))
}

// nameOf is what the cache knows a file by. A committed file never changes, but a log of version 6 may grow.
func nameOf(file filegroup.File) string { return file.Path() + " " + strconv.FormatInt(file.Size, 10) }

func namesOf(in []filegroup.Slice) (names []string) {
	for _, slice := range in {
		for _, file := range slice.Files() {
			names = append(names, nameOf(file))
		}
	}
	return names
}

// openCache tells the cache what else the versions in a file depend on: the table's
// properties, the types of some columns, and which table this is. One that is made
// anew in the same place may have files of the same names, but not the time at
// which its properties were written.
func openCache(ctx context.Context, t *sliceio.Table) (*keycache.Session, error) {
	entries, err := t.Store.List(ctx, layout.Meta)
	if err != nil {
		return nil, err
	}
	var written int64
	if at := slices.IndexFunc(entries, func(e storage.Entry) bool { return layout.Meta+"/"+e.Name == layout.Properties }); at >= 0 {
		written = entries[at].Modified.UnixNano()
	}
	return t.Cache.Open(fmt.Sprintf("%d %q %s", written, t.Config.Properties, t.LogColumns().Avro())), nil
}

// ask has the cache answer for all the files that it can.
func (s *search) ask(ctx context.Context, session *keycache.Session) error {
	for {
		names := make([]string, len(s.sliceOf))
		var answered atomic.Int64
		err := parallel.Each(ctx, s.threads, len(s.slices), func(ctx context.Context, i int) error {
			answered.Add(int64(s.cover(ctx, session, i, names[s.first[i]:][:1+len(s.slices[i].Logs)])))
			return nil
		})
		if err != nil {
			return err
		}
		hits, whole, err := session.Find(ctx, s.keys.Keys(), names, s.threads)
		if err != nil {
			return err
		}
		if whole {
			s.table.Cache.Answered.Add(answered.Load())
			s.hits = blocksOf(hits)
			return nil
		}
	}
}

// cover settles the cache's coverage of a slice, and names and counts its files.
func (s *search) cover(ctx context.Context, session *keycache.Session, i int, names []string) (files int) {
	slice, known := s.slices[i], coverage{}
	if slice.Base != nil {
		name := nameOf(*slice.Base)
		if _, known.base = session.Covers(name); known.base {
			names[0], files = name, 1
		}
	}
	for _, log := range slice.Logs {
		writer, covered := session.Covers(nameOf(log))
		if !covered || !s.table.Counts(ctx, log, writer) {
			break
		}
		known.writers = append(known.writers, writer)
	}
	if !independent(known.writers) {
		known.writers = nil
	}
	for j := range known.writers {
		names[1+j] = nameOf(slice.Logs[j])
	}
	s.answered[i] = known
	return files + len(known.writers)
}

// independent reports whether logs by these writers are merged file by file. Blocks
// are merged write by write, so the logs of one write must lie together.
func independent(writers []string) bool {
	writes := slices.Compact(slices.Clone(writers))
	count := len(writes)
	slices.Sort(writes)
	return !slices.Contains(writes, "") && len(slices.Compact(writes)) == count
}
