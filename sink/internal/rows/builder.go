package rows

import (
	"errors"
	"slices"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/wire"
)

// Builder makes a [Chunk] of changes, a row for each. It is for one goroutine.
type Builder struct {
	converter
	layout  *Layout
	columns []*column
	roles   []role
	// key and ordering are positions in columns, or -1.
	key, ordering      []int
	position           int
	rowNames, keyNames finder
	// covered holds the schemas, of key and row, for which the layout is known to have grown.
	covered [][2]*wire.Type

	marks   []Mark
	absent  [][]bool
	oldKeys []*column
	room    int
}

// role is what is special about a column.
type role struct{ key, ordering, required, nullKeeps bool }

// ignored is what a finder gives for a member that is no column. For one that lacks a column it gives -1.
const ignored = -2

// NewBuilder makes room for at most rows changes.
func NewBuilder(l *Layout, rows int) *Builder {
	b := &Builder{
		converter: converter{Rules: l.Rules}, layout: l, room: rows, marks: make([]Mark, 0, rows), absent: make([][]bool, len(l.Fields)),
		key: l.indexes(l.Key), ordering: l.indexes(l.Ordering), position: find(l.Fields, positionColumn),
	}
	for i, f := range l.Fields {
		b.roles = append(b.roles, role{slices.Contains(b.key, i), slices.Contains(b.ordering, i), !f.Nullable, listed(l.NullKeeps, f.Name)})
		f.Nullable = true
		b.columns = append(b.columns, newColumn(f, f.Name, rows))
	}
	for _, at := range b.key {
		if at >= 0 {
			b.oldKeys = append(b.oldKeys, newColumn(b.columns[at].Field, b.columns[at].path, 0))
		}
	}
	return b
}

// Add adds a row for a change. If the change needs another layout it returns that and
// adds nothing, and so it does after an error, which is the change's fault.
func (b *Builder) Add(c *message.Change) (*Layout, error) {
	if c.Op != message.Upsert {
		return nil, b.try(c)
	}
	schemas := [2]*wire.Type{1: c.Row[0].Type}
	if c.Key != nil {
		schemas[0] = c.Key[0].Type
	}
	var misfit error
	if !b.layout.Empty() && slices.Contains(b.covered, schemas) {
		if misfit = b.try(c); misfit == nil {
			return nil, nil
		}
	}
	switch grown, err := b.layout.grownFor(c); {
	case err != nil:
		return nil, err
	case grown != b.layout:
		return grown, NewBuilder(grown, 1).try(c)
	case misfit != nil:
		return nil, misfit
	}
	b.covered = append(b.covered, schemas)
	b.adviseOnVectors(c)
	b.adviseOnKey(c)
	return nil, b.try(c)
}

// Skip adds a row that stands for a record with no effect.
func (b *Builder) Skip() { b.end(Mark{}) }

func (b *Builder) end(mark Mark) {
	b.marks = append(b.marks, mark)
	for _, c := range b.columns {
		if c.Rows < len(b.marks) {
			c.AddEmpty()
		}
	}
}

func (b *Builder) try(c *message.Change) (err error) {
	b.connect = c.Connect
	row, moves := len(b.marks), 0
	if len(b.oldKeys) > 0 {
		moves = b.oldKeys[0].Rows
	}
	mark := Mark{Op: c.Op, MovesAway: c.MovesAway}
	switch {
	case c.Op == message.Upsert:
		err = b.upsert(c, &mark)
	case c.Op == message.Skip || c.Op == message.Truncate:
	case b.layout.Empty():
		mark.Op = message.Skip // there is no row to delete
	case c.Key == nil && c.Op == message.Tombstone:
		mark.Op = message.Skip
		b.warn("", "a record with neither key nor value is passed over")
	default:
		err = b.delete(c, &mark)
	}
	if err == nil {
		b.end(mark)
		return nil
	}
	for i, column := range b.columns {
		if column.Truncate(row); b.absent[i] != nil {
			b.absent[i][row] = false
		}
	}
	for _, column := range b.oldKeys {
		column.Truncate(moves)
	}
	return err
}

func (b *Builder) upsert(c *message.Change, mark *Mark) error {
	if err := b.addKeyParts(c.Key, true); err != nil {
		return err
	}
	if err := b.addRow(c, mark); err != nil {
		return err
	}
	if err := b.addKeyParts(c.Key, false); err != nil {
		return err
	}
	if err := b.addBareKey(c.Key); err != nil {
		return err
	}
	b.addPosition(c)
	if err := b.fillRest(c, mark); err != nil {
		return err
	}
	if hasParts(c.OldKey) && !slices.ContainsFunc(b.oldKeys, func(k *column) bool { return memberFor(c.OldKey, k.Name) == nil }) {
		for _, column := range b.oldKeys {
			if err := b.add(column, memberFor(c.OldKey, column.Name)); err != nil {
				return err
			}
		}
		mark.MovedHere = true
	}
	return b.checkKey()
}

