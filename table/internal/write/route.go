package write

import (
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
)

// Counts says what became of a write's keys.
type Counts struct {
	Inserted, Updated, Deleted, Duplicates, Stale int64
}

func (c *Counts) add(more Counts) {
	*c = Counts{c.Inserted + more.Inserted, c.Updated + more.Updated, c.Deleted + more.Deleted, c.Duplicates + more.Duplicates, c.Stale + more.Stale}
}

// routes says where each key's change goes. A change that loses to the stored
// version of its key is counted, and goes nowhere.
type routes struct {
	Counts
	rules
	changes *changes
	slices  []filegroup.Slice
	// slicePartition numbers each slice's partition as changes.partitions does,
	// and numbers the others after those.
	slicePartition []int32

	toGroup []groupChanges      // by slice
	newRows []columns.Selection // by partition
}

// rules are the ways in which a write or its table departs from the usual.
type rules struct {
	// overwrites means that every change beats what is stored, and that no log is written.
	overwrites bool
	// fills means that readers give a logged row values from the base row.
	fills bool
	// erasesLogged means that Hudi 0.15 would choose among a key's logged rows by
	// a column that the table's rule disregards. An erase leaves it no choice.
	erasesLogged bool
}

// holdings are what the table's slices know of each key.
type holdings = keyset.Groups[index.Holding]

// groupChanges are the changes to keys that one existing group holds.
type groupChanges struct {
	erased []string
	// deleted selects from the chunks, and updated from the sources.
	deleted columns.Selection
	updated columns.Selection
	effects
}

// effects is what changes do to a group, besides their rows.
type effects struct {
	// removed counts the rows that the erases and deletes take away.
	removed int64
	// needsRewrite means that a log could not make one of the updates stand.
	needsRewrite bool
	// needsThisBase means that a log can, but only over the present base file: a
	// compaction of the earlier logs would drop the key or store a newer row for it.
	needsThisBase bool
}

func (e *effects) include(more effects) {
	*e = effects{e.removed + more.removed, e.needsRewrite || more.needsRewrite, e.needsThisBase || more.needsThisBase}
}

func route(c *changes, in []filegroup.Slice, held holdings, rules rules) *routes {
	r := &routes{rules: rules, changes: c, slices: in, toGroup: make([]groupChanges, len(in)), newRows: make([]columns.Selection, c.partitions.Len())}
	partitions := keyset.Of(c.partitions.Keys()...)
	for _, slice := range in {
		id, _ := partitions.Add(slice.Partition)
		r.slicePartition = append(r.slicePartition, int32(id))
	}
	if c.keys == nil {
		r.routeFresh()
		return r
	}
	for id := range c.keys.Len() {
		refs, holdings := c.byKey.Of(id), held.Of(id)
		if c.global || r.inOnePartition(refs, holdings) {
			r.routeKey(refs, holdings)
		} else {
			r.routeByPartition(refs, holdings)
		}
	}
	return r
}

func (r *routes) inOnePartition(refs []ref, holdings []index.Holding) bool {
	if len(refs) > 1 {
		return false
	}
	for i := range holdings {
		if r.slicePartition[holdings[i].Slice] != r.changes.partitionOf(refs[0]) {
			return false
		}
	}
	return true
}

// routeByPartition treats the key in each partition as a key of its own.
func (r *routes) routeByPartition(refs []ref, holdings []index.Holding) {
	type share struct {
		refs     []ref
		holdings []index.Holding
	}
	var anywhere []ref
	var order []int32
	shares := map[int32]*share{}
	of := func(partition int32) *share {
		if shares[partition] == nil {
			shares[partition], order = &share{refs: slices.Clone(anywhere)}, append(order, partition)
		}
		return shares[partition]
	}
	for _, h := range holdings {
		s := of(r.slicePartition[h.Slice])
		s.holdings = append(s.holdings, h)
	}
	for _, change := range refs {
		if partition := r.changes.partitionOf(change); partition != anyPartition {
			s := of(partition)
			s.refs = append(s.refs, change)
			continue
		}
		anywhere = append(anywhere, change)
		for _, s := range shares {
			s.refs = append(s.refs, change)
		}
	}
	for _, partition := range order {
		if s := shares[partition]; len(s.refs) > 0 {
			r.routeKey(s.refs, s.holdings)
		}
	}
}

// change is the one that stands among a key's changes in the input.
type change struct {
	ref
	merge.Version
	// afterErase means that an erase came before it, so that it beats whatever is stored.
	afterErase bool
}

