package avrocodec

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encodeAll(codec *Codec, batch arrow.RecordBatch) ([][]byte, error) {
	encoder := must(codec.NewEncoder(batch))
	records := make([][]byte, batch.NumRows())
	for row := range records {
		records[row] = encoder.AppendRow(nil, row)
	}
	return records, encoder.Err()
}

func decodeAll(codec *Codec, names []string, records ...[]byte) (arrow.RecordBatch, error) {
	decoder := codec.NewDecoder(names, len(records))
	for _, record := range records {
		if err := decoder.Append(record); err != nil {
			return nil, err
		}
	}
	batch := decoder.Batch()
	for _, column := range batch.Columns() {
		if err := array.Validate(column); err != nil {
			panic(err)
		}
	}
	return batch, nil
}

func randomRows(seed uint64, rows int) (*rand.Rand, *Codec, arrow.RecordBatch) {
	rng := rand.New(rand.NewPCG(seed, 0))
	s := testrows.Schema(rng, testrows.Options{})
	return rng, must(Compile(s)), testrows.Batch(rng, s, 1+rng.IntN(rows))
}

// oneColumn compiles a record whose only field, c, has the given Avro type.
func oneColumn(avroType string) *Codec {
	return must(Compile(must(schema.ParseAvro(`{"type":"record","name":"r","fields":[{"name":"c","type":` + avroType + `}]}`))))
}

func TestAgreesWithOracleBothWays(t *testing.T) {
	for seed := range uint64(300) {
		_, codec, batch := randomRows(seed, 90)
		s := codec.Schema()
		oracle := oracleOf(t, s)
		var theirs [][]byte
		for row := range int(batch.NumRows()) {
			theirs = append(theirs, must(oracle.Encode(nativeRecord(s.Fields, batch.Column, row))))
		}
		decoded := must(decodeAll(codec, nil, theirs...))
		for row, ours := range must(encodeAll(codec, batch)) {
			want := fmt.Sprint(nativeRecord(s.Fields, batch.Column, row))
			var got any
			if rest, err := oracle.Decode(ours, &got); err != nil || len(rest) > 0 || fmt.Sprint(got) != want {
				t.Fatalf("seed %d, %s: the oracle read %v (%v), want %s", seed, s, got, err, want)
			}
			if got := fmt.Sprint(nativeRecord(s.Fields, decoded.Column, row)); got != want {
				t.Fatalf("seed %d, %s: decoded %s, want %s", seed, s, got, want)
			}
		}
	}
}

func TestProjectionsEqualTheColumnsWritten(t *testing.T) {
	for seed := range uint64(300) {
		rng, codec, batch := randomRows(seed, 90)
		names, columns := []string{"absent"}, []arrow.Array{}
		for _, i := range rng.Perm(int(batch.NumCols()))[:rng.IntN(int(batch.NumCols())+1)] {
			names, columns = append(names, batch.ColumnName(i)), append(columns, batch.Column(i))
		}
		want := array.NewRecordBatch(codec.Schema().Select(names...).Arrow(), columns, batch.NumRows())
		got := must(decodeAll(codec, names, must(encodeAll(codec, batch))...))
		if !got.Schema().Equal(want.Schema()) || !slices.Equal(testrows.Rows(got), testrows.Rows(want)) {
			t.Fatalf("seed %d, columns %v of %s:\n got %v\nwant %v", seed, names, codec.Schema(), got, want)
		}
	}
}

func TestDamagedRecordsNeverPanic(t *testing.T) {
	for seed := range uint64(200) {
		rng, codec, batch := randomRows(seed, 1)
		record := must(encodeAll(codec, batch))[0]
		last := []string{batch.ColumnName(int(batch.NumCols()) - 1)}
		for range 40 {
			flipped := bytes.Clone(record)
			flipped[rng.IntN(len(record))] ^= 1 << rng.IntN(8)
			for _, names := range [][]string{nil, last} {
				if _, err := decodeAll(codec, names, record[:rng.IntN(len(record))]); !errors.Is(err, errs.ErrCorrupt) {
					t.Fatalf("seed %d: a truncated record gave %v", seed, err)
				}
				if _, err := decodeAll(codec, names, flipped); err != nil && !errors.Is(err, errs.ErrCorrupt) {
					t.Fatalf("seed %d: a flipped bit gave %v", seed, err)
				}
			}
		}
	}
}

const (
	bytesDecimal = `{"type":"bytes","logicalType":"decimal","precision":38,"scale":2}`
	intArray     = `{"type":"array","items":"int"}`
	twoSymbols   = `{"type":"enum","name":"e","symbols":["A","B"]}`
)

