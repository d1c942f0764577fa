package logfile

import (
	"encoding/binary"

	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/errs"
)

// HFile opens the content of an HFile data block, whose values are Avro records
// in the schema of the block's header.
func (b *Block) HFile() (*hfile.File, error) {
	if b.Kind != HFileData {
		return nil, atOffset(b.Offset, errs.New(errs.ErrInvalid, "a %s block holds no HFile", b.Kind))
	}
	file, err := hfile.Open(b.content, b.content.Size())
	if err != nil {
		return nil, atOffset(b.Offset, err)
	}
	return file, nil
}

// AppendHFileBlock appends a block of the write requested at instant, whose
// content is a whole HFile of records in the given Avro schema.
func AppendHFileBlock(dst []byte, instant, schemaText string, file []byte) []byte {
	return appendFramed(dst, HFileData, instant, schemaText, file)
}

// AppendKeyDeletes appends a block that deletes keys of one partition
// unconditionally. With no keys it is the block that opens a file group.
func AppendKeyDeletes(dst []byte, instant, schemaText, partition string, keys []string) []byte {
	const notNull = 1
	content := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, contentVersion), 0)
	if len(keys) > 0 {
		content = avrocodec.AppendLong(content, int64(len(keys)))
	}
	for _, key := range keys {
		for _, text := range [...]string{key, partition} {
			content = append(avrocodec.AppendLong(avrocodec.AppendLong(content, notNull), int64(len(text))), text...)
		}
		content = append(avrocodec.AppendLong(content, int64(wrapInt)), 0)
	}
	content = append(content, 0)
	binary.BigEndian.PutUint32(content[4:], uint32(len(content)-8))
	return appendFramed(dst, Delete, instant, schemaText, content)
}

func appendFramed(dst []byte, kind Kind, instant, schemaText string, content []byte) []byte {
	start := len(dst)
	dst = (&Writer{instant: instant, schemaText: schemaText}).appendHead(dst, kind)
	putChecksums(dst[len(dst)-8-checksumDigits:], headSum(kind, instant, schemaText), content)
	binary.BigEndian.PutUint64(dst[len(dst)-8:], uint64(len(content)))
	dst = binary.BigEndian.AppendUint32(append(dst, content...), 0)
	dst = binary.BigEndian.AppendUint64(dst, uint64(len(dst)-start))
	binary.BigEndian.PutUint64(dst[start+len(magic):], uint64(len(dst)-start-leadSize))
	return dst
}
