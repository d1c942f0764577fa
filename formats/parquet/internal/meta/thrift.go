package meta

import (
	"errors"
	"io"
	"runtime"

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
