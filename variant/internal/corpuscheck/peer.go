package main

import (
	"encoding/binary"
	"time"

	peer "github.com/parquet-go/parquet-go/variant"

	"github.com/parkalake/parka/variant"
)

// exactValue gives parquet-go's value the Go types that Value.Decode promises.
func exactValue(v peer.Value) any {
	switch v.Basic() {
	case peer.BasicObject:
		fields := map[string]any{}
		for _, field := range v.ObjectValue().Fields {
			fields[field.Name] = exactValue(field.Value)
		}
		return fields
	case peer.BasicArray:
		elements := []any{}
		for _, element := range v.ArrayValue().Elements {
			elements = append(elements, exactValue(element))
		}
		return elements
	case peer.BasicShortString:
		return v.Str()
	default:
		return exactPrimitive(v)
	}
}

func exactPrimitive(v peer.Value) any {
	switch v.Type() {
	case peer.PrimitiveInt8, peer.PrimitiveInt16, peer.PrimitiveInt32, peer.PrimitiveInt64:
		return v.Int()
	case peer.PrimitiveDecimal4, peer.PrimitiveDecimal8:
		return variant.Decimal{High: v.Int() >> 63, Low: uint64(v.Int()), Scale: int(v.Scale())}
	case peer.PrimitiveDecimal16:
		digits := v.Decimal16Value()
		return variant.Decimal{
			High: int64(binary.LittleEndian.Uint64(digits[8:])), Low: binary.LittleEndian.Uint64(digits[:]), Scale: int(v.Scale()),
		}
	case peer.PrimitiveDate:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int()))
	case peer.PrimitiveTime, peer.PrimitiveTimestamp, peer.PrimitiveTimestampNTZ:
		return time.UnixMicro(v.Int()).UTC()
	case peer.PrimitiveTimestampNanos, peer.PrimitiveTimestampNTZNanos:
		return time.Unix(0, v.Int()).UTC()
	default:
		return v.GoValue()
	}
}
