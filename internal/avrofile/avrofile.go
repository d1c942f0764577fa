// Package avrofile reads and writes Avro container files of one record, the
// form of every file on Hudi's timeline.
package avrofile

import (
	"bytes"
	"errors"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// maxRecordBytes leaves room for a commit that lists a million files.
const maxRecordBytes = 1 << 30

// Decode reads the record, by the file's own schema, into a struct or a map.
// Fields that a struct lacks are passed over.
func Decode(content []byte, into any) error {
	reader, err := ocf.NewReader(bytes.NewReader(content),
		ocf.WithDecodeOpts(avro.SkipUnknown()),
		ocf.WithMaxBlockBytes(int64(len(content))), ocf.WithMaxDecompressedBlockBytes(maxRecordBytes))
	if err != nil {
		return err
	}
	defer reader.Close()
	if err = reader.Decode(into); errors.Is(err, io.EOF) {
		return errors.New("the file ends before its record")
	}
	return err
}

// Encode returns a file that holds record.
func Encode(schema *avro.Schema, record any) ([]byte, error) {
	var content bytes.Buffer
	writer, err := ocf.NewWriter(&content, schema)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writer.Encode(record), writer.Close()); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}
