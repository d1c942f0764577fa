package keygen

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func of(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

func TestValuesAreSpelledAsJavaSpellsThem(t *testing.T) {
	table := &config.Table{Key: []string{"k"}, Partition: []string{"p"}, HiveStyle: true, URLEncode: true}
	for _, c := range []struct {
		t                  schema.Type
		value, key, folder string
	}{
		{of(schema.Double), "1e10", "1.0E10", ""},
		{of(schema.Double), "0.0001", "1.0E-4", ""},
		{of(schema.Double), "-0.0", "-0.0", ""},
		{of(schema.Double), "5e-324", "4.9E-324", ""},
		{of(schema.Float), "0.1", "0.1", ""},
		{schema.DecimalOf(10, 2), "1.5", "1.50", ""},
		{schema.DecimalOf(12, 10), "0.00000001", "1.00E-8", ""},
		{schema.DecimalOf(12, 7), "-0.000001", "-0.0000010", ""},
		{schema.DecimalOf(12, 7), "0", "0E-7", ""},
		{of(schema.Bytes), "AP8=", "00ff", ""},
		{of(schema.Date), "0987-01-02", "0987-01-02", ""},
		{of(schema.Timestamp), "2023-06-07T13:00:00Z", "1686142800000000", "2023-06-07 13%3A00%3A00.0"},
		{of(schema.Timestamp), "1969-12-31T23:59:59.999Z", "-1000", "1969-12-31 23%3A59%3A59.999"},
		{of(schema.String), "../a\n%é", "../a\n%é", "..%2Fa%0A%25é"},
	} {
		value, err := text.Parse(c.value, c.t)
		if err != nil {
			t.Fatal(err)
		}
		if keys, err := Keys(table, []arrow.Array{value}); err != nil || keys.Value(0) != c.key {
			t.Errorf("%s as a key: got %v (%v), want %s", c.value, keys, err, c.key)
		}
		if c.folder == "" {
			c.folder = c.key
		}
		if paths, _, err := Partitions(table, []arrow.Array{value}, 1); err != nil || paths[0] != "p="+c.folder {
			t.Errorf("%s as a folder: got %v (%v), want %s", c.value, paths, err, c.folder)
		}
	}
}

func TestABareValueCannotLeaveTheTable(t *testing.T) {
	table := &config.Table{Partition: []string{"p"}}
	for _, value := range []string{"..", "a/../../b", "/etc", ".hoodie", "a//b", "a\x00"} {
		if paths, _, err := Partitions(table, []arrow.Array{columns.Strings([]string{"fine", value})}, 2); !errors.Is(err, errs.ErrBadInput) {
			t.Errorf("%q: got %q, %v", value, paths, err)
		}
	}
}

func TestARowHasThePartitionThatItWouldHaveAlone(t *testing.T) {
	random, table := rand.New(rand.NewPCG(1, 2)), &config.Table{Partition: []string{"p"}, URLEncode: true}
	texts, numbers := array.NewStringBuilder(memory.DefaultAllocator), array.NewInt64Builder(memory.DefaultAllocator)
	for range 3000 {
		if random.IntN(10) == 0 {
			texts.AppendNull()
			numbers.AppendNull()
			continue
		}
		texts.Append(strings.Repeat("a", random.IntN(18)) + []string{"", "\x00", "\x01", "b"}[random.IntN(4)])
		numbers.Append(random.Int64N(600) - 300)
	}
	for _, all := range []arrow.Array{texts.NewArray(), numbers.NewArray()} {
		values := array.NewSlice(all, 7, int64(all.Len()))
		paths, ofRow, err := Partitions(table, []arrow.Array{values}, values.Len())
		if err != nil {
			t.Fatal(err)
		}
		for row, position := range ofRow {
			alone, _, err := Partitions(table, []arrow.Array{array.NewSlice(values, int64(row), int64(row+1))}, 1)
			if err != nil || paths[position] != alone[0] {
				t.Fatalf("%q is in %q, and alone in %q: %v", values.ValueStr(row), paths[position], alone, err)
			}
		}
	}
}
