package message

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
)

// scalarReader fills in the content of a value.
type scalarReader func(data []byte) (wire.Value, error)

// scalarType is a format of one value.
type scalarType struct {
	root *wire.Type
	// sizes are those of the integers that it is made of, and join makes the value of them.
	sizes []int
	join  func(first, second int64) (int64, bool)
}

// scalarTypes go by Pulsar's names. Kafka's serializers write those that they have alike.
var scalarTypes = map[string]scalarType{
	"STRING":  {root: &wire.Type{Kind: wire.String}},
	"BYTES":   {root: &wire.Type{Kind: wire.Bytes}},
	"BOOLEAN": {&wire.Type{Kind: wire.Bool}, []int{1}, func(b, _ int64) (int64, bool) { return b, b == 0 || b == 1 }},
	"INT8":    {root: &wire.Type{Kind: wire.Int}, sizes: []int{1}},
	"INT16":   {root: &wire.Type{Kind: wire.Int}, sizes: []int{2}},
	"INT32":   {root: &wire.Type{Kind: wire.Int}, sizes: []int{4}},
	"INT64":   {root: &wire.Type{Kind: wire.Long}, sizes: []int{8}},
	"DOUBLE":  {root: &wire.Type{Kind: wire.Double}, sizes: []int{8}},
	"FLOAT": {&wire.Type{Kind: wire.Float}, []int{4}, func(bits, _ int64) (int64, bool) {
		return int64(math.Float64bits(float64(math.Float32frombits(uint32(bits))))), true
	}},
	"DATE":       {root: &wire.Type{Kind: wire.Long, Logical: wire.TimestampMillis}, sizes: []int{8}},
	"TIME":       {root: &wire.Type{Kind: wire.Long, Logical: wire.TimestampMillis}, sizes: []int{8}},
	"TIMESTAMP":  {root: &wire.Type{Kind: wire.Long, Logical: wire.TimestampMillis}, sizes: []int{8}},
	"LOCAL_DATE": {root: &wire.Type{Kind: wire.Long, Logical: wire.Date}, sizes: []int{8}},
	"LOCAL_TIME": {root: &wire.Type{Kind: wire.Long, Logical: wire.TimeNanos}, sizes: []int{8}},
	"INSTANT": {&wire.Type{Kind: wire.Long, Logical: wire.TimestampNanos}, []int{8, 4}, func(seconds, nanos int64) (int64, bool) {
		return seconds*1e9 + nanos, -9e9 < seconds && seconds < 9e9
	}},
	"LOCAL_DATE_TIME": {&wire.Type{Kind: wire.Long, Logical: wire.LocalNanos}, []int{8, 8}, func(days, nanos int64) (int64, bool) {
		return days*86400e9 + nanos, -1e5 < days && days < 1e5 && 0 <= nanos && nanos < 86400e9
	}},
}

// scalarCodec returns nil if there is no such type.
func (s *Schemas) scalarCodec(name string) *codec {
	t, known := scalarTypes[name]
	if !known {
		return nil
	}
	little := s.config.LittleEndian && (t.root.Kind == wire.Int || t.root.Kind == wire.Long) && t.root.Logical == wire.Plain
	return &codec{format: scalar, root: t.root, read: func(data []byte) (wire.Value, error) {
		if t.sizes == nil {
			return wire.Value{Text: text.View(data)}, nil
		}
		var parts [2]int64
		rest := data
		for i, size := range t.sizes {
			if len(rest) < size || i == len(t.sizes)-1 && len(rest) > size {
				return wire.Value{}, fmt.Errorf("%d bytes are no %s", len(data), name)
			}
			parts[i], rest = Integer(rest[:size], little), rest[size:]
		}
		if t.join == nil {
			return wire.Value{Int: parts[0]}, nil
		}
		if joined, ok := t.join(parts[0], parts[1]); ok {
			return wire.Value{Int: joined}, nil
		}
		return wire.Value{}, fmt.Errorf("the %s is out of range", name)
	}}
}

// Integer reads two's complement of 1 to 8 bytes.
func Integer(data []byte, littleEndian bool) (n int64) {
	for i, c := range data {
		if littleEndian {
			c = data[len(data)-1-i]
		}
		n = n<<8 | int64(c)
	}
	unused := 64 - 8*len(data)
	return n << unused >> unused
}

// splitInline takes apart Pulsar's INLINE KeyValue: each side after its length, which is -1 for null.
func splitInline(data []byte) (key, value []byte, err error) {
	var sides [2][]byte
	for i := range sides {
		if len(data) < 4 {
			return nil, nil, errInline
		}
		size := int(int32(binary.BigEndian.Uint32(data)))
		if data = data[4:]; size < -1 || size > len(data) {
			return nil, nil, errInline
		}
		if size >= 0 {
			sides[i], data = data[:size], data[size:]
		}
	}
	if len(data) > 0 {
		return nil, nil, errInline
	}
	return sides[0], sides[1], nil
}

var errInline = errors.New("the lengths in the INLINE KeyValue do not add up to its size")
