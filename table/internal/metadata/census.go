package metadata

import (
	"context"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// keysAtOnce bounds the memory of a census, which reads a larger table's keys several times.
const keysAtOnce = 8 << 20

// census says where the table's keys are, for one file group of the record index after another.
type census struct {
	table   *snapshot.Snapshot
	current []filegroup.Slice
	threads int
	// rows is an estimate.
	rows   int64
	groups int
	// held has the records of the groups from first on.
	first int
	held  [][]record.Record
}

func newCensus(ctx context.Context, table *snapshot.Snapshot, threads int) (*census, error) {
	current, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	const loggedRowSize = 200
	rows := make([]int64, len(current))
	err = parallel.Each(ctx, threads, len(current), func(ctx context.Context, i int) error {
		for _, log := range current[i].Logs {
			rows[i] += log.Size / loggedRowSize
		}
		if current[i].Base == nil {
			return nil
		}
		base, err := basefile.Open(ctx, table.Store, *current[i].Base)
		if err != nil {
			return err
		}
		rows[i] += base.Rows()
		return base.Close()
	})
	c := &census{table: table, current: current, threads: threads}
	for _, n := range rows {
		c.rows += n
	}
	return c, err
}

// recordsOf returns a group's records, sorted. A key that several slices hold has one for each.
func (c *census) recordsOf(ctx context.Context, group int) ([]record.Record, error) {
	if group < c.first+len(c.held) {
		return c.held[group-c.first], nil
	}
	count := max(1, min(int64(c.groups-group), keysAtOnce*int64(c.groups)/max(1, c.rows)))
	c.first, c.held = group, make([][]record.Record, count)
	locations := make([]*record.Location, len(c.current))
	for i, slice := range c.current {
		locations[i] = locationOf(c.table.Table, slice.ID, slice.Files()[0].Instant)
	}
	err := eachKey(ctx, c.table.Table, c.current, nil, c.threads, func(slice int, key string) {
		if at := record.Group(key, c.groups) - group; 0 <= at && at < len(c.held) {
			c.held[at] = append(c.held[at], record.Record{Key: strings.Clone(key), Kind: record.KeyLocation, Location: locations[slice]})
		}
	})
	for _, records := range c.held {
		slices.SortFunc(records, record.Compare)
	}
	return c.held[0], err
}

func sameKey(a, b record.Record) bool { return a.Key == b.Key }

// keyCorrections returns the records that would make the record index agree with the table's rows.
func keyCorrections(ctx context.Context, table *snapshot.Snapshot, store *kv.Table) (corrections []record.Record, _ error) {
	c, err := newCensus(ctx, table, store.Threads)
	if err != nil {
		return nil, err
	}
	if c.groups, err = store.GroupCount(ctx, kv.RecordIndex); err != nil {
		return nil, err
	}
	c.groups = max(1, c.groups) // so that a scan finds it missing
	for group := range c.groups {
		actual, err := c.recordsOf(ctx, group)
		if err != nil {
			return nil, err
		}
		err = store.ScanGroup(ctx, kv.RecordIndex, group, func(stored record.Record) error {
			var found []record.Record
			found, actual = reconcileKey(stored, actual)
			corrections = append(corrections, found...)
			return nil
		})
		if err != nil {
			return nil, err
		}
		corrections = append(corrections, actual...)
	}
	return slices.CompactFunc(corrections, sameKey), nil
}

// reconcileKey takes the records up to the stored one's key off actual, and returns those that the index needs.
func reconcileKey(stored record.Record, actual []record.Record) (corrections, rest []record.Record) {
	start := 0
	for start < len(actual) && actual[start].Key < stored.Key {
		start++
	}
	end, agrees := start, false
	for ; end < len(actual) && actual[end].Key == stored.Key; end++ {
		at := actual[end].Location
		agrees = agrees || stored.Location != nil && at.Partition == stored.Location.Partition && at.FileID == stored.Location.FileID
	}
	switch {
	case agrees:
		return actual[:start], actual[end:]
	case end > start:
		return actual[:end], actual[end:]
	default:
		return append(actual[:start:start], record.Record{Key: stored.Key}), actual[end:]
	}
}
