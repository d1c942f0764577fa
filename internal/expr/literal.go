package expr

import (
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

type literalKind uint8

const (
	nullLiteral literalKind = iota
	booleanLiteral
	numberLiteral
	textLiteral
	bytesLiteral
	instantLiteral // DATE '...' or TIMESTAMP '...'
	goTimeLiteral  // a time.Time, which stands for what a write would store
	clockLiteral   // a time of day, as an instant on 1970-01-01
)

var literalNames = [...]string{
	nullLiteral: "NULL", booleanLiteral: "a boolean", numberLiteral: "a number", textLiteral: "text",
	bytesLiteral: "bytes", instantLiteral: "a date or timestamp", goTimeLiteral: "a time.Time", clockLiteral: "a time of day",
}

// literal is a value in a filter, or an argument.
type literal struct {
	kind   literalKind
	truth  bool
	number number
	text   string
	time   time.Time
}

// parseAs reads a boolean, bytes or a time, the last to the microsecond.
func parseAs(source string, kind schema.Kind) (value literal, err error) {
	var count int64
	switch kind {
	case schema.Boolean:
		value.kind = booleanLiteral
		value.truth, err = text.ParseBool(source)
	case schema.Bytes:
		var content []byte
		content, err = base64.StdEncoding.DecodeString(source)
		value = literal{kind: bytesLiteral, text: string(content)}
	case schema.Date:
		var days int32
		days, err = text.ParseDate(source)
		value = literal{kind: instantLiteral, time: time.Unix(int64(days)*secondsPerDay, 0)}
	case schema.Time:
		count, err = text.ParseTime(source, schema.Micros)
		value = literal{kind: clockLiteral, time: time.UnixMicro(count)}
	default:
		count, err = text.ParseTimestamp(source, schema.Type{Kind: kind})
		value = literal{kind: instantLiteral, time: time.UnixMicro(count)}
	}
	if err != nil {
		return literal{}, fmt.Errorf("cannot read %s as %s: %w", text.Quote(source), kind, err)
	}
	return value, nil
}

// as gives quoted text the type t, and a time.Time the resolution of t.
func (l literal) as(t schema.Type) (literal, error) {
	if l.kind == goTimeLiteral {
		l.time = storedTime(l.time, t)
	}
	if l.kind != textLiteral {
		return l, nil
	}
	switch t.Kind {
	case schema.Int, schema.Long, schema.Float, schema.Double, schema.Decimal:
		return parseNumber(l.text)
	case schema.Boolean, schema.Time, schema.Timestamp, schema.LocalTimestamp:
		return parseAs(l.text, t.Kind)
	case schema.Bytes, schema.Fixed:
		return parseAs(l.text, schema.Bytes)
	case schema.Date:
		if instant, err := parseAs(l.text, schema.LocalTimestamp); err == nil {
			return instant, nil
		}
		return parseAs(l.text, t.Kind)
	default:
		return l, nil
	}
}

// storedTime is what a column of type t keeps of a time. One without a zone keeps the wall clock.
func storedTime(value time.Time, t schema.Type) time.Time {
	if t.Kind == schema.Date || t.Kind == schema.LocalTimestamp {
		_, offset := value.Zone()
		value = value.Add(time.Duration(offset) * time.Second)
	}
	switch {
	case t.Kind == schema.Date:
		return value.Truncate(24 * time.Hour)
	case t.Unit == schema.Millis:
		return value.Truncate(time.Millisecond)
	default:
		return value.Truncate(time.Microsecond)
	}
}

// place finds the literal among the values of a class. It lies at the cell that
// is returned, or so little to one side that no other value is between them.
// The side is 0 if the two cannot be compared.
func (l literal) place(in class) (at cell, side orders) {
	switch {
	case l.kind == numberLiteral:
		return l.number.place(in)
	case l.kind == booleanLiteral && in == booleanClass:
		return booleanCell(l.truth), equal
	case l.kind == textLiteral && in == textClass, l.kind == bytesLiteral && in == bytesClass:
		return cell{class: in, text: l.text}, equal
	case (l.kind == instantLiteral || l.kind == goTimeLiteral) && in == instantClass, l.kind == clockLiteral && in == clockClass:
		return timeCell(in, l.time), equal
	default:
		return cell{}, 0
	}
}

var timeType = reflect.TypeFor[time.Time]()

// indirect follows pointers and interfaces. It gives the zero Value for nil.
func indirect(value reflect.Value) reflect.Value {
	for range maxDepth {
		if value.Kind() != reflect.Pointer && value.Kind() != reflect.Interface {
			break
		}
		value = value.Elem()
	}
	return value
}

func isSequence(value reflect.Value) bool {
	return value.Kind() == reflect.Slice || value.Kind() == reflect.Array
}

func isBytes(value reflect.Value) bool {
	return isSequence(value) && value.Type().Elem().Kind() == reflect.Uint8
}

// literalsOf converts each element of a slice, or else the argument itself.
func literalsOf(arg any) ([]literal, error) {
	list := indirect(reflect.ValueOf(arg))
	if !isSequence(list) || isBytes(list) {
		value, err := literalOf(arg)
		return []literal{value}, err
	}
	values := make([]literal, list.Len())
	for i := range values {
		var err error
		if values[i], err = literalOf(list.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func literalOf(arg any) (literal, error) {
	switch value := indirect(reflect.ValueOf(arg)); {
	case !value.IsValid():
		return literal{}, nil
	case value.Kind() == reflect.Bool:
		return literal{kind: booleanLiteral, truth: value.Bool()}, nil
	case value.CanInt(), value.CanUint(), value.CanFloat():
		return literal{kind: numberLiteral, number: numberOf(value)}, nil
	case value.Type() == reflect.TypeFor[json.Number]():
		return parseNumber(value.String())
	case value.Kind() == reflect.String:
		return literal{kind: textLiteral, text: value.String()}, nil
	case isBytes(value):
		return bytesOf(value), nil
	case isSequence(value):
		return literal{}, fmt.Errorf("a %T is a list; write IN (?)", arg)
	case value.CanConvert(timeType):
		return literal{kind: goTimeLiteral, time: value.Convert(timeType).Interface().(time.Time)}, nil
	default:
		return valuerLiteral(value.Interface())
	}
}

func bytesOf(value reflect.Value) literal {
	if value.Kind() == reflect.Slice && value.IsNil() {
		return literal{}
	}
	content := make([]byte, value.Len())
	for i := range content {
		content[i] = byte(value.Index(i).Uint())
	}
	return literal{kind: bytesLiteral, text: string(content)}
}

// valuerLiteral takes sql.NullString and its like.
func valuerLiteral(arg any) (literal, error) {
	if valuer, ok := arg.(driver.Valuer); ok {
		inner, err := valuer.Value()
		if err != nil {
			return literal{}, err
		}
		if _, again := inner.(driver.Valuer); !again {
			return literalOf(inner)
		}
	}
	return literal{}, fmt.Errorf("an argument cannot be a %T; pass a number, string, bool, []byte, time.Time or nil", arg)
}
