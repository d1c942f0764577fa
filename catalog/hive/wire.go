package hive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Thrift's values are held without a schema, so that an update sends back the fields
// of any release of Hive as they came. The scalars are Go's own.
type (
	// record is a struct, by its field numbers.
	record map[int16]any
	// collection is a list, a set, or a map whose items are keys and values in turn.
	collection struct {
		kind  thrift.TType
		types []thrift.TType
		items []any
	}
)

func listOf[T any](kind thrift.TType, items []T) collection {
	list := collection{kind: thrift.LIST, types: []thrift.TType{kind}}
	for _, item := range items {
		list.items = append(list.items, item)
	}
	return list
}

func mapOf(pairs map[string]string) collection {
	c := collection{kind: thrift.MAP, types: []thrift.TType{thrift.STRING, thrift.STRING}}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		c.items = append(c.items, key, pairs[key])
	}
	return c
}

// field returns the zero value for a field that is absent, or of another type.
func field[T any](r record, number int16) T {
	value, _ := r[number].(T)
	return value
}

func items[T any](r record, number int16) (all []T) {
	for _, item := range field[collection](r, number).items {
		value, _ := item.(T)
		all = append(all, value)
	}
	return all
}

func pairs(r record, number int16) map[string]string {
	all := map[string]string{}
	for pair := range slices.Chunk(items[string](r, number), 2) {
		all[pair[0]] = pair[len(pair)-1]
	}
	return all
}

// with returns a copy that has the given fields too.
func (r record) with(fields record) record {
	all := record{}
	maps.Copy(all, r)
	maps.Copy(all, fields)
	return all
}

// codec reads and writes values. After its first error it reads nothing more.
type codec struct {
	ctx      context.Context
	protocol thrift.TProtocol
	err      error
}

func (c *codec) check(err error) {
	if c.err == nil {
		c.err = err
	}
}

func typeOf(value any) thrift.TType {
	switch v := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case collection:
		return v.kind
	default:
		return thrift.STRUCT
	}
}

// write leaves out the calls that begin a struct and end anything, which are empty in the binary protocol.
func (c *codec) write(value any) {
	switch v := value.(type) {
	case bool:
		c.check(c.protocol.WriteBool(c.ctx, v))
	case int8:
		c.check(c.protocol.WriteByte(c.ctx, v))
	case int16:
		c.check(c.protocol.WriteI16(c.ctx, v))
	case int32:
		c.check(c.protocol.WriteI32(c.ctx, v))
	case int64:
		c.check(c.protocol.WriteI64(c.ctx, v))
	case float64:
		c.check(c.protocol.WriteDouble(c.ctx, v))
	case string:
		c.check(c.protocol.WriteString(c.ctx, v))
	case collection:
		if v.kind == thrift.MAP {
			c.check(c.protocol.WriteMapBegin(c.ctx, v.types[0], v.types[1], len(v.items)/2))
		} else {
			c.check(c.protocol.WriteListBegin(c.ctx, v.types[0], len(v.items)))
		}
		for _, item := range v.items {
			c.write(item)
		}
	case record:
		for _, number := range slices.Sorted(maps.Keys(v)) {
			c.check(c.protocol.WriteFieldBegin(c.ctx, "", typeOf(v[number]), number))
			c.write(v[number])
		}
		c.check(c.protocol.WriteFieldStop(c.ctx))
	}
}

const maxDepth = 32

func (c *codec) read(kind thrift.TType, depth int) (value any) {
	var err error
	switch {
	case c.err != nil:
	case depth > maxDepth:
		err = errors.New("the reply is nested too deeply")
	case kind == thrift.STRUCT:
		value = c.readRecord(depth)
	case kind == thrift.LIST || kind == thrift.SET || kind == thrift.MAP:
		value = c.readCollection(kind, depth)
	default:
		value, err = c.readScalar(kind)
	}
	c.check(err)
	return value
}

func (c *codec) readScalar(kind thrift.TType) (any, error) {
	switch kind {
	case thrift.BOOL:
		return c.protocol.ReadBool(c.ctx)
	case thrift.BYTE:
		return c.protocol.ReadByte(c.ctx)
	case thrift.I16:
		return c.protocol.ReadI16(c.ctx)
	case thrift.I32:
		return c.protocol.ReadI32(c.ctx)
	case thrift.I64:
		return c.protocol.ReadI64(c.ctx)
	case thrift.DOUBLE:
		return c.protocol.ReadDouble(c.ctx)
	case thrift.STRING:
		return c.protocol.ReadString(c.ctx)
	default:
		return nil, fmt.Errorf("the reply has a value of the unknown type %d", kind)
	}
}

func (c *codec) readRecord(depth int) record {
	r := record{}
	for c.err == nil {
		_, kind, number, err := c.protocol.ReadFieldBegin(c.ctx)
		if c.check(err); kind == thrift.STOP {
			break
		}
		r[number] = c.read(kind, depth+1)
	}
	return r
}

// readCollection grows as items arrive, whatever size the reply claims.
func (c *codec) readCollection(kind thrift.TType, depth int) collection {
	var (
		all  = collection{kind: kind, types: make([]thrift.TType, 1, 2)}
		size int
		err  error
	)
	if kind == thrift.MAP {
		all.types = all.types[:2]
		all.types[0], all.types[1], size, err = c.protocol.ReadMapBegin(c.ctx)
	} else {
		all.types[0], size, err = c.protocol.ReadListBegin(c.ctx)
	}
	for c.check(err); size > 0 && c.err == nil; size-- {
		for _, itemKind := range all.types {
			all.items = append(all.items, c.read(itemKind, depth+1))
		}
	}
	return all
}
