package input

import (
	"io"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"
)

// holdsInt8 reports whether a list column of a Parquet file has elements of 8
// bits, which a schema can only call int. The footer is known to be sound.
func holdsInt8(source *io.SectionReader, column string) bool {
	elements := schemaElements(source)
	for at := 1; at < len(elements); {
		name := elements[at].Name
		// The schema is stored depth first, so a column ends with its last leaf.
		for pending := 1; pending > 0 && at < len(elements); at++ {
			pending += int(elements[at].NumChildren.V) - 1
		}
		if leaf := elements[at-1]; name == column {
			t, ok := leaf.LogicalType.Value.(*parquetformat.IntType)
			return ok && t.BitWidth == 8 && t.IsSigned || leaf.ConvertedType.Valid && leaf.ConvertedType.V == deprecated.Int8
		}
	}
	return false
}

// schemaElements is nil if the footer cannot be read, which reading the rows will report.
func schemaElements(source *io.SectionReader) []parquetformat.SchemaElement {
	var record struct {
		Schema []parquetformat.SchemaElement `thrift:"2,required"`
	}
	if footer, err := readFooter(source, "PAR1"); err != nil || thrift.Unmarshal(new(thrift.CompactProtocol), footer, &record) != nil {
		return nil
	}
	return record.Schema
}
