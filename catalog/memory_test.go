package catalog_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/catalog"
)

// memory is a catalog in maps.
type memory struct {
	entries    map[string]catalog.Entry
	partitions map[string]map[string]catalog.Partition
	// changes counts the calls that may change something. Before each comes a call of
	// meanwhile, whose error the change returns instead of being made.
	changes   int
	meanwhile func() error
}

func newMemory() *memory {
	return &memory{entries: map[string]catalog.Entry{}, partitions: map[string]map[string]catalog.Partition{}}
}

var errDown = errors.New("connection refused")

func (m *memory) change(apply func()) error {
	if m.changes++; m.meanwhile != nil {
		if err := m.meanwhile(); err != nil {
			return err
		}
	}
	apply()
	return nil
}

func (m *memory) Entry(_ context.Context, name string) (*catalog.Entry, error) {
	if entry, ok := m.entries[name]; ok {
		return &entry, nil
	}
	return nil, nil
}

func (m *memory) Create(_ context.Context, entry catalog.Entry) error {
	return m.change(func() { m.entries[entry.Name], m.partitions[entry.Name] = entry, map[string]catalog.Partition{} })
}

func (m *memory) Update(_ context.Context, entry catalog.Entry) error {
	return m.change(func() { m.entries[entry.Name] = entry })
}

func (m *memory) Partitions(_ context.Context, entry catalog.Entry, values [][]string) ([]catalog.Partition, error) {
	return slices.DeleteFunc(slices.Collect(maps.Values(m.partitions[entry.Name])), func(p catalog.Partition) bool {
		return values != nil && !slices.ContainsFunc(values, func(one []string) bool { return slices.Equal(one, p.Values) })
	}), nil
}

func (m *memory) AddPartitions(_ context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	return m.change(func() {
		for _, p := range partitions {
			m.partitions[entry.Name][strings.Join(p.Values, "|")] = p
		}
	})
}

func (m *memory) UpdatePartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	return m.AddPartitions(ctx, entry, partitions)
}

func (m *memory) DropPartitions(_ context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	return m.change(func() {
		for _, p := range partitions {
			delete(m.partitions[entry.Name], strings.Join(p.Values, "|"))
		}
	})
}

func (m *memory) Close() error { return nil }
