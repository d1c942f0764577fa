package record

import (
	"errors"
	"math"
	"math/big"
	"reflect"
	"testing"

	"github.com/twmb/avro"

	"github.com/parkalake/parka/internal/errs"
)

func TestKeysAreHudis(t *testing.T) {
	if got := PartitionStatsKey("currency", "region=us"); got != "/m6lxu4Dh5w=431THTTwO5Q=" {
		t.Errorf("the key is %s", got)
	}
	// Java's hashes of the last two are 1772899 and the least int.
	for key, want := range map[string]int{"TXN-008": 1, "😀": 9, "polygenelubricants": 8} {
		if got := Group(key, 10); got != want {
			t.Errorf("%s goes to group %d, want %d", key, got, want)
		}
	}
}

func samples() []Record {
	records := []Record{
		{Key: "k", Kind: PartitionList},
		{Key: "k", Kind: FileList, Entries: []Entry{{Name: "a", Size: 3}, {Name: "b", Deleted: true}}},
	}
	for _, id := range []string{"fb276f5c-96c9-4fc0-9014-2ba1e4aacb37-12", "fb276f5c-96c9-4fc0-9014-2ba1e4aacb37", "FB276F5C-96c9-4fc0-9014-2ba1e4aacb37-0", "fb276f5c-96c9-4fc0-9014-2ba1e4aacb37-01", "x"} {
		records = append(records, Record{Key: "k", Kind: KeyLocation, Location: &Location{Partition: "p", FileID: id, Millis: 5}})
	}
	for _, v := range []Value{{}, {Boolean, 1, 0, ""}, {Int, -3, 0, ""}, {Float, 0, 1.5, ""}, {Double, 0, -2, ""}, {String, 0, 0, "é"}, {Date, 9, 0, ""}, {Decimal, 0, 0, "\x01"}} {
		records = append(records, Record{Key: "k", Kind: ColumnStats, Stats: &Stats{Name: "f", Column: "c", Min: v, Max: v, Values: 2, Nulls: -1}})
	}
	return records
}

func TestRecordsAreAvroInTheirSchema(t *testing.T) {
	for _, format := range []*Format{FormatOf(6), FormatOf(9)} {
		oracle, err := avro.Parse(format.Stored)
		if err != nil {
			t.Fatal(err)
		}
		decoder, err := NewDecoder(format.Stored)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range samples() {
			encoded := format.Append(nil, want)
			if rest, err := oracle.Decode(encoded, new(any)); err != nil || len(rest) > 0 {
				t.Errorf("%+v is not Avro: %v", want, err)
			}
			if got, err := decoder.Decode("k", encoded); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v and %v, want %+v", got, err, want)
			}
		}
	}
}

func TestDecimalsHaveJavasBytes(t *testing.T) {
	for n, want := range map[int64]string{0: "\x00", 127: "\x7f", 128: "\x00\x80", -1: "\xff", -128: "\x80", -129: "\xff\x7f"} {
		if got := DecimalValue(Bytes, big.NewInt(n)); got.Text != want || got.Unscaled().Int64() != n {
			t.Errorf("%d is %q", n, got.Text)
		}
	}
	if down, up := Rescale(big.NewInt(-15), 1, 0, false), Rescale(big.NewInt(-15), 1, 0, true); down.Int64() != -2 || up.Int64() != -1 {
		t.Errorf("-1.5 lies between %v and %v", down, up)
	}
}

func TestStatisticsMergeAcrossPromotions(t *testing.T) {
	between := func(low, high Value) Record { return Record{Kind: PartitionStats, Stats: &Stats{Min: low, Max: high}} }
	ints := between(Value{Wrapper: Int, Integer: -4}, Value{Wrapper: Int, Integer: 9})
	for _, c := range []struct{ newer, want Record }{
		{between(Value{Long, 0, 0, ""}, Value{Long, 1 << 40, 0, ""}), between(Value{Long, -4, 0, ""}, Value{Long, 1 << 40, 0, ""})},
		{between(Value{Double, 0, -5, ""}, Value{Double, 0, 1, ""}), between(Value{Double, 0, -5, ""}, Value{Double, 0, 9, ""})},
		{between(Value{String, 0, 0, "m"}, Value{String, 0, 0, "é"}), between(Value{String, 0, 0, "+"}, Value{String, 0, 0, "é"})},
		{between(Value{}, Value{}), ints},
	} {
		for _, pair := range [][2]Record{{ints, c.newer}, {c.newer, ints}} {
			if got, err := Merge(pair[0], pair[1]); err != nil || *got.Stats != *c.want.Stats {
				t.Errorf("got %+v and %v, want %+v", got.Stats, err, c.want.Stats)
			}
		}
	}
	nan := Value{Wrapper: Double, Real: math.NaN()}
	if got, _ := Merge(between(nan, nan), between(Value{Double, 0, 1, ""}, Value{Double, 0, math.Inf(1), ""})); got.Stats.Min.Real != 1 || !math.IsNaN(got.Stats.Max.Real) {
		t.Errorf("NaN is not the greatest in %+v", got.Stats)
	}
}

func FuzzDecode(f *testing.F) {
	for _, r := range samples() {
		f.Add(FormatOf(9).Append(nil, r))
	}
	decoder, _ := NewDecoder(FormatOf(9).Stored)
	f.Fuzz(func(t *testing.T, value []byte) {
		r, err := decoder.Decode("k", value)
		if err != nil && !errors.Is(err, errs.ErrCorrupt) {
			t.Fatal(err)
		}
		if _, err := Merge(r, r); err != nil && !errors.Is(err, errs.ErrUnsupported) {
			t.Fatal(err)
		}
	})
}
