package meta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/parkalake/parka/internal/errs"
)

var protocol thrift.CompactProtocol

// Encode returns the bytes of a record.
func Encode(record any) ([]byte, error) { return thrift.Marshal(&protocol, record) }

// Decode fills record from the start of data and returns the bytes that it took.
// Strings in record share memory with data.
func Decode(data []byte, record any) (size int, err error) {
	defer errs.Recover(&err, errs.ErrCorrupt, "decoding Thrift")
	r := &boundedReader{reader: protocol.NewReaderFromBytes(data).(reader), size: len(data)}
	err = thrift.NewDecoder(r).Decode(record)
	return r.BytesRead(), err
}

// CopyWithout copies an encoded File, in which it empties the value of one key.
// A footer that it cannot make out is copied whole.
func CopyWithout(footer []byte, key string) []byte {
	var file struct {
		Pairs []Pair `thrift:"5,optional"`
	}
	_, err := Decode(footer, &file)
	at := slices.IndexFunc(file.Pairs, func(pair Pair) bool { return pair.Key == key && pair.Value.V != "" })
	if err != nil || at < 0 {
		return slices.Clone(footer)
	}
	// The value shares memory with the footer, so its address says where it is.
	value := file.Pairs[at].Value.V
	start := uintptr(unsafe.Pointer(unsafe.StringData(value))) - uintptr(unsafe.Pointer(&footer[0]))
	if start > uintptr(len(footer)-len(value)) {
		return slices.Clone(footer)
	}
	before, found := bytes.CutSuffix(footer[:start], binary.AppendUvarint(nil, uint64(len(value))))
	if !found {
		return slices.Clone(footer)
	}
	return slices.Concat(before, []byte{0}, footer[int(start)+len(value):])
}

// reader reads from a slice. Without Discard, the decoder would lose its place in skipping a string.
type reader interface {
	thrift.Reader
	Discard(n int) (int, error)
}

// boundedReader guards a decoder that allocates whatever length a list claims
// and follows nesting to any depth. Neither failure can be recovered from.
type boundedReader struct {
	reader
	size, calls int
}

func (r *boundedReader) ReadField() (thrift.Field, error) {
	field, err := r.reader.ReadField()
	return field, r.check(0, err)
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.reader.ReadList()
	return list, r.check(list.Size, err)
}

func (r *boundedReader) ReadSet() (thrift.Set, error) {
	set, err := r.reader.ReadSet()
	return set, r.check(set.Size, err)
}

func (r *boundedReader) ReadMap() (thrift.Map, error) {
	m, err := r.reader.ReadMap()
	return m, r.check(m.Size, err)
}

func (r *boundedReader) check(elements int32, err error) error {
	const maxFrames = 1 << 14
	if err != nil {
		return err
	}
	if elements < 0 || int(elements) > r.size-r.BytesRead() {
		return io.ErrUnexpectedEOF
	}
	// The reader is not told where a list ends, so only the stack shows the depth.
	if r.calls++; r.calls%maxFrames == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return errors.New("records are nested too deeply")
	}
	return nil
}
