package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// valuesOf takes a partition's values from its path. As in Hudi they stay escaped,
// and the folders of a date such as 2026/01/31 are one value.
func valuesOf(path string, keys []string) ([]string, error) {
	folders := strings.Split(path, "/")
	if !strings.HasPrefix(path, keys[0]+"=") {
		if len(keys) == 1 {
			return []string{strings.Join(folders, "-")}, nil
		}
		if len(folders) == len(keys) {
			return folders, nil
		}
	}
	var values []string
	for _, folder := range folders {
		if at := len(values); at < len(keys) && strings.HasPrefix(folder, keys[at]+"=") {
			values = append(values, folder[len(keys[at])+1:])
		} else if at > 0 {
			values[at-1] += "/" + folder
		}
	}
	if len(values) != len(keys) {
		return nil, errs.New(errs.ErrUnsupported, "the folder %s does not spell one value for each of %s, and cannot be registered", path, strings.Join(keys, ", "))
	}
	return values, nil
}

func (p Partition) id() string { return strings.Join(p.Values, "\x00") }

// partitionSet holds partitions by their ids.
type partitionSet map[string]Partition

func (s partitionSet) sorted() []Partition {
	return slices.SortedFunc(maps.Values(s), func(a, b Partition) int { return slices.Compare(a.Values, b.Values) })
}

func (e Entry) folder(path string) string { return strings.TrimRight(e.Location, "/") + "/" + path }

// partitionsAt returns all that it can, beside an error for a path that it cannot.
func partitionsAt(paths []string, entry Entry, keys []string) (set partitionSet, refusal error) {
	set = partitionSet{}
	for _, path := range paths {
		values, err := valuesOf(path, keys)
		p := Partition{Values: values, Storage: entry.Storage}
		p.Location = entry.folder(path)
		if other, taken := set[p.id()]; taken {
			err = errs.New(errs.ErrUnsupported, "%s has the values of %s, and cannot be registered", p.Location, other.Location)
		}
		if refusal = cmp.Or(refusal, err); err == nil {
			set[p.id()] = p
		}
	}
	return set, refusal
}

// difference is what a catalog must be sent.
type difference struct {
	add, update, drop []Partition
	refusal           error
}

// compare leaves alone the partitions that point outside the entry's folder.
func compare(entry Entry, stored []Partition, wanted partitionSet) (d difference) {
	missing := maps.Clone(wanted)
	for _, have := range stored {
		want, isWanted := wanted[have.id()]
		delete(missing, have.id())
		switch inside := strings.HasPrefix(canonical(have.Location), canonical(entry.Location)); {
		case !inside && isWanted:
			d.refusal = errs.New(errs.ErrExists, "partition %s of %s points to %s, outside the table; drop it from the catalog",
				strings.Join(have.Values, "/"), entry.Name, have.Location)
		case !inside:
		case !isWanted:
			d.drop = append(d.drop, have)
		case !have.readsAlike(want.Storage) || canonical(have.Location) != canonical(want.Location):
			want.Native = have.Native
			d.update = append(d.update, want)
		}
	}
	d.add = missing.sorted()
	return d
}

// differenceOf looks only at the partitions written since the entry's mark, where it can.
func (p *pass) differenceOf(ctx context.Context, entry Entry) (d difference, err error) {
	paths, narrow := []string(nil), false
	if !p.thorough {
		paths, narrow, err = p.writtenSince(ctx, entry.Parameters[markTime])
	}
	if err == nil && !narrow {
		paths, err = p.partitions(ctx)
	}
	if err != nil || narrow && len(paths) == 0 {
		return d, err
	}
	wanted, refusal := partitionsAt(paths, entry, p.PartitionBy)
	var only [][]string
	if narrow && refusal == nil {
		for _, partition := range wanted.sorted() {
			only = append(only, partition.Values)
		}
	}
	stored, err := p.catalog.Partitions(ctx, entry, only)
	if err != nil {
		return d, err
	}
	d = compare(entry, stored, wanted)
	if d.refusal = errors.Join(refusal, d.refusal); len(d.drop) == 0 {
		return d, nil
	}
	// Another writer may have made and registered a partition since the table was listed.
	if p.listed, err = listPartitions(ctx, p.table); err != nil {
		return d, err
	}
	d.drop = slices.DeleteFunc(d.drop, stillNeeded(p.listed, entry, p.PartitionBy))
	return d, nil
}

// stillNeeded tells the stored partitions through which the rows at paths are found. A folder
// whose values Parka cannot spell may have been registered by a sync that can.
func stillNeeded(paths []string, entry Entry, keys []string) func(Partition) bool {
	live, _ := partitionsAt(paths, entry, keys) // a refusal has been noted, or is the next sync's
	refused := map[string]bool{}
	for _, path := range paths {
		refused[canonical(entry.folder(path))] = true
	}
	for _, p := range live {
		delete(refused, canonical(p.Location))
	}
	return func(p Partition) bool { return live[p.id()].Values != nil || refused[canonical(p.Location)] }
}

func (p *pass) syncPartitions(ctx context.Context, entry Entry, change *Change) error {
	if len(p.PartitionBy) == 0 {
		return nil
	}
	d, err := p.differenceOf(ctx, entry)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		send       func(context.Context, Entry, []Partition) error
		partitions []Partition
		count      *int
	}{
		{p.catalog.AddPartitions, d.add, &change.AddedPartitions},
		{p.catalog.UpdatePartitions, d.update, &change.UpdatedPartitions},
		{p.catalog.DropPartitions, d.drop, &change.DroppedPartitions},
	} {
		if len(step.partitions) == 0 {
			continue
		}
		if err := step.send(ctx, entry, step.partitions); err != nil {
			return err
		}
		*step.count += len(step.partitions)
	}
	return d.refusal
}
