package variant

import (
	"bytes"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
)

func malformed(problem string) error {
	return errs.New(errs.ErrCorrupt, "malformed variant: %s", problem)
}

var (
	errMetadata  = malformed("the metadata is cut short or is not version 1")
	errTruncated = malformed("a value is cut short or of an unknown type")
	errOverlap   = malformed("values overlap")
	errFieldName = malformed("a field's name is not in the metadata")
	errOrder     = malformed("an object's fields repeat or are out of order")
	errUTF8      = malformed("a string or name is not UTF-8")
	errDecimal   = malformed("a decimal has more than 38 digits")
	errTimeOfDay = malformed("a time is not within one day")
	errNesting   = errs.New(errs.ErrUnsupported, "a variant is nested more than %d deep", MaxDepth)
	errLongNames = errs.New(errs.ErrUnsupported, "a variant repeats field names to over %d times its size", nameBytesPerByte)
)

// walker bounds a visit to every part of a value.
type walker struct {
	dictionary
	// unvisited counts down the value's bytes. Parts that shared bytes could
	// otherwise describe an exponential amount of work.
	unvisited int
	// nameBytes counts down the names that fields may spell out, since one long
	// name in many objects would make text of quadratic size.
	nameBytes int64
}

// Names may come to 64 MiB, and beyond that to 256 times the size of the value.
const freeNameBytes, nameBytesPerByte = 64 << 20, 256

func (w *walker) start(v Value) error {
	w.unvisited, w.nameBytes = len(v.Data), freeNameBytes+nameBytesPerByte*int64(len(v.Data))
	if !w.read(v.Metadata) {
		return errMetadata
	}
	return nil
}

func isContainer(data []byte) bool { return len(data) > 0 && data[0]&basicMask >= basicObject }

func (w *walker) scalar(data []byte) (scalar, error) {
	s, ok := readScalar(data)
	if !ok {
		return s, errTruncated
	}
	if w.unvisited -= s.size; w.unvisited < 0 {
		return s, errOverlap
	}
	return s, nil
}

func (w *walker) enter(c *container, data []byte, depth int) error {
	if !c.read(data) {
		return errTruncated
	}
	if w.unvisited -= c.size - len(c.body); w.unvisited < 0 {
		return errOverlap
	}
	if depth >= MaxDepth {
		return errNesting
	}
	return nil
}

func (w *walker) fieldName(c *container, i int) ([]byte, error) {
	name, ok := w.name(c.id(i))
	if !ok {
		return nil, errFieldName
	}
	if w.nameBytes -= int64(len(name)); w.nameBytes < 0 {
		return nil, errLongNames
	}
	return name, nil
}

// Validate reports the first way in which v breaks the format. The zero Value is valid.
func (v Value) Validate() error {
	if v.IsZero() {
		return nil
	}
	var w walker
	if err := w.start(v); err != nil {
		return err
	}
	whole := utf8.Valid(w.names) // then a name is too, unless it starts or ends within a character
	for id := range w.count {
		if name, ok := w.name(id); !ok {
			return errMetadata
		} else if len(name) > 0 && (!whole || name[0]|name[len(name)-1] >= utf8.RuneSelf) && !utf8.Valid(name) {
			return errUTF8
		}
	}
	return w.validate(v.Data, 0)
}

func (w *walker) validate(data []byte, depth int) error {
	if !isContainer(data) {
		return w.validateScalar(data)
	}
	var c container
	if err := w.enter(&c, data, depth); err != nil {
		return err
	}
	if c.isObject() {
		if err := w.validateNames(&c); err != nil {
			return err
		}
	}
	for i := range c.count {
		if err := w.validate(c.from(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) validateScalar(data []byte) error {
	s, ok := readScalar(data)
	if !ok {
		return errTruncated
	}
	if w.unvisited -= s.size; w.unvisited < 0 {
		return errOverlap
	}
	switch primitives[s.typ].kind {
	case KindString:
		if !utf8.Valid(s.payload) {
			return errUTF8
		}
	case KindDecimal:
		if _, ok := s.decimal(); !ok {
			return errDecimal
		}
	case KindTime:
		if _, ok := s.time(); !ok {
			return errTimeOfDay
		}
	}
	return nil
}

// validateNames accepts the format's order of fields, by UTF-8, and Spark's, by UTF-16.
func (w *walker) validateNames(c *container) error {
	var previous []byte
	byUTF8, byUTF16 := true, true
	for i := range c.count {
		name, err := w.fieldName(c, i)
		if err != nil {
			return err
		}
		if i > 0 {
			if len(previous) > 0 && len(name) > 0 && previous[0] < name[0] && name[0] < utf8.RuneSelf {
				previous = name
				continue
			}
			order := bytes.Compare(previous, name)
			byUTF8 = byUTF8 && order < 0
			byUTF16 = byUTF16 && order != 0 && (order < 0) != swappedInUTF16(previous, name)
		}
		previous = name
	}
	if !byUTF8 && !byUTF16 {
		return errOrder
	}
	return nil
}

// swappedInUTF16 reports whether the names first differ in a character from
// U+E000 to U+FFFF on one side and a surrogate pair on the other.
func swappedInUTF16(a, b []byte) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return min(a[i], b[i]) >= 0xee && (a[i] >= 0xf0) != (b[i] >= 0xf0)
		}
	}
	return false
}
