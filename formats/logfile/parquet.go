package logfile

import (
	"context"
	"errors"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
)

// readParquet reads content that is a whole Parquet file. The header's schema is
// the authority on types, since Parquet's can say less.
func (b *Block) readParquet(columns []string, allocate func(int) []byte, emit emitter) error {
	codec, err := codecs.get(b.Header[SchemaText])
	if err != nil {
		return err
	}
	want := codec.Schema()
	if columns != nil {
		want = want.Select(columns...)
	}
	file, err := parquet.Open(b.content, b.content.Size())
	if err != nil {
		return asStored(err)
	}
	for group := range file.RowGroups() {
		for batch, err := range file.ReadWith(context.Background(), group, want, parquet.ReadOptions{Allocate: allocate}) {
			if err == nil {
				batch, err = conform.Stored(batch, want)
			}
			if err != nil || !emit(batch) {
				return asStored(err)
			}
		}
	}
	return nil
}

// asStored reports as damage what would be a mistake in a user's own Parquet file.
func asStored(err error) error {
	if input, ok := errors.AsType[*errs.InputError](err); ok {
		return corrupt("%s", (&errs.InputError{Row: input.Row, Column: input.Column, Cause: input.Cause}).Error())
	}
	return err
}
