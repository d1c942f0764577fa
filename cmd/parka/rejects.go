package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/parkalake/parka/formats/input"
	"github.com/parkalake/parka/internal/output"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

// rejects is the file in which a write keeps bad rows, in place of failing.
type rejects struct {
	file string
	// These are of the last reading.
	count, kept int64
	first       input.Rejected
	write       func(input.Rejected) error
}

func (r *rejects) register(command *cobra.Command) {
	command.Flags().StringVar(&r.file, "rejects", "", "keep bad rows in `FILE` with their reasons, and write the rest")
}

// attach must come before the input is opened.
func (r *rejects) attach(files *inputFlags, paths []string) error {
	if r.file == "" {
		return nil
	}
	if r.file == "-" || isURL(r.file) {
		return usageError("--rejects %s: name a local file", r.file)
	}
	if old, err := os.Stat(r.file); err == nil && old.Mode().IsRegular() {
		for _, path := range paths {
			if leadsTo(strings.TrimPrefix(path, "file://"), r.file) {
				return usageError("--rejects %s would replace the input that %s names; name another file", r.file, path)
			}
		}
	}
	files.Reject = func(row input.Rejected) error {
		if r.count++; r.count == 1 {
			r.first = row
		}
		return r.write(row)
	}
	return nil
}

// leadsTo reports whether an input path, which may be a folder or a glob, takes in a file.
func leadsTo(path, file string) bool {
	matches, _ := filepath.Glob(path) // a broken pattern is reported when it is read
	matches = append(matches, path)
	at, _ := filepath.Abs(file)
	for ; ; at = filepath.Dir(at) {
		if slices.ContainsFunc(matches, func(match string) bool { return sameFile(match, at) }) {
			return true
		}
		// A folder is read without such names.
		if at == filepath.Dir(at) || strings.IndexAny(filepath.Base(at), "._") == 0 {
			return false
		}
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// mostRewrites bounds the bad rows that show only beside the stored ones, each of which costs a whole attempt.
const mostRewrites = 100

// feed gives the source's rows to a write, again if that refuses one that can be set aside.
func (r *rejects) feed(ctx context.Context, source *input.Source, columns *schema.Schema, write func(table.Batches) (table.Commit, error)) (table.Commit, error) {
	if r.file == "" {
		return write(source.Read(ctx, columns))
	}
	for rewrites := 0; ; rewrites++ {
		commit, err := write(r.recorded(ctx, source.Read(ctx, columns)))
		if rewrites == mostRewrites || !source.Exclude(err) {
			return commit, err
		}
	}
}

var errUnwanted = errors.New("the rows are not wanted")

// recorded completes the file before the rows end, so that nothing is committed without it.
func (r *rejects) recorded(ctx context.Context, rows table.Batches) table.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		err := writeWhole(ctx, r.file, func(to io.Writer) error {
			flush := r.start(to)
			for batch, err := range rows {
				if err != nil {
					return err
				}
				if !yield(batch, nil) {
					return errUnwanted
				}
				r.kept += batch.NumRows() // by now without those that the write refused
			}
			return flush()
		})
		if err != nil && !errors.Is(err, errUnwanted) {
			yield(nil, err)
		}
	}
}

func (r *rejects) start(to io.Writer) (flush func() error) {
	r.count, r.kept = 0, 0
	buffered := bufio.NewWriter(to)
	if !strings.EqualFold(filepath.Ext(r.file), ".csv") {
		encoder := json.NewEncoder(buffered)
		encoder.SetEscapeHTML(false)
		r.write = func(row input.Rejected) error { return encoder.Encode(row) }
		return buffered.Flush
	}
	cells := csv.NewWriter(buffered)
	err := cells.Write([]string{"file", "row", "line", "column", "reason", "remedy", "text"})
	r.write = func(row input.Rejected) error {
		record := []string{row.File, fmt.Sprint(row.Row), fmt.Sprint(row.Line), row.Column, row.Reason, row.Remedy, row.Text}
		for i, cell := range record {
			record[i] = output.Inert(cell) // this form is for people with a spreadsheet
		}
		return cells.Write(record)
	}
	return func() error { return cmp.Or(err, buffered.Flush()) }
}

// unlessAllBad keeps input of nothing but bad rows from passing for input without any.
func (r *rejects) unlessAllBad(rows table.Batches) table.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range rows {
			if !yield(batch, err) || err != nil {
				return
			}
		}
		if r.count > 0 && r.kept == 0 {
			yield(nil, &table.InputError{Cause: "every row is bad, which would empty the table", Remedy: "see " + r.file})
		}
	}
}

func (r *rejects) note(a *app) {
	if r.count > 0 {
		first := table.InputError{File: r.first.File, Row: r.first.Row, Line: r.first.Line, Column: r.first.Column, Cause: r.first.Reason}
		a.logger().Warn(fmt.Sprintf("%s set aside in %s, starting with %v", plural.Of(r.count, "bad row"), r.file, &first))
	}
}
