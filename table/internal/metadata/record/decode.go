package record

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"sync"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Decoder reads records in the schema of one file. Hudi has only ever added fields
// and wrappers at the ends of their lists, so the length of each tells the layout.
type Decoder struct {
	meta, fields, stats, location int
}

// shape is the names of a record's fields, in order, with the shapes of those that may hold a record.
type shape struct {
	names []string
	inner map[string]shape
}

func shapeOf(text []byte) (shape, error) {
	var parsed struct {
		Fields []struct {
			Name string
			Type json.RawMessage
		}
	}
	err := json.Unmarshal(text, &parsed)
	s := shape{inner: map[string]shape{}}
	for _, f := range parsed.Fields {
		s.names = append(s.names, f.Name)
		var union []json.RawMessage
		if json.Unmarshal(f.Type, &union) == nil && len(union) == 2 && (f.Name == statsField || f.Name == locationField) {
			s.inner[f.Name], _ = shapeOf(union[1]) // one that fails has no fields, and is refused for that
		}
	}
	return s, err
}

const statsField, locationField = "ColumnStatsMetadata", "recordIndexMetadata"

var (
	newest = sync.OnceValue(func() shape {
		s, _ := shapeOf([]byte(version8.Schema)) // it is valid
		return s
	})
	decoders struct {
		sync.Mutex
		byText map[string]*Decoder
	}
)

// NewDecoder returns the decoder for a stored Avro schema.
func NewDecoder(schemaText string) (*Decoder, error) {
	const maxCached = 16
	decoders.Lock()
	defer decoders.Unlock()
	if d := decoders.byText[schemaText]; d != nil {
		return d, nil
	}
	d, err := compile(schemaText)
	if len(decoders.byText)%maxCached == 0 {
		decoders.byText = map[string]*Decoder{}
	}
	decoders.byText[schemaText] = d
	return d, err
}

func compile(schemaText string) (*Decoder, error) {
	stored, err := shapeOf([]byte(schemaText))
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "its schema is malformed: %w", err)
	}
	d := &Decoder{stats: len(stored.inner[statsField].names), location: len(stored.inner[locationField].names)}
	for d.meta < len(stored.names) && schema.IsMeta(stored.names[d.meta]) {
		d.meta++
	}
	d.fields = len(stored.names) - d.meta
	begins := func(all, names []string, least int) bool {
		return len(names) >= least && len(names) <= len(all) && slices.Equal(all[:len(names)], names)
	}
	known := newest()
	if !begins(known.names, stored.names[d.meta:], 5) || !begins(known.inner[statsField].names, stored.inner[statsField].names, 9) ||
		d.fields > 5 && !begins(known.inner[locationField].names, stored.inner[locationField].names, 7) {
		return nil, errs.New(errs.ErrUnsupported, "metadata records in a schema other than those of Hudi 0.11 to 1.2 are not supported")
	}
	return d, nil
}

// Decode reads the value of a key.
func (d *Decoder) Decode(key string, value []byte) (Record, error) {
	in := input{rest: value}
	for range d.meta {
		in.optionalText()
	}
	in.bytes(in.long())
	r := Record{Key: key, Kind: Kind(in.long())}
	whole := false
	if in.present() {
		r.Entries, whole = in.entries(), r.Kind == PartitionList || r.Kind == FileList
	}
	in.failIf(in.present()) // a bloom filter
	deleted := false
	if in.present() {
		r.Stats, deleted = d.readStats(&in)
		whole = r.Kind == ColumnStats || r.Kind == PartitionStats
	}
	if d.fields > 5 && in.present() {
		r.Location, whole = d.readLocation(&in), r.Kind == KeyLocation
	}
	in.failIf(d.fields > 6 && in.present()) // a secondary key
	if in.failed || len(in.rest) > 0 || !whole {
		return Record{}, errs.New(errs.ErrCorrupt, "the record of key %q is malformed", key)
	}
	if deleted {
		return Record{Key: key}, nil
	}
	return r, nil
}

func (d *Decoder) readStats(in *input) (s *Stats, deleted bool) {
	s = &Stats{
		Name: in.optionalText(), Column: in.optionalText(), Min: in.value(), Max: in.value(),
		Values: in.optionalLong(-1), Nulls: in.optionalLong(-1), Size: in.optionalLong(0), RawSize: in.optionalLong(0),
	}
	deleted = in.boolean()
	s.Tight = d.stats > 9 && in.boolean()
	if d.stats > 10 && in.present() {
		s.Type = ValueType{Ordinal: int32(in.long()), Detail: in.optionalText()}
	}
	in.failIf((s.Min.Wrapper == Null) != (s.Max.Wrapper == Null))
	return s, deleted
}

func (d *Decoder) readLocation(in *input) *Location {
	l := &Location{Partition: in.optionalText()}
	high, low, index := in.optionalLong(0), in.optionalLong(0), in.optionalLong(-1)
	l.FileID, l.Millis = in.optionalText(), in.optionalLong(0)
	if in.long() == 0 {
		l.FileID = joinFileID(high, low, int32(index))
	}
	if d.location > 7 {
		in.optionalLong(0)
	}
	return l
}

// input reads Avro values, and gives zeros once it has failed.
type input struct {
	rest   []byte
	failed bool
}

func (in *input) failIf(condition bool) {
	if condition {
		in.rest, in.failed = nil, true
	}
}

func (in *input) long() int64 {
	value, n := binary.Varint(in.rest)
	if in.failIf(n <= 0); in.failed {
		return 0
	}
	in.rest = in.rest[n:]
	return value
}

func (in *input) bytes(n int64) (content []byte) {
	if in.failIf(n < 0 || n > int64(len(in.rest))); in.failed {
		return make([]byte, min(max(n, 0), 8))
	}
	content, in.rest = in.rest[:n], in.rest[n:]
	return content
}

func (in *input) text() string { return string(in.bytes(in.long())) }

func (in *input) boolean() bool { return in.bytes(1)[0] != 0 }

func (in *input) present() bool {
	branch := in.long()
	in.failIf(branch != 0 && branch != 1)
	return branch == 1
}

func (in *input) optionalText() string {
	if in.present() {
		return in.text()
	}
	return ""
}

func (in *input) optionalLong(otherwise int64) int64 {
	if in.present() {
		return in.long()
	}
	return otherwise
}

func (in *input) entries() (entries []Entry) {
	for count := in.long(); count != 0; count = in.long() {
		if count < 0 {
			count = -count
			in.long() // the block's size
		}
		for ; count > 0 && !in.failed; count-- {
			entries = append(entries, Entry{Name: in.text(), Size: in.long(), Deleted: in.boolean()})
		}
	}
	slices.SortFunc(entries, CompareEntries)
	return entries
}

func (in *input) value() Value {
	branch := in.long()
	in.failIf(branch < 0 || branch > int64(LocalDate))
	v := Value{Wrapper: Wrapper(branch)}
	switch v.Wrapper {
	case Null:
	case Boolean:
		v.Integer = int64(in.bytes(1)[0])
	case Float:
		v.Real = float64(math.Float32frombits(binary.LittleEndian.Uint32(in.bytes(4))))
	case Double:
		v.Real = math.Float64frombits(binary.LittleEndian.Uint64(in.bytes(8)))
	case Bytes, String, Decimal:
		v.Text = in.text()
	default:
		v.Integer = in.long()
	}
	return v
}
