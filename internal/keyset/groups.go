package keyset

// Groups holds items by the number of their key, each key's in their first order.
// The zero value has no items for any key.
type Groups[T any] struct {
	items []T
	ends  []int32
}

// Group sorts items, given in several lists, by key. Keys are below count.
func Group[T any](count int, lists [][]T, key func(*T) int32) Groups[T] {
	ends, total := make([]int32, count+1), 0
	for _, list := range lists {
		total += len(list)
		for i := range list {
			ends[key(&list[i])+1]++
		}
	}
	for id := range count {
		ends[id+1] += ends[id]
	}
	// Each key's entry starts as its first position and moves on to its end.
	items := make([]T, total)
	for _, list := range lists {
		for i := range list {
			next := &ends[key(&list[i])]
			items[*next] = list[i]
			*next++
		}
	}
	return Groups[T]{items: items, ends: ends}
}

// Of returns the items of one key.
func (g Groups[T]) Of(id int) []T {
	switch {
	case len(g.items) == 0:
		return nil
	case id == 0:
		return g.items[:g.ends[0]]
	default:
		return g.items[g.ends[id-1]:g.ends[id]]
	}
}

// All returns every item, sorted by key.
func (g Groups[T]) All() []T { return g.items }
