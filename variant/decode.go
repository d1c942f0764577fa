package variant

import (
	"bytes"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/errs"
)

// Decode stores v in what into points to, as json.Unmarshal would store v's JSON.
//
// An *any, *[]any or *map[string]any instead receives exact types: nil, bool,
// int64, [Decimal], float32, float64, string, []byte, uuid.UUID, time.Time (as
// [Value.Time] gives it), []any and map[string]any.
func (v Value) Decode(into any) error {
	if err := v.Validate(); err != nil {
		return err
	}
	if decodeExact[any](v, into) ||
		v.Kind() == KindArray && decodeExact[[]any](v, into) ||
		v.Kind() == KindObject && decodeExact[map[string]any](v, into) {
		return nil
	}
	text, err := v.AppendJSON(nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return errs.New(errs.ErrInvalid, "cannot decode a variant %s into %T: %w", v.Kind(), into, err)
	}
	return nil
}

func decodeExact[T any](v Value, into any) bool {
	target, _ := into.(*T)
	if target != nil {
		*target, _ = v.goValue().(T)
	}
	return target != nil
}

// goValue takes a valid Value.
func (v Value) goValue() any {
	switch v.Kind() {
	case KindInvalid:
		return nil
	case KindArray:
		elements := make([]any, v.Len())
		for i := range elements {
			element, _ := v.Index(i)
			elements[i] = element.goValue()
		}
		return elements
	case KindObject:
		fields := make(map[string]any, v.Len())
		for name, field := range v.Fields() {
			fields[name] = field.goValue()
		}
		return fields
	default:
		s, _ := readScalar(v.Data)
		return s.goValue()
	}
}

func (s scalar) goValue() any {
	switch s.kind() {
	case KindNull:
		return nil
	case KindBool:
		return s.typ == typeTrue
	case KindInt:
		return readInt(s.payload)
	case KindDecimal:
		d, _ := s.decimal()
		return d
	case KindFloat:
		if s.typ == typeFloat {
			return float32(s.float())
		}
		return s.float()
	case KindString:
		return string(s.payload)
	case KindBinary:
		return bytes.Clone(s.payload)
	case KindUUID:
		return uuid.UUID(s.payload)
	default:
		t, _ := s.time()
		return t
	}
}
