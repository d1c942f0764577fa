package parquet

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/schema"
)

// keepMetaBounds gives the file a minimum and a maximum on Hudi's meta columns, and on
// no other. A file without rows gets an empty row group for that, of which any bounds are true.
func (w *Writer) keepMetaBounds() error {
	if len(w.footer.Groups) == 0 {
		if err := w.flushGroup(); err != nil {
			return err
		}
	}
	for _, group := range w.footer.Groups {
		for i := range group.Chunks {
			pages := &group.Chunks[i].Pages
			switch kept := (meta.Statistics{Nulls: pages.Statistics.V.Nulls}); {
			case !schema.IsMeta(pages.Path[0]):
				pages.Statistics.V = kept
			case group.Rows == 0:
				kept.Min, kept.Max = thrift.New(""), thrift.New("")
				pages.Statistics = thrift.New(kept)
			}
		}
	}
	return nil
}
