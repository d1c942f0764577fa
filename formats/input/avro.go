package input

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/plural"
)

// avroFormat reads Avro container files.
type avroFormat struct {
	file *file
}

func (f *avroFormat) survey(context.Context) iter.Seq[task] {
	return slices.Values([]task{func(_ context.Context, emit func(piece) error) error {
		container, err := openAvro(f.file)
		if err != nil {
			return f.file.damaged(err, "Avro")
		}
		defer container.close()
		found := piece{columns: new(members)}
		for _, field := range container.records.Schema().Fields {
			column := &typedColumn{Type: field.Type}
			column.findElement(field.Type.Arrow())
			if err := found.columns.addTyped(field.Name, column); err != nil {
				return err
			}
		}
		blocks, err := container.next()
		if err != nil {
			return f.file.damaged(err, "Avro")
		}
		found.rows = len(blocks)
		return emit(found)
	}})
}

func (f *avroFormat) read(_ context.Context, p *plan) iter.Seq[task] {
	wanted := slices.DeleteFunc(slices.Clone(f.file.columns.names), func(name string) bool {
		_, wanted := p.outputs[name]
		return !wanted
	})
	return func(yield func(task) bool) {
		container, err := openAvro(f.file)
		if err != nil {
			yield(failing(f.file.damaged(err, "Avro")))
			return
		}
		defer container.close()
		var expanded atomic.Int64
		for {
			blocks, err := container.next()
			if err != nil {
				yield(failing(f.file.damaged(err, "Avro")))
			}
			if err != nil || len(blocks) == 0 || !yield(func(_ context.Context, emit func(piece) error) error {
				return f.readBlocks(container, blocks, wanted, &expanded, func(decoder *avrocodec.Decoder) error { return p.emitTyped(decoder.Batch(), emit) })
			}) {
				return
			}
		}
	}
}

func (f *avroFormat) readBlocks(c *avroContainer, blocks []avroBlock, wanted []string, expanded *atomic.Int64, flush func(*avrocodec.Decoder) error) error {
	expected := 0
	for _, block := range blocks {
		expected += block.count
	}
	decoder := c.records.NewDecoder(wanted, expected)
	for _, block := range blocks {
		records, err := c.expand(block.data)
		if expanded.Add(int64(len(records))) > mostExpansion(f.file.size) {
			return f.file.tooExpansive("if that is right, export it without compression")
		}
		for i := 0; err == nil && i < block.count; i++ {
			if records, err = appendRecord(c.records, decoder, records); err == nil && decoder.Full() {
				if err := flush(decoder); err != nil {
					return err
				}
			}
		}
		if err == nil && len(records) > 0 {
			err = fmt.Errorf("a block has more than its %s", plural.Of(block.count, "record"))
		}
		if err != nil {
			return f.file.damaged(err, "Avro")
		}
	}
	if decoder.Len() == 0 {
		return nil
	}
	return flush(decoder)
}

func appendRecord(codec *avrocodec.Codec, decoder *avrocodec.Decoder, records []byte) (rest []byte, err error) {
	switch size := codec.RecordSize(records); {
	case size <= 0:
		return nil, errors.New("a record does not follow the schema")
	case size > maxRow:
		return nil, &errs.InputError{Cause: fmt.Sprintf("a record is longer than the limit of %d MiB", maxRow>>20), Remedy: "use Parquet"}
	default:
		return records[size:], decoder.Append(records[:size])
	}
}
