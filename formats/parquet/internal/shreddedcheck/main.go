// Command shreddedcheck holds package parquet against the shredded variant cases
// of apache/parquet-testing. Give it that repository's shredded_variant folder.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// testCase is an entry of cases.json.
type testCase struct {
	Parquet string `json:"parquet_file"`
	// Variant is the expected value of the only row. Variants has one for each of
	// several rows, and is empty for a null.
	Variant  string   `json:"variant_file"`
	Variants []string `json:"variant_files"`
	Error    string   `json:"error_message"`
	// Notes marks a file that breaks the specification, which may be read or refused.
	Notes string `json:"notes"`
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: shreddedcheck FOLDER")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(folder string) error {
	text, err := os.ReadFile(filepath.Join(folder, "cases.json"))
	if err != nil {
		return err
	}
	var cases []testCase
	if err := json.Unmarshal(text, &cases); err != nil {
		return err
	}
	var exact, refused, optional int
	var failures []error
	for _, c := range cases {
		if c.Parquet == "" {
			continue
		}
		got, err := readVariants(filepath.Join(folder, c.Parquet))
		refusal := errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrUnsupported)
		switch {
		case c.Error != "" && refusal:
			refused, err = refused+1, nil
		case c.Error != "":
			err = fmt.Errorf("got %w, want a refusal like %q", cmp.Or(err, errors.New("rows")), c.Error)
		case c.Notes != "" && refusal:
			optional, err = optional+1, nil
		case err == nil:
			if err = compare(folder, c, got); err == nil && c.Notes != "" {
				optional++
			} else if err == nil {
				exact++
			}
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.Parquet, err))
		}
	}
	fmt.Printf("%d exact, %d refused as they must be, %d read or refused as they may be, %d wrong\n", exact, refused, optional, len(failures))
	if exact == 0 {
		failures = append(failures, errors.New("no case was read"))
	}
	return errors.Join(failures...)
}

// readVariants returns the column "var", with nil for a null.
func readVariants(path string) (rows []*variant.Value, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parquet.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	want := &schema.Schema{Fields: []schema.Field{{Name: "var", Type: schema.Type{Kind: schema.Variant}}}}
	for group := range file.RowGroups() {
		for batch, err := range file.Read(context.Background(), group, want) {
			if err != nil {
				return nil, err
			}
			column := batch.Column(0).(*array.Struct)
			for i := range column.Len() {
				var row *variant.Value
				if column.IsValid(i) {
					if row, err = decode(column.Field(0).(*array.Binary).Value(i), column.Field(1).(*array.Binary).Value(i)); err != nil {
						return nil, err
					}
				}
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

func compare(folder string, c testCase, got []*variant.Value) error {
	files := c.Variants
	if c.Variant != "" {
		files = []string{c.Variant}
	}
	if len(got) != len(files) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(files))
	}
	for i, name := range files {
		if (name == "") != (got[i] == nil) {
			return fmt.Errorf("row %d is wrongly null, or wrongly not", i)
		}
		if name == "" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		size := metadataSize(data)
		want, err := decode(data[:size], data[size:])
		if err != nil {
			return err
		}
		if !got[i].Equal(*want) {
			return fmt.Errorf("row %d is %v, want %v", i, got[i].GoValue(), want.GoValue())
		}
	}
	return nil
}

func decode(metadata, value []byte) (*variant.Value, error) {
	names, err := variant.DecodeMetadata(metadata)
	if err != nil {
		return nil, err
	}
	decoded, err := variant.Decode(names, value)
	return &decoded, err
}

// metadataSize finds the end of a header, a count, count+1 offsets and the names.
func metadataSize(data []byte) int {
	width := int(data[0]>>6) + 1
	number := func(index int) (n int) {
		for i := range width {
			n |= int(data[1+index*width+i]) << (8 * i)
		}
		return n
	}
	count := number(0)
	return 1 + (count+2)*width + number(count+1)
}
