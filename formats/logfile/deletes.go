package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/errs"
)

const maxOrderingValues = 256

var errMalformedDelete = corrupt("the entry is malformed")

// readDeletes reads an int32 version, an int32 length, and one Avro array of
// {recordKey: [null, string], partitionPath: [null, string], orderingVal: wrapper}.
func (b *Block) readDeletes(emit emitter) error {
	in := b.openContent()
	defer in.close()
	switch version := in.int32(); {
	case in.err != nil:
		return in.err
	case version == 1 || version == 2:
		return errs.New(errs.ErrUnsupported,
			"a Kryo delete block (version %d, from Hudi before 0.14) is not supported; compact the table with Spark", version)
	case version != contentVersion:
		return errs.New(errs.ErrUnsupported, "delete block version %d is not supported", version)
	}
	whole := in
	whole.skip(int64(whole.int32()))
	if err := whole.finish(); err != nil {
		return err
	}
	in.skip(4)
	list := deleteList{in: &in}
	return list.read(emit)
}

// An entry is looked for in the next usualEntry bytes, and then in more.
const (
	usualEntry   = 1 << 10
	longestEntry = 64 << 20
)

// deleteList flattens each entry into a plain Avro record for avrocodec to decode.
type deleteList struct {
	in *cursor
	// payload is the bytes from the cursor on, as far as they have been asked for.
	payload  []byte
	position int // negative once the payload has proved malformed

	record   []byte
	wrappers []wrapper

	decoder *avrocodec.Decoder
	decodes []wrapper
}

func (l *deleteList) read(emit emitter) error {
	for entry, left := 1, l.entries(); left > 0; entry++ {
		err := l.next()
		if err == nil {
			if l.decoder != nil && (l.decoder.Full() || l.typesChanged()) && !emit(l.decoder.Batch()) {
				return nil
			}
			err = l.decode(left)
		}
		if err != nil {
			return fmt.Errorf("delete %d: %w", entry, err)
		}
		if left--; left == 0 {
			left = l.entries()
		}
	}
	if !l.slide(1) || len(l.payload) > 0 {
		return cmp.Or(l.in.err, corrupt("the list of deletes does not end with its block"))
	}
	if l.decoder != nil {
		emit(l.decoder.Batch())
	}
	return nil
}

// slide moves the cursor past what has been read, and looks ahead from there.
func (l *deleteList) slide(ahead int64) (ok bool) {
	if l.position < 0 || !l.in.skip(int64(l.position)) {
		return false
	}
	l.position = 0
	l.payload, l.in.err = l.in.file.at(l.in.offset, min(ahead, l.in.end-l.in.offset))
	return l.in.err == nil
}

// entries reads how many the list's next block holds. Unlike count, it looks past the payload.
func (l *deleteList) entries() int {
	if !l.slide(usualEntry) {
		return 0
	}
	count, next := avrocodec.Long(l.payload, 0)
	if count < 0 {
		count = -count
		_, next = avrocodec.Long(l.payload, next) // their size
	}
	if l.position = next; next < 0 || uint64(count) > uint64(l.in.end-l.in.offset) {
		count, l.position = 0, -1
	}
	return int(count)
}

// next flattens an entry.
func (l *deleteList) next() error {
	for ahead := int64(usualEntry); ; ahead *= 4 {
		if !l.slide(ahead) {
			return l.in.err
		}
		if err := l.flatten(); !errors.Is(err, errMalformedDelete) || int64(len(l.payload)) < ahead || ahead >= longestEntry {
			return err
		}
		l.position = 0
	}
}

func (l *deleteList) typesChanged() bool { return !slices.Equal(l.wrappers, l.decodes) }

func (l *deleteList) decode(expected int) error {
	if l.decoder == nil || l.typesChanged() {
		codec, err := avrocodec.Compile(deleteSchema(l.wrappers))
		if err != nil {
			return err
		}
		// Types that have changed once may change at every row, so reserve nothing.
		if l.decoder != nil {
			expected = 0
		}
		l.decoder, l.decodes = codec.NewDecoder(nil, expected), slices.Clone(l.wrappers)
	}
	return l.decoder.Append(l.record)
}

func (l *deleteList) count() (count int) {
	count, l.position = avrocodec.BlockCount(l.payload, l.position)
	return count
}

// branch reads the index of a union, and returns 0 if that is malformed.
func (l *deleteList) branch(last wrapper) wrapper {
	index, next := avrocodec.Long(l.payload, l.position)
	if l.position = next; uint64(index) > uint64(last) {
		index, l.position = 0, -1
	}
	return wrapper(index)
}

func (l *deleteList) present() bool { return l.branch(1) == 1 }

func (l *deleteList) copyValue(w wrapper) {
	start := l.position
	if l.position = w.end(l.payload, start); l.position >= 0 {
		l.record = append(l.record, l.payload[start:l.position]...)
	}
}

func (l *deleteList) flatten() error {
	l.record, l.wrappers = l.record[:0], l.wrappers[:0]
	if !l.present() {
		return errMalformedDelete
	}
	l.copyValue(wrapString)
	if l.present() {
		l.copyValue(wrapString)
	} else {
		l.record = append(l.record, 0)
	}
	ordering := len(l.record)
	switch w := l.branch(wrapArray); w {
	case wrapNull:
	case wrapArray:
		if err := l.flattenArray(); err != nil {
			return err
		}
	default:
		l.wrappers = append(l.wrappers, w)
		l.copyValue(w)
	}
	if l.position < 0 {
		return errMalformedDelete
	}
	if len(l.wrappers) == 1 && l.wrappers[0] == wrapInt && l.record[ordering] == 0 {
		l.record, l.wrappers = l.record[:ordering], l.wrappers[:0]
	}
	return nil
}

func (l *deleteList) flattenArray() error {
	if !l.present() {
		return nil
	}
	for count := l.count(); count > 0; count = l.count() {
		if len(l.wrappers)+count > maxOrderingValues {
			return errs.New(errs.ErrUnsupported, "more than %d ordering values are not supported", maxOrderingValues)
		}
		for range count {
			w := l.branch(wrapLocalDate)
			if l.position < 0 {
				return errMalformedDelete
			}
			if w == wrapNull {
				return errs.New(errs.ErrUnsupported, "a null among several ordering values is not supported")
			}
			l.wrappers = append(l.wrappers, w)
			l.copyValue(w)
		}
	}
	return nil
}
