package wire

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/parkalake/parka/internal/text"
)

// protoField says how a field is sent.
type protoField struct {
	kind     protoreflect.Kind
	repeated bool
	// nullable means that an absent field is null, and not zero.
	nullable bool
	// sent is the message as it is sent, where that stands for a scalar of the field's type.
	sent *Type
	// oneof numbers the field's oneof from 1.
	oneof int
}

// occurrence is one tag and its payload. Those of one field are chained.
type occurrence struct {
	bytes    []byte
	number   uint64
	wireType protowire.Type
	next     int32
}

// chain holds positions in Parser.fields, from 1.
type chain struct{ first, last int32 }

// Protobuf parses one message. Fields that t lacks are passed over, as Protobuf has it.
func (p *Parser) Protobuf(data []byte, t *Type) (Tree, error) {
	start := p.begin(len(data))
	p.fields, p.heads = p.fields[:0], p.heads[:0]
	if err := p.protoMessage(data, "", t, 0); err != nil {
		return nil, fmt.Errorf("the Protobuf does not match its schema: %w", err)
	}
	return p.since(start), nil
}

// protoMessage adds the fields in the order of their declaration, whatever that of the bytes.
func (p *Parser) protoMessage(data []byte, name string, t *Type, depth int) error {
	if err := p.room(depth); err != nil {
		return err
	}
	heads, fields := len(p.heads), len(p.fields)
	p.heads = append(p.heads, make([]chain, len(t.Fields))...)
	err := p.gather(data, t, p.heads[heads:])
	at := p.open(Object, name, t)
	for i := 0; i < len(t.Fields) && err == nil; i++ {
		err = p.protoMember(&t.Fields[i], p.heads[heads+i], depth+1)
	}
	p.close(at)
	p.heads, p.fields = p.heads[:heads], p.fields[:fields]
	return err
}

func (p *Parser) gather(data []byte, t *Type, heads []chain) error {
	for len(data) > 0 {
		number, wireType, n := protowire.ConsumeTag(data)
		if n < 0 {
			return errShort
		}
		found, size := consume(data[n:], number, wireType)
		if size < 0 {
			return errShort
		}
		data = data[n+size:]
		i, known := t.numbers[int32(number)]
		if !known {
			continue
		}
		if len(p.fields) >= maxValues {
			return errLarge
		}
		for other := 0; t.Fields[i].proto.oneof > 0 && other < len(heads); other++ {
			if other != i && t.Fields[other].proto.oneof == t.Fields[i].proto.oneof {
				heads[other] = chain{}
			}
		}
		p.fields = append(p.fields, found)
		added, head := int32(len(p.fields)), &heads[i]
		if head.first == 0 {
			head.first = added
		} else {
			p.fields[head.last-1].next = added
		}
		head.last = added
	}
	return nil
}

// consume reads one payload. Its size is negative if it is malformed.
func consume(data []byte, number protowire.Number, wireType protowire.Type) (found occurrence, size int) {
	switch found.wireType = wireType; wireType {
	case protowire.VarintType:
		found.number, size = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		found.number, size = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		narrow, n := protowire.ConsumeFixed32(data)
		found.number, size = uint64(narrow), n
	case protowire.BytesType:
		found.bytes, size = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		found.bytes, size = protowire.ConsumeGroup(number, data)
	default:
		size = -1
	}
	return found, size
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	default:
		return protowire.VarintType
	}
}

func (p *Parser) protoMember(f *Field, sent chain, depth int) error {
	switch {
	case f.proto.repeated:
		return p.protoList(f, sent, depth)
	case sent.first == 0 && f.proto.nullable:
		p.add(Null, f.Name, f.Type, "", 0)
		return nil
	case sent.first == 0:
		return p.protoValue(f, f.Name, f.Type, occurrence{wireType: wireTypeOf(f.proto.kind)}, depth)
	}
	last := p.fields[sent.last-1]
	if f.proto.kind == protoreflect.MessageKind && sent.first != sent.last { // the parts of a message merge
		start := len(p.spare)
		for at := sent.first; at != 0; at = p.fields[at-1].next {
			p.spare = append(p.spare, p.fields[at-1].bytes...)
		}
		if last.bytes = p.spare[start:]; len(p.spare) > 16*maxValues {
			return errLarge
		}
	}
	return p.protoValue(f, f.Name, f.Type, last, depth)
}

func (p *Parser) protoList(f *Field, sent chain, depth int) (err error) {
	defer p.close(p.open(Array, f.Name, f.Type))
	element := wireTypeOf(f.proto.kind)
	for at := sent.first; at != 0 && err == nil; at = p.fields[at-1].next {
		found := p.fields[at-1]
		if found.wireType != protowire.BytesType || element == protowire.BytesType || element == protowire.StartGroupType {
			err = p.protoValue(f, "", f.Type.Elem, found, depth)
			continue
		}
		for packed := found.bytes; len(packed) > 0 && err == nil; {
			one, size := consume(packed, 0, element)
			if size < 0 {
				return errShort
			}
			if packed, err = packed[size:], p.room(depth); err == nil {
				err = p.protoValue(f, "", f.Type.Elem, one, depth)
			}
		}
	}
	return err
}

func (p *Parser) protoValue(f *Field, name string, t *Type, found occurrence, depth int) error {
	if found.wireType != wireTypeOf(f.proto.kind) {
		return fmt.Errorf("field %s has wire type %d", f.Name, found.wireType)
	}
	number := int64(found.number)
	switch f.proto.kind {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if f.proto.sent != nil {
			return p.protoWellKnown(found.bytes, name, t, f.proto.sent, depth)
		}
		return p.protoMessage(found.bytes, name, t, depth)
	case protoreflect.StringKind, protoreflect.BytesKind:
		p.add(t.Kind, name, t, text.View(found.bytes), 0)
	case protoreflect.FloatKind:
		p.addFloat(name, t, float64(math.Float32frombits(uint32(number))))
	case protoreflect.DoubleKind:
		p.addFloat(name, t, math.Float64frombits(found.number))
	case protoreflect.BoolKind:
		p.add(Bool, name, t, "", int64(min(found.number, 1)))
	case protoreflect.EnumKind:
		symbol, known := t.symbols[int64(int32(number))]
		if !known {
			symbol = strconv.Itoa(int(int32(number)))
		}
		p.add(String, name, t, symbol, 0)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		start := len(p.spare)
		p.spare = strconv.AppendUint(p.spare, found.number, 10)
		p.add(Number, name, t, p.kept(start), 0)
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		p.add(t.Kind, name, t, "", protowire.DecodeZigZag(found.number))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		p.add(t.Kind, name, t, "", int64(int32(number)))
	default:
		p.add(t.Kind, name, t, "", number)
	}
	return nil
}

var errMoment = errors.New("a date or time in it is out of range")

// protoWellKnown adds the scalar that a timestamp, date, time or wrapper stands for.
func (p *Parser) protoWellKnown(data []byte, name string, t, sent *Type, depth int) error {
	at := len(p.values)
	if err := p.protoMessage(data, name, sent, depth); err != nil {
		return err
	}
	parts := p.since(at)
	value := parts.First()[0]
	if convert := wellKnown[sent.Name].convert; convert != nil {
		var ok bool
		if value, ok = convert(func(name string) int64 { n, _ := parts.Member(name).Integer(); return n }); !ok {
			return errMoment
		}
	}
	value.Name, value.size = name, 1
	if value.Type != nanosType {
		value.Type = t
	}
	p.values = append(p.values[:at], value)
	return nil
}
