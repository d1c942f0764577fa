// Package inspect says what one file of a table holds, without the table.
package inspect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

// Report describes a file. Only the fields that belong to its Kind are set.
type Report struct {
	File string `json:"file"`
	// Kind is parquet, lance, hfile, log, timeline or empty.
	Kind    string            `json:"kind"`
	Bytes   int64             `json:"bytes"`
	Rows    *int64            `json:"rows,omitempty"`
	Columns []Column          `json:"columns,omitempty"`
	Footer  map[string]string `json:"footer,omitempty"`
	Blocks  []Block           `json:"blocks,omitempty"`
	Record  map[string]any    `json:"record,omitempty"`
	// Keys are the first few of an HFile.
	Keys []string `json:"keys,omitempty"`
}

// Column is a column with its type spelled out.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

// ColumnsOf lists a schema's columns.
func ColumnsOf(s *schema.Schema) []Column {
	columns := make([]Column, len(s.Fields))
	for i, f := range s.Fields {
		columns[i] = Column{Name: f.Name, Type: f.Type.String(), Nullable: f.Nullable}
	}
	return columns
}

// Block is one block of a log.
type Block struct {
	Type    string            `json:"type"`
	Offset  int64             `json:"offset"`
	Bytes   int64             `json:"bytes"`
	Records int64             `json:"records"`
	Header  map[string]string `json:"header"`
	// Keys are the first few of an HFile block.
	Keys []string `json:"keys,omitempty"`
}

// File tells a local file's kind by its content, or failing that by its name, and describes it.
func File(ctx context.Context, location string) (*Report, error) {
	location = strings.TrimPrefix(location, "file://")
	if info, err := os.Stat(location); err == nil && info.IsDir() {
		return nil, errs.New(errs.ErrInvalid, "%s is a folder; give one of a table's files, or describe the table", location)
	}
	store, err := storage.NewLocal(filepath.Dir(location))
	if err != nil {
		return nil, err
	}
	name := filepath.Base(location)
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	report := &Report{File: store.Location(name), Bytes: file.Size()}
	if report.Kind, err = kindOf(file, name); err == nil {
		switch report.Kind {
		case "parquet", "lance":
			return report, report.addBase(ctx, store, name)
		case "hfile":
			err = report.addHFile(file)
		case "log":
			err = report.addBlocks(file)
		case "timeline":
			err = report.addRecord(ctx, store, name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", report.File, err)
	}
	return report, nil
}

func kindOf(file storage.Reader, name string) (string, error) {
	const magicSize = 4
	head, tail := make([]byte, magicSize), make([]byte, magicSize)
	if size := file.Size(); size >= magicSize {
		if n, err := file.ReadAt(head, 0); n < magicSize {
			return "", err
		}
		if n, err := file.ReadAt(tail, size-magicSize); n < magicSize {
			return "", err
		}
	}
	switch {
	case string(head) == "#HUD":
		return "log", nil
	case string(head) == "Obj\x01":
		return "timeline", nil
	case string(tail) == "LANC" || strings.HasSuffix(name, ".lance"):
		return "lance", nil
	case string(head) == "PAR1" || strings.HasSuffix(name, ".parquet"):
		return "parquet", nil
	case string(head) == "DATA" && string(tail[1:]) == "\x00\x00\x03" || strings.HasSuffix(name, ".hfile"):
		return "hfile", nil
	case file.Size() == 0:
		return "empty", nil
	default:
		return "", errs.New(errs.ErrUnsupported, "it is not a Parquet, Lance, log or Avro timeline file, nor an HFile")
	}
}

func (r *Report) addBase(ctx context.Context, store storage.Storage, name string) error {
	base, err := basefile.OpenPath(ctx, store, name, r.Kind)
	if err != nil {
		return err
	}
	defer base.Close()
	columns, err := base.Schema()
	if err != nil {
		return base.Fail(err)
	}
	r.Rows, r.Columns, r.Footer = new(base.Rows()), ColumnsOf(columns), base.Footer()
	return nil
}

func (r *Report) addBlocks(file storage.Reader) error {
	for block, err := range logfile.Blocks(file, file.Size()) {
		if err != nil {
			return err
		}
		described := Block{Type: block.Kind.String(), Offset: block.Offset, Bytes: block.Size, Header: map[string]string{}}
		for key, value := range block.Header {
			described.Header[key.String()] = value
		}
		if block.Kind == logfile.HFileData {
			err = described.addHFile(block)
		} else {
			described.Records, err = countRecords(block)
		}
		if err != nil {
			return err
		}
		if columns, err := block.Schema(); err == nil {
			r.Columns = ColumnsOf(columns)
		}
		r.Blocks = append(r.Blocks, described)
	}
	return nil
}

func countRecords(block *logfile.Block) (count int64, err error) {
	batches := block.Rows([]string{})
	switch block.Kind {
	case logfile.Command:
		return 0, nil
	case logfile.Delete:
		batches = block.Deletes()
	}
	for batch, err := range batches {
		if err != nil {
			return 0, err
		}
		count += batch.NumRows()
	}
	return count, nil
}

func (r *Report) addRecord(ctx context.Context, store storage.Storage, name string) error {
	content, err := storage.ReadFile(ctx, store, name)
	if err != nil {
		return err
	}
	if err := avrofile.Decode(content, &r.Record); err != nil {
		return errs.New(errs.ErrCorrupt, "%w", err)
	}
	return nil
}
