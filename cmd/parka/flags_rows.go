package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/parkalake/parka/internal/output"
	"github.com/parkalake/parka/internal/structs"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

// rowFlags say where and in what form a command's rows go.
type rowFlags struct {
	format, file   string
	escapeFormulas bool
}

var rowFormats = []string{"table", "jsonl", "csv", "arrow", "parquet"}

func (f *rowFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.format, "format", "", "`FORMAT`: "+strings.Join(rowFormats, ", ")+" (default: table on a terminal, else jsonl)")
	flags.StringVarP(&f.file, "output", "o", "", "write to `FILE`, in the format that its name implies")
	flags.BoolVar(&f.escapeFormulas, "escape-formulas", false, "in CSV, put ' before text that a spreadsheet would run")
}

// terminalWidth returns false if standard output is no terminal.
func (a *app) terminalWidth() (int, bool) {
	file, ok := a.stdout.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}

func (f *rowFlags) toFile() bool { return f.file != "" && f.file != "-" }

func (f *rowFlags) resolve(a *app) (string, error) {
	_, isTerminal := a.terminalWidth()
	switch {
	case isURL(f.file):
		return "", usageError("-o %s: only a local file can be written; write one and copy it there", f.file)
	case f.format != "" && !slices.Contains(rowFormats, f.format):
		return "", usageError("--format %s: use one of %s", f.format, strings.Join(rowFormats, ", "))
	case !f.toFile() && isTerminal && (f.format == "arrow" || f.format == "parquet"):
		return "", usageError("--format %s is binary; add -o FILE, or pipe it to a program", f.format)
	case f.format != "":
		return f.format, nil
	case f.toFile():
		if format, ok := output.FormatOf(f.file); ok {
			return format, nil
		}
		return "", usageError("cannot tell a format from the name %s; add --format", f.file)
	case (isTerminal || a.forPeople) && !a.json:
		return "table", nil
	default:
		return "jsonl", nil
	}
}

func isURL(name string) bool { return strings.Contains(name, "://") }

// print writes rows, of which there is at least an empty batch.
func (f *rowFlags) print(ctx context.Context, a *app, rows table.Batches) error {
	format, err := f.resolve(a)
	if err != nil {
		return err
	}
	if f.escapeFormulas && format != "csv" {
		return usageError("--escape-formulas is for CSV; add --format csv")
	}
	options := output.Options{Threads: a.threads, EscapeFormulas: f.escapeFormulas}
	if f.toFile() {
		return writeWhole(ctx, f.file, func(w io.Writer) error { return writeRows(w, format, options, rows) })
	}
	options.Width, _ = a.terminalWidth()
	if format == "arrow" {
		return writeRows(forBulk(a.stdout), format, options, rows)
	}
	return writeRows(a.stdout, format, options, rows)
}

func writeRows(to io.Writer, format string, options output.Options, rows table.Batches) error {
	buffered := bufio.NewWriterSize(to, 64<<10)
	var writer output.Writer
	for batch, err := range rows {
		if err == nil && writer == nil {
			writer, err = output.New(buffered, format, batch.Schema(), options)
		}
		if err == nil {
			err = writer.Write(batch)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(writer.Close(), buffered.Flush())
}

// writeWhole leaves no half-written file behind, and an old one as it was.
func writeWhole(ctx context.Context, name string, fill func(io.Writer) error) error {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() { // a link, a device or a pipe
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_TRUNC|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	}
	folder, err := storage.NewLocal(filepath.Dir(name))
	if err != nil {
		return err
	}
	file, err := folder.Create(ctx, filepath.Base(name), storage.CreateOptions{Transient: true})
	if err != nil {
		return err
	}
	defer file.Abort()
	if err := fill(file); err != nil {
		return err
	}
	return file.Commit()
}

// batchesOf returns structs as rows, with their fields' names in snake_case.
func batchesOf[T any](rows []T) table.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		codec, err := structs.For[T]()
		if err != nil {
			yield(nil, err)
			return
		}
		yield(codec.Encode(rows))
	}
}
