package logfile

import (
	"fmt"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/schema"
)

// wrapper is a branch of the Avro union that holds a delete's ordering value.
// Each is a record of one field, and so on the wire just that field.
type wrapper byte

const (
	wrapNull wrapper = iota
	wrapBoolean
	wrapInt
	wrapLong
	wrapFloat
	wrapDouble
	wrapBytes
	wrapString
	wrapDate
	wrapDecimal
	wrapTimeMicros
	wrapTimestampMicros
	// wrapArray holds several ordering values. Among them its number means LocalDate.
	wrapArray
	wrapLocalDate = wrapArray
)

// The decimal wrapper's type in Hudi's schema.
const wrappedPrecision, wrappedScale = 30, 15

var wrappedTypes = [...]schema.Type{
	wrapBoolean: {Kind: schema.Boolean}, wrapInt: {Kind: schema.Int}, wrapLong: {Kind: schema.Long},
	wrapFloat: {Kind: schema.Float}, wrapDouble: {Kind: schema.Double},
	wrapBytes: {Kind: schema.Bytes}, wrapString: {Kind: schema.String},
	wrapDate: {Kind: schema.Date}, wrapLocalDate: {Kind: schema.Date},
	wrapDecimal:    {Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: wrappedScale},
	wrapTimeMicros: {Kind: schema.Time}, wrapTimestampMicros: {Kind: schema.Timestamp},
}

// wrapperFor chooses as Spark does. Dates and times go as their plain numbers,
// because Spark cannot compare the wrappers named for them with a stored row.
func wrapperFor(t schema.Type) (wrapper, bool) {
	switch t.Kind {
	case schema.Date:
		return wrapInt, true
	case schema.Time:
		if t.Unit == schema.Millis {
			return wrapInt, true
		}
		return wrapLong, true
	case schema.Timestamp, schema.LocalTimestamp:
		return wrapLong, true
	}
	for w, wrapped := range wrappedTypes {
		if wrapped.Kind == t.Kind {
			return wrapper(w), true
		}
	}
	return wrapNull, false
}

// end returns the position after the wrapped value at b[p:], or a negative one.
func (w wrapper) end(b []byte, p int) int {
	switch w {
	case wrapFloat:
		p += 4
	case wrapDouble:
		p += 8
	case wrapBytes, wrapString, wrapDecimal:
		_, p = avrocodec.Span(b, p)
	default:
		_, p = avrocodec.Long(b, p)
	}
	if p > len(b) {
		return -1
	}
	return p
}

// deleteSchema is that of a batch of deletes.
func deleteSchema(wrappers []wrapper) *schema.Schema {
	text := schema.Type{Kind: schema.String}
	s := &schema.Schema{Fields: []schema.Field{{Name: schema.RecordKey, Type: text}, {Name: schema.PartitionPath, Type: text}}}
	for i, w := range wrappers {
		s.Fields = append(s.Fields, schema.Field{Name: fmt.Sprint("ordering_", i), Type: wrappedTypes[w]})
	}
	return s
}
