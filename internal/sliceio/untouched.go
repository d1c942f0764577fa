package sliceio

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
)

// untouched is a part of a base file whose keys no change mentions, so that a
// rewrite can copy its bytes.
type untouched struct {
	part int
	keys []*array.String
}

var errTouched = errors.New("a change mentions a key of the part")

// untouchedPart returns the part as such, or nil if it has to be merged.
func (r *reader) untouchedPart(ctx context.Context, part int) (*untouched, error) {
	if part >= len(r.copyable) || !r.copyable[part] {
		return nil, nil
	}
	found := &untouched{part: part}
	err := r.eachBatch(ctx, part, r.table.Stored.Select(schema.RecordKey), nil, func(base loan) error {
		keys, err := r.table.keysOf(base.rows)
		if err != nil {
			return r.base.Fail(err)
		}
		if len(r.fold.keys.FindAll(keys, nil)) > 0 {
			base.arena.Release()
			return errTouched
		}
		found.keys = append(found.keys, keys)
		return nil
	})
	if errors.Is(err, errTouched) {
		return nil, nil
	}
	return found, err
}
