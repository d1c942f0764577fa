package record

import (
	"slices"

	"github.com/parkalake/parka/internal/errs"
)

// Merge returns what stands once newer is laid over older, which may be the zero
// Record. A list comes out without its deleted entries.
func Merge(older, newer Record) (Record, error) {
	switch {
	case newer.Kind == PartitionList || newer.Kind == FileList:
		newer.Entries = mergeEntries(older.Entries, newer.Entries)
	case newer.Stats != nil && older.Stats != nil && !newer.Stats.Tight:
		widened := *newer.Stats
		newer.Stats = &widened
		return newer, widened.Widen(older.Stats)
	}
	return newer, nil
}

func mergeEntries(older, newer []Entry) []Entry {
	merged := make([]Entry, 0, len(older)+len(newer))
	for _, entry := range newer {
		at, found := slices.BinarySearchFunc(older, entry, CompareEntries)
		merged, older = append(merged, older[:at]...), older[at:]
		if found {
			entry.Size, older = max(entry.Size, older[0].Size), older[1:]
		}
		if !entry.Deleted {
			merged = append(merged, entry)
		}
	}
	return append(merged, older...)
}

// Widen makes s describe the values of other as well as its own.
func (s *Stats) Widen(other *Stats) error {
	s.Values, s.Nulls = sum(s.Values, other.Values), sum(s.Nulls, other.Nulls)
	s.Size, s.RawSize = s.Size+other.Size, s.RawSize+other.RawSize
	switch {
	case other.Min.Wrapper == Null:
		return nil
	case s.Min.Wrapper == Null:
		s.Min, s.Max, s.Type = other.Min, other.Max, other.Type
		return nil
	}
	low, high, ok := other.BoundsLike(s)
	if !ok { // s is the one that was written before the column was promoted
		if low, high, ok = s.BoundsLike(other); !ok {
			return errs.New(errs.ErrUnsupported, "statistics of column %q in two types that do not merge are not supported", s.Column)
		}
		s.Min, s.Max, s.Type = other.Min, other.Max, other.Type
	}
	if s.Order(low, s.Min) < 0 {
		s.Min = low
	}
	if s.Order(high, s.Max) > 0 {
		s.Max = high
	}
	return nil
}

func sum(a, b int64) int64 {
	if a < 0 || b < 0 {
		return -1
	}
	return a + b
}
