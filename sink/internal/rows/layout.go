// Package rows turns changes into Arrow columns of a table's types, and finds the
// columns that a table needs for them.
//
// Many goroutines decode against one immutable [Layout]. A change that needs another
// column or a wider one gives a new layout, which only ever grows.
package rows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/wire"
)

// The columns that the sink may add.
const (
	keyColumn      = "_key"
	valueColumn    = "_value"
	positionColumn = "_source_position"
)

// Rules are a sink's options, as far as they bear on columns.
type Rules struct {
	Variant                     bool
	VariantTypes, VariantFields []string
	// Declared are the columns that the table's settings make VECTOR or VARIANT.
	Declared     []schema.Field
	NullKeeps    []string
	Placeholder  *Placeholder
	LittleEndian bool
}

// Layout is the columns of a table as it is, or is about to be.
type Layout struct {
	*Rules
	Fields []schema.Field
	// Key is empty until a record has settled it.
	Key, Ordering []string
	// Fixed means that no column may be added or widened.
	Fixed bool
	// Given means that the user chose the columns, so Debezium's added fields do not join them.
	Given bool
}

// Empty reports whether the columns or the key still wait for the first row.
func (l *Layout) Empty() bool { return len(l.Fields) == 0 || len(l.Key) == 0 }

// Schema returns the columns.
func (l *Layout) Schema() *schema.Schema { return &schema.Schema{Fields: l.Fields} }

// find goes by the column's name in any case, as Spark does.
func find(fields []schema.Field, name string) int {
	name = config.AvroName(name)
	return slices.IndexFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, name) })
}

func listed(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(config.AvroName(n), name) })
}

// ignores reports whether a member of a row is no column.
func (l *Layout) ignores(name string) bool {
	return name == "__deleted" || schema.IsMeta(name) || (l.Given || l.Fixed) && strings.HasPrefix(name, "__") && find(l.Fields, name) < 0
}

// grownFor returns a layout that holds an upsert, or l itself if that is as near as one gets.
func (l *Layout) grownFor(c *message.Change) (*Layout, error) {
	grown := *l
	if len(l.Key) == 0 {
		if grown.Key = keyOf(c.Key); len(grown.Key) == 0 {
			return nil, errors.New("the record has no key; name the columns that identify a row with --key")
		}
	}
	if !l.Fixed {
		g := grower{Layout: &grown}
		grown.Fields = g.row(c)
		if g.size > maxFields {
			return nil, fmt.Errorf("the table would have more than %d columns and members; make a column whose members vary a VARIANT", maxFields)
		}
	}
	if len(l.Key) > 0 && grown.Schema().Equal(l.Schema()) {
		return l, nil
	}
	return &grown, grown.check()
}

func keyOf(key wire.Tree) (names []string) {
	if key != nil && !hasParts(key) {
		return []string{keyColumn}
	}
	for member := range key.Children() {
		names = append(names, strings.Clone(config.AvroName(member[0].Name)))
	}
	return names
}

// hasParts tells a key or a value that has columns from one that is a column.
func hasParts(t wire.Tree) bool { return t.Is(wire.Object) && t[0].Logical() == wire.Plain }

func (l *Layout) check() error {
	for _, name := range l.Key {
		switch at := find(l.Fields, name); {
		case at < 0:
			return &errs.InputError{Column: name, Cause: "neither the key nor the value has the key column", Remedy: "name another with --key"}
		case !l.Fields[at].Type.Scalar():
			return &errs.InputError{Column: name, Cause: "a key cannot be " + l.Fields[at].Type.String(), Remedy: "name other columns with --key"}
		}
	}
	for _, f := range l.Fields {
		if strings.HasPrefix(f.Name, "_hoodie_") && f.Name != "_hoodie_is_deleted" {
			return &errs.InputError{Column: f.Name, Cause: "Hudi reserves such names", Remedy: "rename it"}
		}
	}
	if err := l.Schema().Validate(); err != nil {
		return errors.New(err.Error())
	}
	return nil
}

// maxFields bounds what a schema that uses its parts many times, or JSON with ever new names, may unfold to.
const maxFields = 4096

// row returns the layout's fields with what the change adds.
func (g *grower) row(c *message.Change) []schema.Field {
	fields := slices.Clone(g.Fields)
	if hasParts(c.Row) {
		fields = g.members(fields, "", c.Row[0].Type, c.Row, 0)
	} else {
		fields = g.member(fields, "", valueColumn, c.Row[0].Type, c.Row, 0)
	}
	var added []schema.Field
	switch {
	case hasParts(c.Key):
		added = g.members(slices.Clone(fields), "", c.Key[0].Type, c.Key, 0)
	case c.Key != nil && len(g.Key) == 1 && find(fields, g.Key[0]) < 0:
		added = g.member(slices.Clone(fields), "", g.Key[0], c.Key[0].Type, c.Key, 0)
	}
	if len(added) > 0 && len(g.Fields) == 0 {
		fields = slices.Concat(added[len(fields):], added[:len(fields)]) // a key that the value lacks comes first
	} else if len(added) > 0 {
		fields = added
	}
	if slices.Contains(g.Ordering, positionColumn) && find(fields, positionColumn) < 0 {
		fields = append(fields, schema.Field{Name: positionColumn, Type: schema.Type{Kind: schema.String}, Nullable: true})
	}
	return fields
}

// indexes returns where the named columns are, with -1 for one that is not.
func (l *Layout) indexes(names []string) []int {
	at := make([]int, len(names))
	for i, name := range names {
		root, _, _ := strings.Cut(name, ".")
		at[i] = find(l.Fields, root)
	}
	return at
}

// Named returns the columns of those names that there are, as the table spells them.
func (l *Layout) Named(names []string) (found []string) {
	for _, at := range l.indexes(names) {
		if at >= 0 && !slices.Contains(found, l.Fields[at].Name) {
			found = append(found, l.Fields[at].Name)
		}
	}
	return found
}

// ordersDeletes reports whether a delete has true ordering values. It has only those
// that come from the database's log, whose columns start with an underscore.
func (l *Layout) ordersDeletes() bool {
	return len(l.Ordering) > 0 && !slices.ContainsFunc(l.Ordering, func(name string) bool {
		return name != positionColumn && !strings.HasPrefix(name, "__")
	})
}
