package logfile

import "github.com/parkalake/parka/internal/errs"

func (b *Block) readParquet([]string, emitter) error {
	return errs.New(errs.ErrUnsupported, "rows in a Parquet block are not supported")
}
