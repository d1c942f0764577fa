package keyset

// Groups holds items by the number of their key, each key's in their first order.
// The zero value has no items for any key.
type Groups[T any] struct {
	items []T
	// starts has each key's first position in items, and then their end.
	starts []int32
}

// Group sorts items by key. Keys are below count. It may keep items.
func Group[T any](count int, items []T, key func(*T) int32) Groups[T] {
	starts, sorted, last := make([]int32, count+2), true, int32(0)
	for i := range items {
		id := key(&items[i])
		starts[id+2]++
		sorted, last = sorted && id >= last, id
	}
	for id := range count {
		starts[id+2] += starts[id+1]
	}
	if sorted { // as any input without repeated keys is
		return Groups[T]{items: items, starts: starts[1:]}
	}
	// Each key's entry moves from its start to its end, which is the next one's start.
	grouped := make([]T, len(items))
	for i := range items {
		next := &starts[key(&items[i])+1]
		grouped[*next] = items[i]
		*next++
	}
	return Groups[T]{items: grouped, starts: starts}
}

// Of returns the items of one key.
func (g Groups[T]) Of(id int) []T {
	if len(g.items) == 0 {
		return nil
	}
	return g.items[g.starts[id]:g.starts[id+1]]
}

// All returns every item, sorted by key.
func (g Groups[T]) All() []T { return g.items }
