package input

import (
	"cmp"
	"fmt"

	"github.com/parkalake/parka/internal/errs"
)

// sights is a set of the things seen in a column.
type sights uint32

const (
	seenBoolean sights = 1 << iota
	seenInteger
	seenFraction
	seenNonFinite
	seenDate
	seenLocalTime
	seenZonedTime
	seenText
	seenObject
	seenArray
	// seenIrregular is an object that no struct can hold.
	seenIrregular

	// These only qualify the above.
	seenLiteral // a JSON number or boolean, which is never made text unasked
	seenLocal   // a cell that some notation reads as other than it stands
	seenTwoWays // one that two notations read differently
	seenSpaced  // a number whose thousands are parted by spaces, as the digits of a telephone number are
	seenSmall   // one beside it that has no thousands, as no telephone number does
	beyondInt
	beyondLong
	beyondDouble

	qualifiers = seenLiteral | seenLocal | seenTwoWays | seenSpaced | seenSmall | beyondInt | beyondLong | beyondDouble
	numbers    = seenInteger | seenFraction | seenNonFinite
)

// shape sums up the values of a column, or of a part of one. Shapes of different
// rows merge in any order to the same type.
type shape struct {
	seen sights
	// before and after are the most digits on each side of a number's point.
	before, after int
	// needed is the same without the zeros that change no value.
	needed digits

	members members
	element *shape
	// objects counts those seen, and entries their keys.
	objects, entries int
	// Within a chunk, keys counts a column's members at all depths, and lastSeen finds a repeated key.
	keys, lastSeen int

	// row and line are where a JSON column first appears.
	row, line int64

	// firstNumber and oddity, the first text, are for messages.
	firstNumber, oddity string
	// Of the values, texts are neither plain numbers nor ISO dates. Some of those are local ones.
	values, texts, localNumbers, localDates int
	// addresses counts the local numbers that could be IPv4 addresses, as 192.168.100.200.
	addresses int
	ruledOut  notation

	// These are for CSV.
	// inside is the shape of the JSON in the cells, where that was asked for.
	inside  *shape
	words   words
	answers answers
	doubt   *errs.InputError

	// typed is set instead, for a column of a Parquet or Arrow file.
	typed *typedColumn
}

// members is the keys of objects or the columns of a file, in order of appearance.
type members struct {
	names  []string
	shapes []*shape
	index  map[string]int
}

const (
	maxColumns = 10_000
	// maxParts counts the members of structs too.
	maxParts = 100_000
	// maxName is the bytes in a key of JSON that names a column or a member.
	maxName = 1024
)

func tooManyParts() *errs.InputError {
	return &errs.InputError{
		Cause: fmt.Sprintf("there are more nested keys than the limit of %d", maxParts), Remedy: "name the columns that hold them in --variant-columns",
	}
}

func tooManyColumns() *errs.InputError {
	return &errs.InputError{
		Cause: fmt.Sprintf("there are more columns than the limit of %d", maxColumns), Remedy: "nest values that vary in one VARIANT column",
	}
}

func (m *members) find(name string) *shape {
	if i, ok := m.index[name]; ok {
		return m.shapes[i]
	}
	return nil
}

func (m *members) add(name string, s *shape) {
	if m.index == nil {
		m.index = map[string]int{}
	}
	m.index[name] = len(m.names)
	m.names, m.shapes = append(m.names, name), append(m.shapes, s)
}

// merge leaves other as it was.
func (m *members) merge(other *members) {
	for i, name := range other.names {
		if m.find(name) == nil {
			m.add(name, new(shape))
		}
		m.find(name).merge(other.shapes[i])
	}
}

func (s *shape) merge(other *shape) {
	s.seen, s.words, s.ruledOut = s.seen|other.seen, s.words|other.words, s.ruledOut|other.ruledOut
	s.before, s.after = max(s.before, other.before), max(s.after, other.after)
	s.needed = digits{max(s.needed.before, other.needed.before), max(s.needed.after, other.needed.after)}
	s.objects, s.entries = s.objects+other.objects, s.entries+other.entries
	s.values, s.texts, s.addresses = s.values+other.values, s.texts+other.texts, s.addresses+other.addresses
	s.localNumbers, s.localDates, s.answers = s.localNumbers+other.localNumbers, s.localDates+other.localDates, s.answers|other.answers
	s.oddity, s.firstNumber = cmp.Or(s.oddity, other.oddity), cmp.Or(s.firstNumber, other.firstNumber)
	s.row, s.line = cmp.Or(s.row, other.row), cmp.Or(s.line, other.line)
	s.doubt, s.typed = cmp.Or(s.doubt, other.doubt), cmp.Or(s.typed, other.typed)
	if other.inside != nil {
		s.inside = cmp.Or(s.inside, new(shape))
		s.inside.merge(other.inside)
	}
	if s.seen&seenIrregular != 0 {
		return
	}
	s.members.merge(&other.members)
	if other.element != nil {
		s.element = cmp.Or(s.element, new(shape))
		s.element.merge(other.element)
	}
	if s.size() > maxMembers {
		s.seen, s.members, s.element = s.seen|seenIrregular, members{}, nil
	}
}

// size counts the members at all depths.
func (s *shape) size() (count int) {
	if s.element != nil {
		count = s.element.size()
	}
	for _, member := range s.members.shapes {
		count += 1 + member.size()
	}
	return count
}
