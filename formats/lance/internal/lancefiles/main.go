// Command lancefiles lets other implementations of Lance judge package lance.
//
//	lancefiles write FOLDER SEEDS   write each sample as NAME.lance, and its rows as NAME.expected
//	lancefiles read FILE.lance...   write the rows of each file as FILE.parka
//
// Rows are Arrow IPC files.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/formats/lance/internal/samples"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "lancefiles:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "write":
		seeds, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		return writeSamples(args[1], seeds)
	case len(args) > 1 && args[0] == "read":
		for _, path := range args[1:] {
			if err := convert(path); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		return nil
	default:
		return errors.New("usage: lancefiles write FOLDER SEEDS | read FILE.lance [FILE.lance ...]")
	}
}

func writeSamples(folder string, seeds int) error {
	all, err := samples.Corners()
	if err != nil {
		return err
	}
	for seed := range seeds {
		all = append(all, samples.Random(seed))
	}
	for _, sample := range all {
		file, err := sample.Encode()
		if err != nil {
			return fmt.Errorf("%s: %w", sample.Name, err)
		}
		stem := filepath.Join(folder, sample.Name)
		if err := errors.Join(os.WriteFile(stem+".lance", file, 0o644), saveRows(stem+".expected", sample.Schema.Arrow(), sample.Batches)); err != nil {
			return err
		}
	}
	return nil
}

func convert(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := lance.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	s, err := file.Schema()
	if err != nil {
		return err
	}
	var batches []arrow.RecordBatch
	for batch, err := range file.Read(context.Background(), 0, file.Rows(), nil) {
		if err != nil {
			return err
		}
		batches = append(batches, batch)
	}
	footer := arrow.MetadataFrom(file.Footer())
	return saveRows(strings.TrimSuffix(path, ".lance")+".parka", arrow.NewSchema(s.Arrow().Fields(), &footer), batches)
}

func saveRows(path string, s *arrow.Schema, batches []arrow.RecordBatch) error {
	var file bytes.Buffer
	w, err := ipc.NewFileWriter(&file, ipc.WithSchema(s))
	if err != nil {
		return err
	}
	for _, batch := range batches {
		if err := w.Write(batch); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}
