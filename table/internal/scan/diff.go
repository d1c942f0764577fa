package scan

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/spill"
)

// keysByGroup names rows on one side.
type keysByGroup map[filegroup.ID]*keyset.Set

func (k keysByGroup) add(id filegroup.ID, key string) {
	if k[id] == nil {
		k[id] = keyset.New(0)
	}
	k[id].Add(key)
}

// differ finds the changes that rows' commit times do not show. It holds the keys
// of one file group for each thread, and those that left or entered a group.
type differ struct {
	before, after side
	keys          *keyset.Set // nil for all
	// fresh reports whether a commit time is one of the period's.
	fresh   func(commitTime string) bool
	threads int
	// content is set where a row can change and keep its commit time.
	content *avrocodec.Codec

	memory spill.Budget
	// held counts the keys in memory, whose bytes limit bounds unless it is 0.
	held  atomic.Int64
	limit int64
	// bucket, unless nil, has the sightings to compare in place of the slices' own.
	bucket bucket
}

// sighting is a row, with a hash that tells its versions apart.
type sighting struct {
	key     string
	version uint64
	fresh   bool
}

// identity is what makes two rows one. Partition is empty where keys are global.
type identity struct{ partition, key string }

func (d *differ) identity(group filegroup.ID, key string) identity {
	if d.after.table.Config.GlobalKeys() {
		return identity{key: key}
	}
	return identity{group.Partition, key}
}

// run returns the rows before whose keys are gone, and the rows after that
// differ without being fresh: one that a late update filled in, or one that came back.
func (d *differ) run(ctx context.Context) (deleted, altered keysByGroup, err error) {
	left, came, err := d.compareGroups(ctx)
	if err != nil {
		return nil, nil, err
	}
	missing := map[identity]uint64{}
	for i, slice := range d.before.slices {
		for _, row := range left[i] {
			missing[d.identity(slice.ID, row.key)] = row.version
		}
	}
	if err := d.searchNewGroups(ctx, came, missing); err != nil {
		return nil, nil, err
	}
	deleted, altered = keysByGroup{}, keysByGroup{}
	found := map[identity]bool{}
	for i, slice := range d.after.slices {
		for _, row := range came[i] {
			id := d.identity(slice.ID, row.key)
			version, moved := missing[id]
			if found[id] = true; !row.fresh && (!moved || version != row.version) {
				altered.add(slice.ID, row.key)
			}
		}
	}
	for i, slice := range d.before.slices {
		for _, row := range left[i] {
			if !found[d.identity(slice.ID, row.key)] {
				deleted.add(slice.ID, row.key)
			}
		}
	}
	return deleted, altered, nil
}

func (d *differ) chooseColumns(ctx context.Context) error {
	blends := make([]bool, len(d.before.slices))
	err := parallel.Each(ctx, d.threads, len(blends), func(ctx context.Context, i int) (err error) {
		blends[i], err = d.before.table.Blends(ctx, d.before.slices[i])
		return d.before.at.Explain(ctx, err)
	})
	if err == nil && slices.Contains(blends, true) {
		d.content, err = avrocodec.Compile(d.after.table.Schema)
	}
	return err
}

func positions(in []filegroup.Slice) map[filegroup.ID]int {
	at := make(map[filegroup.ID]int, len(in))
	for i, slice := range in {
		at[slice.ID] = i
	}
	return at
}

// compareGroups returns, by slice, the rows that left each group that there was before, and those that came to it.
func (d *differ) compareGroups(ctx context.Context) (left, came [][]sighting, err error) {
	left, came = make([][]sighting, len(d.before.slices)), make([][]sighting, len(d.after.slices))
	successors := positions(d.after.slices)
	err = parallel.Each(ctx, d.threads, len(left), func(ctx context.Context, i int) (err error) {
		var after filegroup.Slice
		at, remains := successors[d.before.slices[i].ID]
		if remains {
			after = d.after.slices[at]
		}
		var arrivals []sighting
		if left[i], arrivals, err = d.compare(ctx, d.before.slices[i], after); remains {
			came[at] = arrivals
		}
		return err
	})
	return left, came, err
}

func (d *differ) compare(ctx context.Context, before, after filegroup.Slice) (left, came []sighting, err error) {
	keys := keyset.New(0)
	var versions []uint64
	// A key that was inserted twice has several versions.
	repeats := map[sighting]bool{}
	err = d.each(ctx, &d.before, before, func(row sighting) {
		if _, added := keys.Add(row.key); added {
			versions = append(versions, row.version)
			d.held.Add(1)
		} else {
			repeats[sighting{key: row.key, version: row.version}] = true
		}
	})
	if err != nil {
		return nil, nil, err
	}
	defer func() { d.held.Add(int64(len(left) - keys.Len())) }()
	stayed := make([]bool, keys.Len())
	err = d.each(ctx, &d.after, after, func(row sighting) {
		if id := keys.Find(row.key); id >= 0 {
			if stayed[id] = true; row.fresh || row.version == versions[id] || repeats[row] {
				return
			}
		}
		row.key = strings.Clone(row.key)
		came = append(came, row)
		d.held.Add(1)
	})
	for id, key := range keys.Keys() {
		if !stayed[id] {
			left = append(left, sighting{key: strings.Clone(key), version: versions[id]})
		}
	}
	return left, came, err
}

// searchNewGroups adds to came the rows of new groups, but for plain inserts.
func (d *differ) searchNewGroups(ctx context.Context, came [][]sighting, missing map[identity]uint64) error {
	older := positions(d.before.slices)
	return parallel.Each(ctx, d.threads, len(came), func(ctx context.Context, i int) error {
		slice := d.after.slices[i]
		if _, compared := older[slice.ID]; compared {
			return nil
		}
		return d.each(ctx, &d.after, slice, func(row sighting) {
			if _, moved := missing[d.identity(slice.ID, row.key)]; moved || !row.fresh {
				row.key = strings.Clone(row.key)
				came[i] = append(came[i], row)
				d.held.Add(1)
			}
		})
	})
}
