package table

import "context"

// TypedTx is a [Tx] whose rows are structs of type T.
type TypedTx[T any] struct {
	*Tx
	typed *Typed[T]
}

// Begin is [Table.Begin] for structs.
func (t *Typed[T]) Begin(ctx context.Context) (*TypedTx[T], error) {
	tx, err := t.Table.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return &TypedTx[T]{Tx: tx, typed: t}, nil
}

// Upsert adds rows, and copies them.
func (tx *TypedTx[T]) Upsert(ctx context.Context, rows []T) error {
	return tx.Tx.Upsert(ctx, tx.typed.encode(rows))
}

// UpsertPartial adds rows, as [Typed.UpsertPartial] takes them.
func (tx *TypedTx[T]) UpsertPartial(ctx context.Context, rows []T, columns ...string) error {
	return tx.Tx.UpsertPartial(ctx, tx.typed.encodeSome(ctx, rows, columns))
}

// DeleteKeys adds deletes, as [Typed.DeleteKeys] takes them.
func (tx *TypedTx[T]) DeleteKeys(ctx context.Context, rows []T) error {
	return tx.Tx.DeleteKeys(ctx, tx.typed.encodeKeys(ctx, rows, false))
}

// DeleteOrdered adds deletes, as [Typed.DeleteOrdered] takes them.
func (tx *TypedTx[T]) DeleteOrdered(ctx context.Context, rows []T) error {
	return tx.Tx.DeleteKeys(ctx, tx.typed.encodeKeys(ctx, rows, true))
}
