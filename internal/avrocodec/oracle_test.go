package avrocodec

import (
	"math/big"
	"regexp"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/twmb/avro"

	"github.com/parkalake/parka/schema"
)

var logicalTypes = regexp.MustCompile(`,"logicalType":"[^"]*"`)

// oracleOf gives twmb/avro the schema without logical types, so that it deals in
// the stored values and converts none.
func oracleOf(t testing.TB, s *schema.Schema) *avro.Schema {
	t.Helper()
	oracle, err := avro.Parse(logicalTypes.ReplaceAllString(s.Avro(), ""))
	if err != nil {
		t.Fatal(err)
	}
	return oracle
}

// nativeRecord returns a row in twmb/avro's generic form.
func nativeRecord(fields []schema.Field, column func(int) arrow.Array, row int) map[string]any {
	record := map[string]any{}
	for i, f := range fields {
		record[f.Name] = native(f.Type, column(i), row)
	}
	return record
}

func native(t schema.Type, column arrow.Array, row int) any {
	if column.IsNull(row) {
		return nil
	}
	switch a := column.(type) {
	case *array.Struct:
		if t.Kind == schema.Variant {
			t.Fields = variantParts
		}
		return nativeRecord(t.Fields, a.Field, row)
	case *array.Map:
		entries := map[string]any{}
		for i, end := a.ValueOffsets(row); i < end; i++ {
			entries[a.Keys().ValueStr(int(i))] = native(t.Elem.Type, a.Items(), int(i))
		}
		return entries
	case *array.List:
		elements := []any{}
		for i, end := a.ValueOffsets(row); i < end; i++ {
			elements = append(elements, native(t.Elem.Type, a.ListValues(), int(i)))
		}
		return elements
	case *array.FixedSizeList:
		start, end := a.ValueOffsets(row)
		width := int64(t.Element.Width())
		return a.ListValues().Data().Buffers()[1].Bytes()[start*width : end*width]
	case *array.Decimal128:
		return twosComplement(a.Value(row).BigInt(), t.Size)
	default:
		return nativeScalar(column, row)
	}
}

func nativeScalar(column arrow.Array, row int) any {
	switch a := column.(type) {
	case interface{ Value(int) []byte }:
		return append([]byte{}, a.Value(row)...)
	case *array.Date32:
		return int32(a.Value(row))
	case *array.Time32:
		return int32(a.Value(row))
	case *array.Time64:
		return int64(a.Value(row))
	case *array.Timestamp:
		return int64(a.Value(row))
	case *array.Float32:
		return a.Value(row)
	case *array.Float64:
		return a.Value(row)
	default:
		return column.GetOneForMarshal(row)
	}
}

func twosComplement(n *big.Int, size int) []byte {
	if size == 0 {
		size = slices.MaxFunc([]*big.Int{n, new(big.Int).Not(n)}, (*big.Int).Cmp).BitLen()/8 + 1
	}
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	return new(big.Int).Mod(n, modulus).FillBytes(make([]byte, size))
}
