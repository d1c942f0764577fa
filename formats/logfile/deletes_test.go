package logfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

// keyK is the key "k" in the partition "p".
const keyK = "\x02\x02k\x02\x02p"

var shortNames = strings.NewReplacer(`_hoodie_record_key="k" _hoodie_partition_path="p"`, "k", "ordering_", "")

// writeDelete writes one delete of keyK, ordered by JSON values of the given types.
func writeDelete(types []schema.Type, values ...string) ([]byte, error) {
	s, row := deleteSchema(nil), `"_hoodie_record_key":"k","_hoodie_partition_path":"p"`
	for i, t := range types {
		name := string(rune('a' + i))
		s.Fields = append(s.Fields, schema.Field{Name: name, Type: t, Nullable: true})
		row += `,"` + name + `":` + values[i]
	}
	var file bytes.Buffer
	err := NewWriter(&file, instant, idSchema).WriteDeletes(fromJSON(s, "[{"+row+"}]"))
	return file.Bytes(), err
}

func TestEmptyDeleteBlockOfSpark(t *testing.T) {
	file := deleteFrame("\x00")
	if len(file) != 80 || file[13] != 66 || file[79] != 72 {
		t.Fatalf("the test's frame is not Spark's: %x", file)
	}
	block := onlyBlock(file)
	if rows, err := textOf(block.Deletes()); block.Size != 80 || block.Header[InstantTime] != instant || rows != nil || err != nil {
		t.Errorf("got %+v with %q, %v", block, rows, err)
	}
}

func TestWrappersWritten(t *testing.T) {
	kind := func(k schema.Kind) []schema.Type { return []schema.Type{{Kind: k}} }
	for _, c := range []struct {
		types      []schema.Type
		values     []string
		wire, read string
	}{
		{nil, nil, "\x04\x00", "k"},
		{kind(schema.Int), []string{"0"}, "\x04\x00", "k"},
		{kind(schema.Long), []string{"0"}, "\x06\x00", "k 0=0"},
		{kind(schema.Boolean), []string{"true"}, "\x02\x01", "k 0=true"},
		{kind(schema.Int), []string{"-2"}, "\x04\x03", "k 0=-2"},
		{kind(schema.Float), []string{"1"}, "\x08\x00\x00\x80\x3f", "k 0=1"},
		{kind(schema.Double), []string{"2"}, "\x0a\x00\x00\x00\x00\x00\x00\x00\x40", "k 0=2"},
		{kind(schema.Bytes), []string{`"/w=="`}, "\x0c\x02\xff", "k 0=0xff"},
		{[]schema.Type{{Kind: schema.Fixed, Size: 1}}, []string{`"/w=="`}, "\x0c\x02\xff", "k 0=0xff"},
		{kind(schema.String), []string{`"é"`}, "\x0e\x04é", `k 0="é"`},
		{kind(schema.Date), []string{`"1970-01-03"`}, "\x04\x04", "k 0=2"},
		{kind(schema.Timestamp), []string{"5"}, "\x06\x0a", "k 0=5"},
		{[]schema.Type{{Kind: schema.Timestamp, Unit: schema.Millis}}, []string{"5"}, "\x06\x0a", "k 0=5"},
		{[]schema.Type{{Kind: schema.Time, Unit: schema.Millis}}, []string{"5"}, "\x04\x0a", "k 0=5"},
		{[]schema.Type{schema.DecimalOf(5, 2)}, []string{`"2.50"`}, "\x12\x0e\x08\xe1\xbc\x9b\xf0\x40\x00", "k 0=2500000000000000e-15"},
		{[]schema.Type{schema.DecimalOf(20, 18)}, []string{`"-0.000000000000001"`}, "\x12\x02\xff", "k 0=-1e-15"},
		{append(kind(schema.Long), kind(schema.Date)...), []string{"1", "0"}, "\x18\x02\x04\x06\x02\x04\x00\x00", "k 0=1 1=0"},
	} {
		block := onlyBlock(must(writeDelete(c.types, c.values...)))
		if got, want := string(contentOf(block)[8:]), "\x02"+keyK+c.wire+"\x00"; got != want {
			t.Errorf("%v %v: wrote %x, want %x", c.types, c.values, got, want)
		}
		if got := shortNames.Replace(must(textOf(block.Deletes()))[0]); got != c.read {
			t.Errorf("%v %v: read %s, want %s", c.types, c.values, got, c.read)
		}
	}
}

