package table

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/structs"
)

// Typed is a [Table] whose rows are structs of type T. The Table's own methods,
// such as Compact and Close, serve for the rest.
//
// A field's tag is `parka:"name,option,..."`. Without a name the column takes the
// field's in snake_case, and "-" leaves the field out. The options are:
//
//	key, ordering, partition  the column's role in the table
//	vector=384                a VECTOR, from a slice or array of float32, float64 or int8
//	decimal=12:2              a decimal of that precision and scale, from a string
//	date, local, millis       a date, a local timestamp or milliseconds, from a time.Time
//	variant                   a VARIANT, from anything that encoding/json can marshal
//
// A variant.Value is a VARIANT without a tag. A nil pointer, slice or map is
// null, and a null read into any other field leaves its zero value.
type Typed[T any] struct {
	*Table
	codec *structs.Codec[T]
}

// OpenTyped is [Open] for rows of type T. The struct and its tags stand in for
// what options.Definition leaves unset.
func OpenTyped[T any](ctx context.Context, location string, options Options) (*Typed[T], error) {
	codec, err := structs.For[T]()
	if err != nil {
		return nil, err
	}
	d := &options.Definition
	d.Key, d.Ordering, d.PartitionBy = orElse(d.Key, codec.Key), orElse(d.Ordering, codec.Ordering), orElse(d.PartitionBy, codec.Partition)
	t, err := open(ctx, location, options, codec.Schema)
	if err != nil {
		return nil, err
	}
	return &Typed[T]{Table: t, codec: codec}, nil
}

func orElse(names, fallback []string) []string {
	if len(names) == 0 {
		return fallback
	}
	return names
}

// Upsert is [Table.Upsert] for structs.
func (t *Typed[T]) Upsert(ctx context.Context, rows []T) (Commit, error) {
	return t.Table.Upsert(ctx, t.encode(rows))
}

// UpsertPartial is [Table.UpsertPartial] for structs. It writes the key columns
// and those named, or with no names all of the struct's.
func (t *Typed[T]) UpsertPartial(ctx context.Context, rows []T, columns ...string) (Commit, error) {
	return t.Table.UpsertPartial(ctx, t.encodeSome(ctx, rows, columns))
}

// Insert is [Table.Insert] for structs.
func (t *Typed[T]) Insert(ctx context.Context, rows []T) (Commit, error) {
	return t.Table.Insert(ctx, t.encode(rows))
}

// DeleteKeys deletes the rows with the keys of these, whatever their ordering
// values. Under [PartitionIndex] the partition fields are part of the key.
func (t *Typed[T]) DeleteKeys(ctx context.Context, rows []T) (Commit, error) {
	return t.Table.DeleteKeys(ctx, t.encodeKeys(ctx, rows, false))
}

// DeleteOrdered is DeleteKeys, except that a stored row with a larger ordering value stays.
func (t *Typed[T]) DeleteOrdered(ctx context.Context, rows []T) (Commit, error) {
	return t.Table.DeleteKeys(ctx, t.encodeKeys(ctx, rows, true))
}

func (t *Typed[T]) encode(rows []T) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) { yield(t.codec.Encode(rows)) }
}

func (t *Typed[T]) encodeSome(ctx context.Context, rows []T, columns []string) Batches {
	if len(columns) == 0 {
		return t.encode(rows)
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		current, err := t.snapshotOrDraft(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		yield(t.codec.EncodeColumns(rows, slices.Concat(current.Config.Key, columns)))
	}
}

func (t *Typed[T]) encodeKeys(ctx context.Context, rows []T, ordered bool) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		current, err := t.snapshotOrDraft(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		names := slices.Clone(current.Config.Key)
		if !current.Config.GlobalKeys() {
			names = append(names, current.Config.Partition...)
		}
		if ordered {
			names = append(names, current.Config.Ordering...)
		}
		yield(t.codec.EncodeColumns(rows, names))
	}
}

// Scan is [Table.Scan] for structs. It reads the struct's columns, or those of
// them that query.Columns names. The rows are the caller's to keep.
func (t *Typed[T]) Scan(ctx context.Context, query Query) iter.Seq2[T, error] {
	query.Columns = orElse(query.Columns, t.codec.Schema.Names())
	query.Reuse = false
	return t.decode(t.Table.Scan(ctx, query))
}

func (t *Typed[T]) decode(batches Batches) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for batch, err := range batches {
			var rows []T
			if err == nil {
				rows, err = t.codec.Decode(batch)
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}
