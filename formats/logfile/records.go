package logfile

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/parkalake/parka/internal/errs"
)

// Records returns the records of an Avro data block undecoded, for a schema that
// is no table's, such as that of an archived timeline.
func (b *Block) Records() ([][]byte, error) {
	if b.Kind != AvroData {
		return nil, atOffset(b.Offset, errs.New(errs.ErrInvalid, "a %s block has no Avro records", b.Kind))
	}
	in := b.openContent()
	defer in.close()
	in.int32() // every version of the content lays records out alike
	var records [][]byte
	for count := in.int32(); count > 0 && in.err == nil; count-- {
		records = append(records, bytes.Clone(in.bytes(int64(in.int32()))))
	}
	if err := in.finish(); err != nil {
		return nil, atOffset(b.Offset, err)
	}
	return records, nil
}

// WriteRecords writes one Avro data block of records that are already encoded in the given schema.
func WriteRecords(w io.Writer, instant, schemaText string, records [][]byte) error {
	writer := Writer{w: w, instant: instant, schemaText: schemaText}
	return writer.writeBlock(AvroData, func(dst []byte) ([]byte, error) {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(records)))
		for _, record := range records {
			dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(record))), record...)
		}
		return dst, nil
	})
}
