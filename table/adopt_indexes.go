package table

import (
	"context"

	"github.com/parkalake/parka/internal/errs"
)

func (t *Table) dropIndexes(context.Context, []string) error {
	return errs.New(ErrUnsupported, "dropping an index is not supported")
}

func (t *Table) applyIndexSettings(context.Context) error { return nil }
