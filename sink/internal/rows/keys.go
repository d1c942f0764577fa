package rows

import (
	"bytes"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/wire"
)

// memberFor returns the member of an object that goes in the named column, or nil.
func memberFor(object wire.Tree, column string) wire.Tree {
	for member := range object.Children() {
		if strings.EqualFold(config.AvroName(member[0].Name), column) {
			return member
		}
	}
	return nil
}

// addKeyParts adds the members of a message's key that are in the table's key, or those that are not.
// The first come before the value, so that an upsert and a delete name the same row, and the others only fill in.
func (b *Builder) addKeyParts(key wire.Tree, ofTableKey bool) error {
	if !hasParts(key) {
		return nil
	}
	next := 0
	for member := range key.Children() {
		var err error
		switch at := b.keyNames.find(member[0].Name, &next, b.resolve); {
		case at == -1 && !ofTableKey:
			err = b.homeless(config.AvroName(member[0].Name), member)
		case at >= 0 && b.roles[at].key == ofTableKey && !b.filled(at):
			err = b.add(b.columns[at], member)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addBareKey takes a key without parts as the table's one key column, unless the value had that.
func (b *Builder) addBareKey(key wire.Tree) error {
	if key == nil || hasParts(key) || len(b.key) != 1 || b.key[0] < 0 || b.filled(b.key[0]) {
		return nil
	}
	column := b.columns[b.key[0]]
	if key.Is(wire.Number) && column.Type.Kind == schema.String {
		key = wire.Tree{{Kind: wire.String, Text: key.Text()}}
	}
	return b.add(column, key)
}

// adviseOnKey warns if a key without parts is not what the value has in the key column.
func (b *Builder) adviseOnKey(c *message.Change) {
	if c.Key == nil || hasParts(c.Key) || len(b.key) != 1 || b.key[0] < 0 || !isText(c.Key[0].Text) {
		return
	}
	name := b.columns[b.key[0]].Name
	if own := memberFor(c.Row, name); !own.IsNull() {
		inKey, _ := appendText(nil, c.Key) // one that cannot be spelled differs
		inValue, _ := appendText(nil, own)
		if !bytes.Equal(inKey, inValue) {
			b.warn(name, "a record's key differs from its value's, so a null value would delete another row or none")
		}
	}
}

// addDeleteKey reads the deleted row only if the message has no key, since Debezium
// makes up the values that are not in that.
func (b *Builder) addDeleteKey(c *message.Change) error {
	key := c.Key
	if key == nil {
		key = c.Row
	}
	if err := b.addKeyParts(key, true); err != nil {
		return err
	}
	if err := b.addBareKey(key); err != nil {
		return err
	}
	for _, at := range b.key {
		if !b.filled(at) {
			return &errs.InputError{Column: b.columns[at].Name, Cause: "the key of the delete lacks this column of the table's key", Remedy: "key the table as the topic is keyed"}
		}
	}
	return nil
}

// checkKey wants some part of the key to be neither null nor empty, as Hudi does.
func (b *Builder) checkKey() error {
	for _, at := range b.key {
		if at < 0 {
			break
		}
		if c := b.columns[at]; !c.LastIsNull() && (c.Offsets == nil || c.Offsets[c.Rows] > c.Offsets[c.Rows-1]) {
			return nil
		}
	}
	return &errs.InputError{Column: b.layout.Key[0], Cause: "the key is missing, null or empty", Remedy: "give every record one"}
}
