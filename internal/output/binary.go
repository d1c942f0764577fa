package output

import (
	"bufio"
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/schema"
)

// arrowWriter buffers the padding and headers between columns. Large buffers pass straight through.
type arrowWriter struct {
	ipc    Writer
	buffer *bufio.Writer
	schema *arrow.Schema
}

func newArrowStream(w io.Writer, columns *schema.Schema) Writer {
	buffer, fields := bufio.NewWriter(w), markVariants(columns)
	return arrowWriter{ipc.NewWriter(buffer, ipc.WithSchema(fields)), buffer, fields}
}

func newArrowFile(w io.Writer, columns *schema.Schema) (Writer, error) {
	buffer, fields := bufio.NewWriter(w), markVariants(columns)
	file, err := ipc.NewFileWriter(buffer, ipc.WithSchema(fields))
	return arrowWriter{file, buffer, fields}, err
}

func (a arrowWriter) Write(batch arrow.RecordBatch) error {
	return a.flush(a.ipc.Write(relabelled{batch, a.schema}))
}

func (a arrowWriter) Close() error { return a.flush(a.ipc.Close()) }

// flush prefers the buffer's error, which is the destination's own, such as a closed pipe.
func (a arrowWriter) flush(err error) error {
	return cmp.Or(a.buffer.Flush(), err)
}

type parquetWriter struct{ *parquet.Writer }

func newParquet(w io.Writer, columns *schema.Schema) (Writer, error) {
	file, err := parquet.NewWriter(w, columns, parquet.WriterOptions{AnnotateVariant: true, VectorsAsLists: true})
	return parquetWriter{file}, err
}

func (p parquetWriter) Close() error { return p.Writer.Close(nil) }
