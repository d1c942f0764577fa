package wire

import "google.golang.org/protobuf/encoding/protowire"

// Built is an encoded message. Its methods append a field, as append does.
type Built []byte

// New starts an empty message.
func New() Built { return nil }

// Arm returns a message of one field, such as the chosen arm of a oneof.
func Arm(number protowire.Number, content []byte) Built { return New().Bytes(number, content) }

// Int appends a varint, unless it is zero.
func (b Built) Int(number protowire.Number, value int) Built {
	if value == 0 {
		return b
	}
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(value))
}

// Bool appends a flag, unless it is false.
func (b Built) Bool(number protowire.Number, value bool) Built {
	if !value {
		return b
	}
	return b.Int(number, 1)
}

// Bytes appends bytes or a message, even if empty: Lance tells empty from absent.
func (b Built) Bytes(number protowire.Number, content []byte) Built {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), content)
}

// Text appends a string.
func (b Built) Text(number protowire.Number, text string) Built {
	return protowire.AppendString(protowire.AppendTag(b, number, protowire.BytesType), text)
}

// Uints appends a packed repeated varint, unless it is empty.
func (b Built) Uints(number protowire.Number, all []uint64) Built {
	if len(all) == 0 {
		return b
	}
	var packed []byte
	for _, value := range all {
		packed = protowire.AppendVarint(packed, value)
	}
	return b.Bytes(number, packed)
}
