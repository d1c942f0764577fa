package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

const (
	avroMagic = "Obj\x01"
	// maxAvroBlock is the limit on one block, compressed or not. Writers make them of well under 16 MiB.
	maxAvroBlock  = 128 << 20
	maxAvroHeader = 16 << 20
)

// avroContainer cuts a file into its blocks. The Avro library's reader gives
// only boxed records, one at a time, which is eight times as slow.
type avroContainer struct {
	source  *bufio.Reader
	close   func()
	records *avrocodec.Codec
	expand  func(block []byte) ([]byte, error)
	sync    [16]byte
	// err is the first fault of reading. After it every value is zero.
	err error
}

type avroBlock struct {
	count int
	data  []byte
}

func openAvro(f *file) (*avroContainer, error) {
	content, err := f.stream()
	if err != nil {
		return nil, err
	}
	c := &avroContainer{source: bufio.NewReaderSize(content, 64<<10), close: content.close}
	if err := c.readHeader(); err != nil {
		content.close()
		return nil, err
	}
	return c, nil
}

func (c *avroContainer) readHeader() error {
	c.bytes(int64(len(avroMagic)))
	meta, room := map[string]string{}, int64(maxAvroHeader)
	entry := func() string {
		size := c.long()
		if room -= 1 + min(max(size, 0), maxAvroHeader); room < 0 {
			c.err = cmp.Or(c.err, fmt.Errorf("the header is longer than the limit of %d MiB", maxAvroHeader>>20))
		}
		return string(c.bytes(size))
	}
	for count := c.long(); count != 0; count = c.long() {
		if count < 0 { // their size in bytes follows
			count, _ = -count, c.long()
		}
		for ; count > 0 && c.err == nil; count-- {
			if key, value := entry(), entry(); key == "avro.schema" || key == "avro.codec" {
				meta[key] = value
			}
		}
	}
	if copy(c.sync[:], c.bytes(int64(len(c.sync)))); c.err != nil {
		return c.err
	}
	if c.expand = avroCodecs[meta["avro.codec"]]; c.expand == nil {
		return &errs.InputError{
			Cause: fmt.Sprintf("the Avro codec %.20q is not supported", meta["avro.codec"]), Remedy: "export the data with deflate, snappy, zstandard or bzip2",
		}
	}
	columns, err := schema.ParseAvro(meta["avro.schema"])
	switch {
	case errors.Is(err, errs.ErrInvalid):
		return &errs.InputError{Cause: err.Error(), Remedy: "export the data as records"}
	case err != nil:
		return err
	case len(columns.Fields) > maxColumns:
		return tooManyColumns()
	}
	c.records, err = avrocodec.Compile(columns)
	return err
}

func (c *avroContainer) fail(err error) {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	c.err = cmp.Or(c.err, err)
}

func (c *avroContainer) long() int64 {
	value, err := binary.ReadVarint(c.source)
	if c.fail(err); c.err != nil {
		return 0
	}
	return value
}

func (c *avroContainer) bytes(size int64) []byte {
	switch {
	case size < 0:
		c.fail(errors.New("a length is negative"))
	case size > maxAvroBlock:
		c.fail(blockTooLarge())
	}
	if c.err != nil {
		return nil
	}
	// The length is trusted only as far as the bytes come.
	data := bytes.NewBuffer(make([]byte, 0, min(size, chunkSize)+bytes.MinRead))
	_, err := io.CopyN(data, c.source, size)
	c.fail(err)
	return data.Bytes()
}

func blockTooLarge() error {
	return &errs.InputError{
		Cause: fmt.Sprintf("an Avro block is larger than the limit of %d MiB", maxAvroBlock>>20), Remedy: "check the file, or export it with smaller blocks",
	}
}

// next returns enough blocks with records for a task, or none at the end.
func (c *avroContainer) next() (blocks []avroBlock, err error) {
	const overhead = 64
	for size := 0; size < chunkSize; {
		if _, err := c.source.Peek(1); errors.Is(err, io.EOF) {
			break
		}
		count, data, sync := c.long(), c.bytes(c.long()), c.bytes(int64(len(c.sync)))
		switch {
		case c.err != nil:
			return nil, c.err
		case count < 0 || count > math.MaxInt32 || !bytes.Equal(sync, c.sync[:]):
			return nil, errors.New("a block does not end as it should")
		case count > 0:
			blocks, size = append(blocks, avroBlock{int(count), data}), size+cap(data)+overhead
		}
	}
	return blocks, nil
}

var avroCodecs = map[string]func(block []byte) ([]byte, error){
	"":        func(block []byte) ([]byte, error) { return block, nil },
	"null":    func(block []byte) ([]byte, error) { return block, nil },
	"deflate": func(block []byte) ([]byte, error) { return readBlock(flate.NewReader(bytes.NewReader(block))) },
	"bzip2":   func(block []byte) ([]byte, error) { return readBlock(bzip2.NewReader(bytes.NewReader(block))) },
	"snappy":  expandSnappy,
	"zstandard": func(block []byte) ([]byte, error) {
		decoder, err := newZstdReader(bytes.NewReader(block))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return readBlock(decoder)
	},
}

func readBlock(content io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxAvroBlock+1))
	if len(data) > maxAvroBlock {
		return nil, blockTooLarge()
	}
	return data, err
}

func expandSnappy(block []byte) ([]byte, error) {
	end := max(len(block)-crc32.Size, 0)
	if size, err := snappy.DecodedLen(block[:end]); err != nil {
		return nil, err
	} else if size > maxAvroBlock {
		return nil, blockTooLarge()
	}
	data, err := snappy.Decode(nil, block[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		err = errors.New("a block's checksum is wrong")
	}
	return data, err
}
