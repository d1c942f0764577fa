package basefile

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/schema"
)

// CanCopy reports whether Copy takes a part of another file. It must not be called during a write.
func (w *Writer) CanCopy(from *Reader, part int) bool {
	out, writes := w.encoder.(*parquet.Writer)
	in, reads := from.decoder.(parquetDecoder)
	plain := !w.table.VirtualKeys && !w.table.DropsPartitionColumns && !w.table.MetaBoundsOnly()
	return writes && reads && plain && out.CanCopy(in.File, part)
}

// Copy adds a part's rows, which have these keys, as they are stored but for the name of their file.
func (w *Writer) Copy(from *Reader, part int, keys []*array.String, fileName string) error {
	for _, some := range keys {
		w.keys.add(some)
	}
	err := w.encoder.(*parquet.Writer).CopyGroup(from.decoder.(parquetDecoder).File, part, map[string]string{schema.FileName: fileName})
	if err != nil {
		return from.Fail(err)
	}
	return nil
}