func TestRefusedOrderingValuesWriteNothing(t *testing.T) {
	for _, c := range []struct {
		typ   schema.Type
		value string
		want  error
	}{
		{schema.Type{Kind: schema.Long}, "null", errs.ErrBadInput},
		{schema.DecimalOf(5, 2), "null", errs.ErrBadInput},
		{schema.DecimalOf(20, 18), `"0.0000000000000001"`, errs.ErrBadInput},
		{schema.DecimalOf(38, 0), `"1000000000000000"`, errs.ErrBadInput},
		{schema.DecimalOf(38, 20), `"-1000000000000000"`, errs.ErrBadInput},
		{schema.DecimalOf(38, 0), `"-999999999999999"`, nil},
		{schema.ArrayOf(schema.Type{Kind: schema.Int}), "[]", errs.ErrUnsupported},
	} {
		if file, err := writeDelete([]schema.Type{c.typ}, c.value); !errors.Is(err, c.want) || (len(file) == 0) == (err == nil) {
			t.Errorf("%s %s: wrote %d bytes with %v, want %v", c.typ, c.value, len(file), err, c.want)
		}
	}
}

func TestABatchEndsWhereWrappersChange(t *testing.T) {
	payload := "\x08" + keyK + "\x06\x02" + keyK + "\x06\x04" + keyK + "\x04\x00" + keyK + "\x00" +
		"\x01\x10" + keyK + "\x10\x06" +
		"\x06" + keyK + "\x14\x02" + keyK + "\x16\x02" + keyK + "\x18\x02\x04\x18\x02\x0e\x00\x00" + "\x00"
	var got []string
	for _, batch := range must(collect(onlyBlock(deleteFrame(payload)).Deletes())) {
		text := strings.Join(testrows.Rows(batch), ", ")
		for _, column := range batch.Columns()[firstOrdering:] {
			text += " " + column.DataType().String()
		}
		got = append(got, shortNames.Replace(text))
	}
	want := []string{
		"k 0=1, k 0=2 int64", "k, k", "k 0=3 date32", "k 0=1 time64[us]", "k 0=1 timestamp[us, tz=UTC]", `k 0=1 1="" date32 utf8`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusedBlocks(t *testing.T) {
	for _, c := range []struct {
		file []byte
		kind error
		text string
	}{
		{frame(Delete, int32Text(2)+int32Text(0)), errs.ErrUnsupported, "Kryo"},
		{frame(HFileData, ""), errs.ErrUnsupported, "HFile"},
		{frame(7, ""), errs.ErrUnsupported, "type 7"},
		{frame(AvroData, int32Text(3)+int32Text(0)), errs.ErrCorrupt, "no schema"},
		{deleteFrame("\x02\x00\x00\x00\x00"), errs.ErrCorrupt, "delete 1"},
		{deleteFrame("\x02" + keyK + "\x1a\x00\x00"), errs.ErrCorrupt, "delete 1"},
		{deleteFrame("\x02" + keyK + "\x00"), errs.ErrCorrupt, "does not end"},
		{deleteFrame("\x02" + keyK + "\x18\x02\x04\x00\x06\x02\x00\x00"), errs.ErrUnsupported, "null among"},
	} {
		_, failures := readAll(c.file)
		if err := errors.Join(failures...); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %v naming %q", err, c.kind, c.text)
		}
	}
}
