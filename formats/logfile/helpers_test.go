package logfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

const instant = "20260301093000000"

var idSchema = &schema.Schema{Fields: []schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Long}}}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sparkLog(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

func blocksOf(file []byte) iter.Seq2[*Block, error] {
	return Blocks(bytes.NewReader(file), int64(len(file)))
}

func collect[T any](sequence iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range sequence {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

func onlyBlock(file []byte) *Block { return must(collect(blocksOf(file)))[0] }

func contentOf(b *Block) []byte {
	return must(io.ReadAll(io.NewSectionReader(b.content, 0, b.content.Size())))
}

func batchesOf(b *Block) iter.Seq2[arrow.RecordBatch, error] {
	switch b.Kind {
	case Command:
		return func(func(arrow.RecordBatch, error) bool) {}
	case Delete:
		return b.Deletes()
	default:
		return b.Rows(nil)
	}
}

func textOf(sequence iter.Seq2[arrow.RecordBatch, error]) (rows []string, _ error) {
	batches, err := collect(sequence)
	for _, batch := range batches {
		rows = append(rows, testrows.Rows(batch)...)
	}
	return rows, err
}

// readAll returns every row and delete that can be read, and every error.
func readAll(file []byte) (rows []string, failures []error) {
	for block, err := range blocksOf(file) {
		if err == nil {
			var more []string
			more, err = textOf(batchesOf(block))
			rows = append(rows, more...)
		}
		if err != nil {
			failures = append(failures, err)
		}
	}
	return rows, failures
}

func fromJSON(s *schema.Schema, rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader(rows))
	return must(batch, err)
}

func int32Text(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

// frame builds a block whose header has only an instant, without the Writer.
func frame(kind Kind, content string) []byte {
	body := int32Text(1) + int32Text(int(kind)) + int32Text(1) + int32Text(0) + int32Text(len(instant)) + instant +
		int32Text(0) + int32Text(len(content)) + content + int32Text(0)
	return []byte("#HUDI#" + int32Text(0) + int32Text(len(body)+8) + body + int32Text(0) + int32Text(len(body)+14))
}

func deleteFrame(payload string) []byte {
	return frame(Delete, int32Text(3)+int32Text(len(payload))+payload)
}
