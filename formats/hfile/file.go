package hfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/internal/errs"
)

const (
	trailerMagic = `TRABLK"$`
	trailerSize  = 4096
	version      = 3
	infoPrefix   = "PBUF"
	noOffset     = math.MaxUint64
	maxLevels    = 16
	// tailSize takes in the trailer, index and file info of most files in one read.
	tailSize = 64 << 10
)

// The fields of the trailer's protobuf message.
const (
	fieldInfoOffset protowire.Number = iota + 1
	fieldRootOffset
	fieldIndexBytes
	fieldTotalBytes
	fieldRootCount
	fieldMetaCount
	fieldEntries
	fieldLevels
	fieldFirstBlock
	fieldLastBlock
	fieldComparator
	fieldCodec
	fieldEncryptionKey
)

// Names in the file info that bear on the format.
const (
	infoLastKey     = "hfile.LASTKEY"
	infoMaxTags     = "hfile.MAX_TAGS_LEN"
	infoCellVersion = "KEY_VALUE_VERSION"
)

// File is an open HFile. It is safe for concurrent use.
type File struct {
	r       io.ReaderAt
	size    int64
	tail    []byte
	trailer [fieldCodec + 1]uint64
	root    []pointer
	info    map[string]string
	// tagged and sequenced say what follows each value.
	tagged, sequenced bool
}

// Open reads the trailer, the root of the index and the file info.
func Open(r io.ReaderAt, size int64) (*File, error) {
	if size < trailerSize {
		return nil, corrupt("%d bytes are too few for an HFile", size)
	}
	f := &File{r: r, size: size}
	var err error
	if f.tail, err = readRange(r, max(0, size-tailSize), min(size, tailSize)); err != nil {
		return nil, err
	}
	if err := f.readTrailer(f.tail[len(f.tail)-trailerSize:]); err != nil {
		return nil, err
	}
	root, err := f.blockAt(int64(f.trailer[fieldRootOffset]), size-trailerSize-int64(f.trailer[fieldRootOffset]), rootMagic)
	if err != nil {
		return nil, err
	}
	if f.root, err = parseRoot(root, f.trailer[fieldRootCount]); err != nil {
		return nil, err
	}
	info, err := f.blockAt(int64(f.trailer[fieldInfoOffset]), size-trailerSize-int64(f.trailer[fieldInfoOffset]), infoMagic)
	if err != nil {
		return nil, err
	}
	if f.info, err = parseInfo(info); err != nil {
		return nil, err
	}
	_, f.tagged = f.info[infoMaxTags]
	f.sequenced = f.info[infoCellVersion] == "\x00\x00\x00\x01"
	return f, nil
}

// Len returns the number of entries.
func (f *File) Len() int64 { return int64(f.trailer[fieldEntries]) }

// Info returns the file info. Hudi keeps the Avro schema of the values under "schema".
func (f *File) Info() map[string]string { return maps.Clone(f.info) }

func (f *File) readTrailer(trailer []byte) error {
	body, ok := bytes.CutPrefix(trailer, []byte(trailerMagic))
	if !ok {
		return corrupt("it does not end in an HFile trailer, and may be cut short")
	}
	if major := binary.BigEndian.Uint32(trailer[trailerSize-4:]) & 0xFFFFFF; major != version {
		return errs.New(errs.ErrUnsupported, "HFile version %d is not supported", major)
	}
	message, n := protowire.ConsumeBytes(body)
	encrypted := false
	f.trailer[fieldCodec] = codecNone
	ok = n > 0 && eachField(message, func(field protowire.Number, number uint64, _ []byte) {
		if encrypted = encrypted || field == fieldEncryptionKey; field <= fieldCodec {
			f.trailer[field] = number
		}
	})
	switch codec, levels := f.trailer[fieldCodec], f.trailer[fieldLevels]; {
	case !ok, codec >= uint64(len(codecNames)), levels < 1, levels > maxLevels, f.Len() < 0, (f.Len() == 0) != (f.trailer[fieldRootCount] == 0):
		return corrupt("the HFile trailer is malformed")
	case encrypted:
		return errs.New(errs.ErrUnsupported, "encrypted HFiles are not supported")
	case codec != codecGzip && codec != codecNone:
		return errs.New(errs.ErrUnsupported, "HFiles compressed with %s are not supported", codecNames[codec])
	}
	return nil
}

func parseInfo(payload []byte) (map[string]string, error) {
	body, ok := bytes.CutPrefix(payload, []byte(infoPrefix))
	message, n := protowire.ConsumeBytes(body)
	info, whole := map[string]string{}, true
	ok = ok && n > 0 && eachField(message, func(_ protowire.Number, _ uint64, pair []byte) {
		var parts [3][]byte
		whole = whole && eachField(pair, func(field protowire.Number, _ uint64, content []byte) {
			if int(field) < len(parts) {
				parts[field] = content
			}
		})
		info[string(parts[1])] = string(parts[2])
	})
	if !ok || !whole {
		return nil, corrupt("the file info is malformed")
	}
	return info, nil
}

// eachField visits a protobuf message's fields, and reports whether it is well formed.
func eachField(message []byte, visit func(field protowire.Number, number uint64, content []byte)) bool {
	for len(message) > 0 {
		field, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return false
		}
		var number uint64
		var content []byte
		switch message = message[n:]; kind {
		case protowire.VarintType:
			number, n = protowire.ConsumeVarint(message)
		case protowire.BytesType:
			content, n = protowire.ConsumeBytes(message)
		default:
			n = protowire.ConsumeFieldValue(field, kind, message)
		}
		if n < 0 {
			return false
		}
		visit(field, number, content)
		message = message[n:]
	}
	return true
}

// read returns stored bytes, which the caller must not change.
func (f *File) read(offset, size int64) ([]byte, error) {
	if offset < 0 || size < headerSize || size > f.size-trailerSize-offset {
		return nil, corrupt("a block at offset %d lies outside the file", offset)
	}
	if start := offset - (f.size - int64(len(f.tail))); start >= 0 {
		return f.tail[start : start+size], nil
	}
	return readRange(f.r, offset, size)
}

func (f *File) blockAt(offset, size int64, magic string) ([]byte, error) {
	stored, err := f.read(offset, size)
	if err != nil {
		return nil, err
	}
	return f.payload(stored, offset, magic)
}

func (f *File) payload(stored []byte, offset int64, magic string) ([]byte, error) {
	payload, err := decodeBlock(stored, magic, f.trailer[fieldCodec])
	if err != nil {
		return nil, fmt.Errorf("offset %d: %w", offset, err)
	}
	return payload, nil
}
