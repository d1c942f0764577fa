package logfile

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"strings"
)

// Hudi's blocks have no checksum, so one wrong byte in a record reads as another
// value. Its readers fail on a header key that they do not know, but look at
// TargetInstantTime only in a command block. There a Writer's blocks have
//
//	"crc32c:", then in hex the sum of the kind, instant and schema, and that of the content
const (
	checksumKey    = TargetInstantTime
	checksumPrefix = "crc32c:"
	checksumDigits = 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func headSum(kind Kind, instant, schemaText string) uint32 {
	return crc32.Update(uint32(kind), castagnoli, []byte(instant+schemaText))
}

// putChecksums fills in the digits of the header entry.
func putChecksums(digits []byte, head uint32, content []byte) {
	sums := binary.BigEndian.AppendUint32(nil, head)
	hex.Encode(digits, binary.BigEndian.AppendUint32(sums, crc32.Checksum(content, castagnoli)))
}

// takeChecksums checks the header at once, since it decides whether the content is read at all.
func (b *Block) takeChecksums() error {
	digits, has := strings.CutPrefix(b.Header[checksumKey], checksumPrefix)
	if !has {
		return nil
	}
	delete(b.Header, checksumKey)
	sums, err := hex.DecodeString(digits)
	if err != nil || len(digits) != checksumDigits || binary.BigEndian.Uint32(sums) != headSum(b.Kind, b.Header[InstantTime], b.Header[SchemaText]) {
		return corrupt("its header fails its checksum")
	}
	b.checksummed, b.contentSum = true, binary.BigEndian.Uint32(sums[4:])
	return nil
}

// summingReader checks content that is read from front to back, as its last byte arrives.
type summingReader struct {
	*io.SectionReader
	want, sum uint32
	summed    int64
}

func (r *summingReader) ReadAt(into []byte, offset int64) (int, error) {
	n, err := r.SectionReader.ReadAt(into, offset)
	if end := offset + int64(n); offset <= r.summed && r.summed < end {
		r.sum, r.summed = crc32.Update(r.sum, castagnoli, into[r.summed-offset:n]), end
	}
	if r.summed == r.Size() && r.sum != r.want {
		return 0, corrupt("its content fails its checksum")
	}
	return n, err
}
