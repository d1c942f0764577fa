package write

import (
	"context"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
)

// mayBeFresh reports whether only a search of the table, or a repeated key, would call for grouping by key.
func (c *changes) mayBeFresh(t *sliceio.Table) bool {
	return !c.partial && !t.Fills() && len(t.Config.Key) == 1 && keygen.BucketerOf(t.Config) == nil && !t.Config.FlinkState && !t.Config.ScopeUnknown()
}

// groupUnlessFresh spares a load whose keys are all different the table of its keys.
func (c *changes) groupUnlessFresh(ctx context.Context) error {
	if c.keys == nil && c.distinct() {
		return nil
	}
	return c.group(ctx)
}

// distinct compares only the few keys whose hashes are equal.
func (c *changes) distinct() bool {
	hashes := make([][]uint32, len(c.chunks))
	for i, chunk := range c.chunks {
		hashes[i] = chunk.hashes
	}
	repeated, suspects := keyset.RepeatedAmong(hashes), keyset.New(0)
	for _, chunk := range c.chunks {
		for row, hash := range chunk.hashes {
			if !repeated.MayHave(hash) {
				continue
			}
			if _, added := suspects.AddHashed(chunk.keys.Value(row), hash); !added {
				return false
			}
		}
	}
	return true
}

// routeFresh is routeKey for keys that come once and that no group holds.
func (r *routes) routeFresh() {
	if len(r.newRows) > 1 { // a single partition's rows are a few long spans
		r.reserveNewRows()
	}
	for source, chunk := range r.changes.owners {
		for row, partition := range chunk.partitionOf {
			if chunk.kind(row) == merge.Row {
				r.Inserted++
				r.newRows[partition].Add(source, row)
			}
		}
	}
}

func (r *routes) reserveNewRows() {
	counts := make([]int, len(r.newRows))
	for _, chunk := range r.changes.owners {
		for _, partition := range chunk.partitionOf {
			counts[partition]++
		}
	}
	for partition, count := range counts {
		r.newRows[partition].Spans = make([]columns.Span, 0, count)
	}
}