func TestLayoutsThatWeDoNotWrite(t *testing.T) {
	for _, c := range []struct{ avroType, record, want string }{
		{intArray, "\x03\x04\x02\x04\x02\x06\x00", "c=[1 2 3]"},
		{`{"type":"map","values":"boolean"}`, "\x01\x06\x02k\x01\x00", `c={"k":true}`},
		{bytesDecimal, "\x28" + strings.Repeat("\xff", 19) + "\x85", "c=-123e-2"},
		{`{"type":"record","name":"v","logicalType":"variant","fields":[{"name":"value","type":"bytes"},{"name":"metadata","type":"bytes"}]}`,
			"\x02\x04\x06\x01\x00\x00", "c={metadata=0x010000 value=0x04}"},
	} {
		codec := oneColumn(c.avroType)
		batch := must(decodeAll(codec, nil, []byte(c.record)))
		again := must(decodeAll(codec, nil, must(encodeAll(codec, batch))...))
		if got, kept := testrows.Rows(batch)[0], testrows.Rows(again)[0]; got != c.want || kept != c.want {
			t.Errorf("%s: got %s and then %s, want %s", c.avroType, got, kept, c.want)
		}
		if end := skip(codec.fields, []byte(c.record), 0); end != len(c.record) {
			t.Errorf("%s: skipped %d bytes of %d", c.avroType, end, len(c.record))
		}
	}
}

func TestRefusedRecords(t *testing.T) {
	for name, c := range map[string]struct {
		avroType, record string
		want             error
	}{
		"int beyond 32 bits":      {`"int"`, "\x80\x80\x80\x80\x10", errs.ErrCorrupt},
		"long beyond 64 bits":     {`"long"`, strings.Repeat("\xff", 9) + "\x02", errs.ErrCorrupt},
		"boolean 2":               {`"boolean"`, "\x02", errs.ErrCorrupt},
		"third branch":            {`["null","int"]`, "\x04", errs.ErrCorrupt},
		"negative length":         {`"string"`, "\x01", errs.ErrCorrupt},
		"third symbol":            {twoSymbols, "\x04", errs.ErrCorrupt},
		"bytes left over":         {`"int"`, "\x00\x00", errs.ErrCorrupt},
		"least count":             {intArray, strings.Repeat("\xff", 9) + "\x01\x00\x00", errs.ErrCorrupt},
		"decimal beyond 128 bits": {bytesDecimal, "\x22\x00\x80" + strings.Repeat("\x00", 15), errs.ErrCorrupt},
		"gigabyte of null":        {`["null",{"type":"fixed","name":"f","size":1000000000}]`, "\x00", errs.ErrUnsupported},
	} {
		if _, err := decodeAll(oneColumn(c.avroType), nil, []byte(c.record)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestRefusedValuesAreLocated(t *testing.T) {
	for avroType, rows := range map[string]string{
		`"int"`:    `[1, null]`,
		twoSymbols: `["A", "C"]`,
		`{"type":"fixed","name":"d","size":1,"logicalType":"decimal","precision":2,"scale":0}`: `["99", "128"]`,
	} {
		codec := oneColumn(avroType)
		s := codec.Schema().Arrow()
		built := s.Field(0).Type
		if built.ID() == arrow.DECIMAL128 {
			built = &arrow.Decimal128Type{Precision: 5}
		}
		column, _, err := array.FromJSON(memory.DefaultAllocator, built, strings.NewReader(rows))
		data := must(column, err).Data()
		column = array.MakeFromData(array.NewData(s.Field(0).Type, 2, data.Buffers(), nil, data.NullN(), 0))
		_, err = encodeAll(codec, array.NewRecordBatch(s, []arrow.Array{column}, 2))
		if bad, ok := errors.AsType[*errs.InputError](err); !ok || bad.Row != 2 || bad.Column != "c" {
			t.Errorf("%s: got %v, want an error at row 2", avroType, err)
		}
	}
}

func TestNullVectorsCountTowardsABatch(t *testing.T) {
	codec := oneColumn(`["null",{"type":"fixed","name":"v","size":1048576,"logicalType":"vector","dimension":262144}]`)
	decoder := codec.NewDecoder(nil, 1000)
	for decoder.Len() < 100 && !decoder.Full() {
		if err := decoder.Append([]byte{0}); err != nil {
			t.Fatal(err)
		}
	}
	vectors := decoder.Batch().Column(0).(*array.FixedSizeList)
	if vectors.Len() != 32 || vectors.NullN() != 32 || vectors.ListValues().NullN() != 0 {
		t.Errorf("got %d rows, %d nulls and %d null elements", vectors.Len(), vectors.NullN(), vectors.ListValues().NullN())
	}
}
