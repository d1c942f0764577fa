// Package message says what a broker's message means: it finds the encoding and
// the schema of the key and the value, and sees through Debezium's forms.
package message

import (
	"context"
	"errors"
	"fmt"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
)

// Message is the parts of a record that bear on its meaning.
type Message struct {
	Key, Value []byte
	KeyBase64  bool
	// KeySchema and ValueSchema are zero where the message brings none.
	KeySchema, ValueSchema Schema

	keyID, valueID, oldKey []byte
	movesAway, debezium    bool
}

// AddHeader takes note of a header.
func (m *Message) AddHeader(name string, value []byte) {
	const debezium = "__debezium."
	switch name {
	case "__key_schema_id":
		m.keyID = value
	case "__value_schema_id":
		m.valueID = value
	case debezium + "oldkey":
		m.oldKey = value
	case debezium + "newkey":
		m.movesAway = true
	}
	m.debezium = m.debezium || len(name) > len(debezium) && name[:len(debezium)] == debezium
}

// Op is what a change does.
type Op uint8

// The operations.
const (
	Skip Op = iota
	Upsert
	Delete
	// Tombstone is a delete by a null value, which may only repeat the one before it.
	Tombstone
	Truncate
)

// Change is a message's meaning.
type Change struct {
	Op Op
	// Key is nil if there is none. The Row of a delete may be nil, and holds
	// invented values outside the key. Source is Debezium's, from an envelope.
	Key, Row, Source wire.Tree
	// OldKey is the key that the row had, if this upsert ends a change of key.
	OldKey wire.Tree
	// MovesAway marks the delete that begins one.
	MovesAway bool
	// Inserts means that the row is known to be new, so that none of it is unchanged.
	Inserts bool
	// Connect means that Kafka Connect wrote the message, and Debezium that Debezium did.
	Connect, Debezium bool
}

// Reader reads one message at a time. It is for one goroutine.
type Reader struct {
	*Schemas
	parser     wire.Parser
	key, value side
	decoded    []byte
}

// NewReader returns a reader that shares the schemas.
func (s *Schemas) NewReader() *Reader {
	return &Reader{Schemas: s, key: side{isKey: true, fallback: s.keyCodec}, value: side{fallback: s.valueCodec}}
}

// Read returns a change that is good until the next call. An error is the
// message's fault, unless it is registry.ErrUnavailable.
func (r *Reader) Read(ctx context.Context, m *Message) (c Change, err error) {
	r.parser.Reset()
	r.key.connect, r.value.connect = false, false
	key, value, err := r.parts(ctx, m)
	if err != nil {
		return c, err
	}
	if c.Key, err = r.decode(ctx, &r.key, key); err != nil {
		return c, fmt.Errorf("the key: %w", err)
	}
	if c.Row, err = r.decode(ctx, &r.value, value); err != nil {
		return c, fmt.Errorf("the value: %w", err)
	}
	if c.Key.IsNull() {
		c.Key = nil
	}
	if !c.Row.IsNull() && !c.Row.Is(wire.Object) && c.Row[0].Type == nil {
		return c, errors.New("the value is JSON, but not an object")
	}
	c.MovesAway, c.Debezium = m.movesAway, m.debezium
	if err = c.interpret(); err != nil {
		return c, err
	}
	c.Connect = (c.Debezium || r.key.connect || r.value.connect) && value.codec.format != plainJSON
	if m.oldKey != nil && c.Op == Upsert && c.Key != nil {
		c.Inserts = false
		if c.OldKey, err = r.parser.JSON(text.View(m.oldKey), c.Key[0].Type); err != nil {
			return c, fmt.Errorf("header __debezium.oldkey: %w", err)
		}
	}
	return c, nil
}

// part is the bytes of one side, with what says how to read them.
type part struct {
	data, id []byte
	codec    *codec
	// binary means that the bytes are known not to be text.
	binary bool
}

func (r *Reader) parts(ctx context.Context, m *Message) (key, value part, err error) {
	key, value = part{data: m.Key, id: m.keyID}, part{data: m.Value, id: m.valueID}
	if key.codec, err = r.codecFor(ctx, &r.key, m.KeySchema); err != nil {
		return key, value, err
	}
	if value.codec, err = r.codecFor(ctx, &r.value, m.ValueSchema); err != nil {
		return key, value, err
	}
	base64 := m.KeyBase64
	if pair := value.codec; pair.key != nil {
		key.codec, value.codec, base64 = r.key.or(pair.key), r.value.or(pair.value), !pair.inline
		if pair.inline && m.Value != nil {
			key.data, value.data, err = splitInline(m.Value)
			return key, value, err
		}
	} else {
		key.binary = base64
	}
	if base64 && m.Key != nil {
		if r.decoded, err = wire.AppendBase64(r.decoded[:0], text.View(m.Key)); err != nil {
			return key, value, errors.New("the key is not the Base64 that it is said to be")
		}
		key.data = append(r.decoded, 0)[:len(r.decoded)] // never nil
	}
	return key, value, nil
}

// interpret settles the operation, with Row holding the whole value.
func (c *Change) interpret() error {
	value := c.Row
	if c.Op = Upsert; value.IsNull() {
		c.Op, c.Row = Tombstone, nil
		return nil
	}
	var e envelope
	for member := range value.Children() {
		e.note(member)
	}
	switch {
	case e.is():
		return c.open(&e)
	case e.deleted != nil || e.flatOp != nil:
		op := e.flatOp.Text()
		c.Debezium, c.Inserts = true, op == "c" || op == "r"
		if e.deleted.Text() == "true" || e.deleted.Is(wire.Bool) && e.deleted[0].Int == 1 || e.deleted == nil && op == "d" {
			c.Op = Delete
		}
	}
	return nil
}

// envelope holds the members by which Debezium's forms are known.
type envelope struct{ op, before, after, source, deleted, flatOp wire.Tree }

func (e *envelope) note(member wire.Tree) {
	switch member[0].Name {
	case "op":
		e.op = member
	case "before":
		e.before = member
	case "after":
		e.after = member
	case "source":
		e.source = member
	case "__deleted":
		e.deleted = member
	case "__op":
		e.flatOp = member
	}
}

// is tells an envelope from a row that has columns of the same names.
func (e *envelope) is() bool {
	row := func(t wire.Tree) bool { return t.IsNull() || t.Is(wire.Object) }
	switch {
	case len(e.op.Text()) != 1 || !row(e.source):
		return false
	case e.source.Member("connector") != nil:
		return true
	default:
		return row(e.before) && row(e.after) && (e.before != nil || e.after != nil)
	}
}

func (c *Change) open(e *envelope) error {
	c.Debezium, c.Source, c.Row = true, e.source, e.after
	switch op := e.op.Text(); op {
	case "c", "r", "u":
		if c.Inserts = op != "u"; !e.after.Is(wire.Object) {
			return errors.New(`the envelope's "after" holds no row`)
		}
	case "d":
		if c.Op, c.Row = Delete, e.before; !c.Row.Is(wire.Object) {
			c.Row = nil
		}
	case "t":
		c.Op = Truncate
	case "m":
		c.Op = Skip
	default:
		return fmt.Errorf("the envelope's op %q is not one of Debezium's", op)
	}
	return nil
}
