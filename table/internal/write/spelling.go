package write

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// checkSpellings refuses two different composite keys in the input that Hudi
// would spell alike, since one row would silently replace the other.
func (c *changes) checkSpellings(t *sliceio.Table) error {
	spellings := keygen.SpellingsOf(t.Config, t.Schema)
	if spellings == nil || c.asFound {
		return nil
	}
	for id, key := range c.keys.Keys() {
		if !spellings.Ambiguous(key) {
			continue
		}
		if c.ambiguous == nil {
			c.ambiguous = keyset.New(1)
		}
		c.ambiguous.Add(key)
		refs := c.byKey.Of(id)
		first := c.chunks[refs[0].chunk]
		for _, r := range refs[1:] {
			other := func() string {
				var at *errs.InputError
				errors.As(first.place(&errs.InputError{Row: int64(refs[0].row) + 1}), &at)
				return at.Place()
			}
			if err := c.compareKeys(t, r, first.keyValues, int(refs[0].row), other); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkStoredSpellings is checkSpellings between the input and the table.
func (c *changes) checkStoredSpellings(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, threads int) error {
	if c.ambiguous == nil {
		return nil
	}
	query := sliceio.Query{Columns: append([]string{schema.RecordKey}, t.Config.Key...), Keys: c.ambiguous}
	for stored, err := range index.Read(ctx, t.Sharing(sharesAtOnce), in, query, threads, sliceio.Unchanged) {
		if err != nil {
			return err
		}
		keys, values := stored.Column(0).(*array.String), columns.AllNamed(stored, t.Config.Key)
		for row := range keys.Len() {
			r := c.byKey.Of(c.keys.Find(keys.Value(row)))[0]
			if err := c.compareKeys(t, r, values, row, func() string { return "a row in the table" }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *changes) compareKeys(t *sliceio.Table, r ref, values []arrow.Array, row int, other func() string) error {
	chunk := c.chunks[r.chunk]
	field := keygen.FirstDifference(chunk.keyValues, int(r.row), values, row)
	if field < 0 {
		return nil
	}
	return chunk.place(&errs.InputError{
		Row: int64(r.row) + 1, Column: t.Config.Key[field],
		Cause:  fmt.Sprintf("the key differs from that of %s, but Hudi spells both %q", other(), c.keys.Keys()[r.key]),
		Remedy: "change one of them, or key the table by a single column",
	})
}