func (r *routes) deduplicate(refs []ref) change {
	chunks := r.changes.chunks
	standing := change{ref: refs[0], Version: chunks[refs[0].chunk].version(refs[0].row), afterErase: r.overwrites}
	for _, later := range refs[1:] {
		version := chunks[later.chunk].version(later.row)
		if version.Kind == merge.Row && standing.Kind == merge.Row && r.precombinedAway(later, standing.ref) {
			continue
		}
		if erased := standing.Kind == merge.Erase; version.Beats(standing.Version) && (!erased || version.Kind != merge.Delete) {
			standing = change{ref: later, Version: version, afterErase: standing.afterErase || erased}
		}
	}
	if standing.afterErase && standing.Kind == merge.Delete {
		standing.Version = merge.Version{Kind: merge.Erase}
	}
	r.Duplicates += int64(len(refs) - 1)
	return standing
}

func (r *routes) precombinedAway(later, earlier ref) bool {
	a, b := r.changes.chunks[later.chunk].precombine, r.changes.chunks[earlier.chunk].precombine
	return a != nil && b != nil && !merge.Version{Rank: a(int(later.row))}.Beats(merge.Version{Rank: b(int(earlier.row))})
}

// current returns the holding that speaks for the key: its row, or else the
// delete that keeps older rows out. It is nil for a key that is simply absent.
func current(holdings []index.Holding) *index.Holding {
	var best *index.Holding
	for i := range holdings {
		h := &holdings[i]
		switch kind := h.Current.Kind; {
		case kind == merge.Erase:
		case best == nil, kind == merge.Row && best.Current.Kind != merge.Row:
			best = h
		case kind == best.Current.Kind && h.Current.Beats(best.Current):
			best = h
		}
	}
	return best
}

func (r *routes) routeKey(refs []ref, holdings []index.Holding) {
	c, stored := r.deduplicate(refs), current(holdings)
	r.count(c, stored)
	if stored != nil && !c.afterErase && !c.Beats(stored.Current) {
		if c.Kind == merge.Row || stored.Current.Kind == merge.Row {
			r.Stale++
		}
		return
	}
	var home *index.Holding
	switch {
	case c.Kind == merge.Row:
		home = r.routeRow(c, holdings)
	case c.Kind == merge.Delete && stored != nil:
		home = stored
		group := &r.toGroup[home.Slice]
		group.deleted.Add(int(c.chunk), int(c.row))
		group.countRemoval(home)
	}
	// Leave the key nowhere else: neither its old row, nor a delete that would
	// outrank it should it come back.
	for i := range holdings {
		if h := &holdings[i]; h != home && h.Current.Kind != merge.Erase {
			r.erase(h)
			r.toGroup[h.Slice].countRemoval(h)
		}
	}
}

func (g *groupChanges) countRemoval(h *index.Holding) {
	if h.Current.Kind == merge.Row {
		g.removed++
	}
}

func (r *routes) count(c change, stored *index.Holding) {
	switch present := stored != nil && stored.Current.Kind == merge.Row; {
	case c.Kind == merge.Row && present:
		r.Updated++
	case c.Kind == merge.Row:
		r.Inserted++
	case present:
		r.Deleted++
	}
}

func (r *routes) erase(h *index.Holding) {
	group := &r.toGroup[h.Slice]
	group.erased = append(group.erased, r.changes.keys.Keys()[h.Key])
}

// routeRow sends a row to the group that has its key, and returns that holding.
// Spark's indexes look only at base files, so a key that returns must go where a
// base file still has it, and one that no base file has must go into one.
func (r *routes) routeRow(c change, holdings []index.Holding) (home *index.Holding) {
	partition, source := r.changes.partitionOf(c.ref), int(r.changes.chunks[c.chunk].source)
	for i := range holdings {
		h := &holdings[i]
		if live := h.Current.Kind == merge.Row; r.slicePartition[h.Slice] == partition && (live || h.InBase && home == nil) {
			home = h
		}
	}
	if home == nil {
		r.newRows[partition].Add(source, int(c.row))
		return nil
	}
	group := &r.toGroup[home.Slice]
	group.updated.Add(source, int(c.row))
	if !c.Beats(home.Current) || r.erasesLogged && home.Logged && home.Current.Kind == merge.Row {
		r.erase(home)
	}
	if home.Current.Kind != merge.Row || !c.Beats(home.Current) {
		group.needsThisBase = true
		group.needsRewrite = group.needsRewrite || r.slices[home.Slice].Planned != nil
	}
	// Hudi lets the logs' winner meet the base row as if no erase lay between
	// them, so a row that is older than the erased one would bring that one back.
	// Where rows fill each other, it would bring back some of its values.
	if home.InBase && (!c.Beats(merge.Version{Rank: home.Base}) || r.fills && (c.afterErase || home.Current.Kind != merge.Row)) {
		group.needsRewrite = true
	}
	return home
}