func (b *Builder) filled(at int) bool { return b.columns[at].Rows > len(b.marks) }

func (b *Builder) resolve(name string) int {
	if b.layout.ignores(name) {
		return ignored
	}
	return find(b.layout.Fields, name)
}

func (b *Builder) addRow(c *message.Change, mark *Mark) error {
	next := 0
	if !hasParts(c.Row) {
		return b.addMember(mark, valueColumn, c.Row, &next)
	}
	for member := range c.Row.Children() {
		if err := b.addMember(mark, member[0].Name, member, &next); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) addMember(mark *Mark, name string, value wire.Tree, next *int) error {
	switch at := b.rowNames.find(name, next, b.resolve); {
	case at == ignored || value[0].Kind == wire.Null:
		return nil
	case at >= 0 && b.filled(at) && b.roles[at].key:
		return nil
	case at >= 0 && b.filled(at):
		return text.RepeatRefusal("", name)
	case b.Placeholder.is(value):
		if at >= 0 {
			b.keep(at, mark)
		}
		return nil
	case at < 0:
		return b.homeless(config.AvroName(name), value)
	default:
		return b.add(b.columns[at], value)
	}
}

// keep notes that a column of the row at hand is to keep its stored value.
func (b *Builder) keep(at int, mark *Mark) {
	if b.absent[at] == nil {
		b.absent[at] = make([]bool, b.room)
	}
	b.absent[at][len(b.marks)], mark.Partial = true, true
	b.columns[at].AddEmpty()
}

// fillRest makes null, or keeps, the columns that have no value.
func (b *Builder) fillRest(c *message.Change, mark *Mark) error {
	if at := slices.Index(b.ordering, -1); at >= 0 {
		return errNoOrdering(b.layout.Ordering[at])
	}
	for at, column := range b.columns {
		switch role := b.roles[at]; {
		case b.filled(at):
		case role.ordering:
			return errNoOrdering(column.Name)
		case role.nullKeeps && !c.Inserts:
			b.keep(at, mark)
		case role.required:
			return text.NullRefusal(column.Name)
		default:
			column.AddEmpty()
		}
	}
	return nil
}

func errNoOrdering(name string) error {
	return &errs.InputError{Column: name, Cause: "the ordering value is missing or null", Remedy: "order by a column that every record has, or by none"}
}

func (b *Builder) addPosition(c *message.Change) {
	if b.position >= 0 && !b.filled(b.position) && b.columns[b.position].Type.Kind == schema.String {
		if b.scratch = appendPosition(b.scratch[:0], c); len(b.scratch) > 0 {
			b.columns[b.position].AddBytes(text.View(b.scratch))
		}
	}
}

var errNoKey = errors.New("the table has no key to delete by")

func (b *Builder) delete(c *message.Change, mark *Mark) error {
	if slices.Contains(b.key, -1) {
		return errNoKey
	}
	if err := b.addDeleteKey(c); err != nil {
		return err
	}
	if b.layout.ordersDeletes() && !slices.Contains(b.ordering, -1) {
		b.addPosition(c)
		for _, at := range b.ordering {
			if value := memberFor(c.Row, b.columns[at].Name); !b.filled(at) && !value.IsNull() {
				if err := b.add(b.columns[at], value); err != nil {
					return err
				}
			}
		}
		mark.Ordered = !slices.ContainsFunc(b.ordering, func(at int) bool { return !b.filled(at) })
	}
	return b.checkKey()
}

// adviseOnVectors warns of the columns in which Debezium's null may be no null.
func (b *Builder) adviseOnVectors(c *message.Change) {
	for member := range c.Row.Children() {
		at := find(b.layout.Fields, member[0].Name)
		if at < 0 || b.roles[at].nullKeeps {
			continue
		}
		if c.Debezium && b.columns[at].Type.Kind == schema.Vector || isVector(c.Row[0].Type, member[0].Name) {
			b.warn(b.columns[at].Name, "Debezium sends a large vector that did not change as null, which erases it; "+
				"use REPLICA IDENTITY FULL, or name the column in --null-keeps")
		}
	}
}

func isVector(row *wire.Type, name string) bool {
	return row != nil && slices.ContainsFunc(row.Fields, func(f wire.Field) bool { return f.Name == name && f.Type.Resolved().Logical == wire.Vector })
}
