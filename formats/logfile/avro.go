package logfile

import (
	"fmt"

	"github.com/parkalake/parka/internal/errs"
)

// contentVersion is that of the data and delete blocks written since Hudi 0.14.
const contentVersion = 3

// readAvro reads an int32 version, an int32 count, and then each record after
// its int32 length.
func (b *Block) readAvro(columns []string, allocate func(int) []byte, emit emitter) error {
	codec, err := codecs.get(b.Header[SchemaText])
	if err != nil {
		return err
	}
	in := b.openContent()
	defer in.close()
	version, count := in.int32(), int(in.int32())
	switch {
	case in.err != nil:
		return in.err
	case version < 1 || version > contentVersion:
		return errs.New(errs.ErrUnsupported, "Avro data block version %d is not supported", version)
	case count < 0 || int64(count) > in.end/4:
		return corrupt("%d records cannot fit in %d bytes", count, in.end)
	}
	decoder := codec.NewDecoder(columns, count)
	decoder.Lend(allocate)
	for i := range count {
		if decoder.Full() && !emit(decoder.Batch()) {
			return nil
		}
		record := in.sized()
		if err = in.err; err == nil {
			err = decoder.Append(record)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", i+1, err)
		}
	}
	if err = in.finish(); err == nil && count > 0 {
		emit(decoder.Batch())
	}
	return err
}
