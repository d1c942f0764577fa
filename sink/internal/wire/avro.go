package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/text"
)

// Avro parses one binary datum, which must be all of data.
func (p *Parser) Avro(data []byte, t *Type) (Tree, error) {
	start := p.begin(len(data))
	end, err := p.avroValue(data, 0, "", t, 0)
	if err == nil && end < len(data) {
		err = fmt.Errorf("%d bytes follow its end", len(data)-end)
	}
	if err != nil {
		return nil, fmt.Errorf("the Avro does not match its schema: %w", err)
	}
	return p.since(start), nil
}

var errChoice = errors.New("it picks a branch or symbol that there is not")

// avroValue returns the position after the value at data[at:].
func (p *Parser) avroValue(data []byte, at int, name string, t *Type, depth int) (next int, err error) {
	if t.Kind == Union {
		branch, after := avrocodec.Long(data, at)
		if after < 0 {
			return 0, errShort
		}
		if uint64(branch) >= uint64(len(t.Fields)) {
			return 0, errChoice
		}
		at, t = after, t.Fields[branch].Type
	}
	switch t.Kind {
	case Null:
		p.add(Null, name, nil, "", 0)
		return at, p.room(depth)
	case Object, Array, Map:
		return p.avroContainer(data, at, name, t, depth)
	default:
		if next, err = p.avroScalar(data, at, name, t); next < 0 {
			err = errShort
		}
		return next, err
	}
}

func (p *Parser) avroScalar(data []byte, at int, name string, t *Type) (next int, err error) {
	switch {
	case t.fixed && t.size > len(data)-at:
		return -1, nil
	case t.Kind == Float:
		p.addFloat(name, t, float64(math.Float32frombits(binary.LittleEndian.Uint32(data[at:]))))
	case t.Kind == Double:
		p.addFloat(name, t, math.Float64frombits(binary.LittleEndian.Uint64(data[at:])))
	case t.Kind == Bool:
		if p.add(Bool, name, t, "", int64(data[at])); data[at] > 1 {
			return 0, errors.New("a boolean is neither 0 nor 1")
		}
	case t.fixed:
		p.add(Bytes, name, t, text.View(data[at:at+t.size]), 0)
	case t.Kind == Int || t.Kind == Long:
		number, next := avrocodec.Long(data, at)
		p.add(t.Kind, name, t, "", number)
		return next, nil
	case t.symbols != nil:
		number, next := avrocodec.Long(data, at)
		symbol, known := t.symbols[number]
		if p.add(String, name, t, symbol, 0); !known {
			return next, errChoice
		}
		return next, nil
	default:
		start, end := avrocodec.Span(data, at)
		if end >= 0 {
			p.add(t.Kind, name, t, text.View(data[start:end]), 0)
		}
		return end, nil
	}
	return at + t.size, nil
}

func (p *Parser) avroContainer(data []byte, at int, name string, t *Type, depth int) (next int, err error) {
	if err := p.room(depth); err != nil {
		return 0, err
	}
	kind := Object
	if t.Kind == Array {
		kind = Array
	}
	defer p.close(p.open(kind, name, t))
	if t.Kind != Object {
		return p.avroBlocks(data, at, t, depth)
	}
	for i := 0; i < len(t.Fields) && err == nil; i++ {
		at, err = p.avroValue(data, at, t.Fields[i].Name, t.Fields[i].Type, depth+1)
	}
	return at, err
}

func (p *Parser) avroBlocks(data []byte, at int, t *Type, depth int) (next int, err error) {
	for {
		var count int64
		if count, at = avrocodec.Long(data, at); count < 0 {
			count = -count
			_, at = avrocodec.Long(data, at) // the block's size
		}
		switch {
		case at < 0 || count < 0:
			return 0, errShort
		case count == 0:
			return at, nil
		case count > int64(p.limit-len(p.values)):
			return 0, errLarge
		}
		for range count {
			key := ""
			if t.Kind == Map {
				start, end := avrocodec.Span(data, at)
				if end < 0 {
					return 0, errShort
				}
				key, at = text.View(data[start:end]), end
			}
			if at, err = p.avroValue(data, at, key, t.Elem, depth+1); err != nil {
				return 0, err
			}
		}
	}
}
