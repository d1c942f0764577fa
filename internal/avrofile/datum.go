package avrofile

import (
	"bytes"
	"errors"
)

// Split returns a file's schema and its one record, still encoded.
func Split(content []byte) (schemaText string, datum []byte, err error) {
	var file start
	rest, isAvro := bytes.CutPrefix(content, []byte(magic))
	if !isAvro || decode(startSchema, rest, &file) != nil || file.Count != 1 || file.Sync != file.BlockSync {
		return "", nil, errors.New("it is not an Avro file of one record")
	}
	if codec := string(file.Meta["avro.codec"]); codec != "" && codec != "null" {
		return "", nil, errors.New("it is compressed, which Hudi never does")
	}
	return string(file.Meta["avro.schema"]), file.Block, nil
}

// DecodeDatum is Decode for a record without a file around it.
func DecodeDatum(schemaText string, datum []byte, into any) error {
	return decode(schemaText, datum, into)
}
