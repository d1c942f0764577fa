// Package input reads users' files as Arrow batches of a table's types.
//
// It takes JSON Lines, JSON arrays, CSV, TSV, Parquet, Arrow IPC and Avro, plain
// or compressed. [Source.Infer] finds a schema that holds every row, and
// [Source.Read] gives the rows in that or any other schema. [Source.Widen] finds
// the one for writing them to a table that exists. Text is read twice,
// because its columns and its spelling of null are only known at its end; both
// passes run on all cores in bounded memory.
//
// Input is never misread silently. What cannot be read is an error that names
// the file, row, line and column, and matches table.ErrBadInput.
package input

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Options adjusts how input is read. The zero value detects everything.
type Options struct {
	// Format is csv, tsv, json, jsonl, parquet, arrow or avro.
	Format string
	// Encoding is the character set of text that has no byte-order mark, such as
	// "windows-1252". The default is UTF-8, or with a warning Windows-1252
	// for a file that is not UTF-8 and reads well as that.
	Encoding string
	// Null lists the words that mean null in CSV, besides the empty cell. If it
	// is nil they are the usual words, such as NA, that a file's number columns use.
	Null []string
	// DecimalMark is "." or ",", for CSV numbers such as 1,234.
	DecimalMark string
	// DateOrder is "dmy" or "mdy", for dates such as 03/04/2026.
	DateOrder string
	// SerialDates is "1900" or "1904", for dates that a spreadsheet wrote as counts of days.
	SerialDates string
	// Separator is the one ASCII character between the cells of CSV.
	Separator string
	// HeaderLine is the line of CSV, from 1, that names the columns. Those above it are skipped.
	HeaderLine int
	// SkipFooter leaves out so many lines at the end of each CSV file, blank ones aside.
	SkipFooter int

	// Declared gives columns their types outright, in place of inference.
	Declared []schema.Field
	// ElementFromInput names the declared vectors whose element type was not
	// stated. Each takes that of a Parquet or Arrow input, if there is one.
	ElementFromInput []string
	// PlainTypes is for a table whose readers know no VARIANT or VECTOR. Such columns are inferred as
	// string and array, and a string column takes a value that has parts as its JSON.
	PlainTypes bool
	// Drop names columns to leave out. Some file must have each.
	Drop []string
	// IgnoreUnknown makes Read pass over columns that its target lacks.
	IgnoreUnknown bool
	// NoteAbsent makes Read tell a key that a JSON row lacks from one that is null.
	NoteAbsent bool
	// Reject, if set, is given each bad row, in order, and Read goes on without it. That includes
	// rows that a table's write refuses, if it is given Read's own batches. Its error ends Read.
	Reject func(Rejected) error

	// Stdin is what the path "-" reads. The default is os.Stdin.
	Stdin io.Reader
	// TempDir holds the copies of pipes and objects. The default is the system's.
	TempDir string
	// Threads limits parallel work. The default is the number of cores.
	Threads int
	// Logger is told of renamed columns and doubtful values. The default is to say nothing.
	Logger *slog.Logger
}

func (o *Options) check() error {
	if _, known := families[o.Format]; !known && o.Format != "" {
		return errs.New(errs.ErrInvalid, "%q is not an input format; use csv, tsv, json, jsonl, parquet, arrow or avro", o.Format)
	}
	if _, err := htmlindex.Get(o.Encoding); err != nil && o.Encoding != "" {
		return errs.New(errs.ErrInvalid, "%q is not a known encoding; use a name such as windows-1252 or shift_jis", o.Encoding)
	}
	if _, known := decimalMarks[o.DecimalMark]; !known {
		return errs.New(errs.ErrInvalid, `%q is not a decimal mark; use "." or ","`, o.DecimalMark)
	}
	if _, known := dateOrders[o.DateOrder]; !known {
		return errs.New(errs.ErrInvalid, "%q is not a date order; use dmy or mdy", o.DateOrder)
	}
	if _, known := serialEpochs[o.SerialDates]; !known {
		return errs.New(errs.ErrInvalid, "%q is not a system of serial dates; use 1900 or 1904", o.SerialDates)
	}
	if len(o.Separator) > 1 || strings.ContainsAny(o.Separator, "\"\r\n\ufffd") {
		return errs.New(errs.ErrInvalid, "%q is not a separator; use one ASCII character, and not a quote", o.Separator)
	}
	if o.HeaderLine < 0 || o.SkipFooter < 0 {
		return errs.New(errs.ErrInvalid, "a count of lines cannot be negative")
	}
	return nil
}

// Source is a list of files to be read as one. Infer, Widen and Read may be called
// any number of times, but not concurrently.
type Source struct {
	options Options
	files   []*file
	// spools are temporary files, for input that cannot be read twice or at random.
	spools   []*os.File
	surveyed bool
	// typeless holds the folded headers that Widen left out.
	typeless map[string]bool
	// dropped holds those that Options.Drop names.
	dropped map[string]bool
	warned  sync.Map
}

// Open finds the files that paths name and detects their formats. A path is a
// file, a folder, a glob, any of those on s3://, or "-" for standard input. A pipe is copied to a
// temporary file, which Close removes.
func Open(ctx context.Context, paths []string, options Options) (*Source, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Stdin == nil {
		options.Stdin = os.Stdin
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Source{options: options}
	for _, path := range paths {
		if err := s.addPath(ctx, path); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Close removes any temporary files. Batches stay valid.
func (s *Source) Close() error {
	var err error
	for _, spool := range s.spools {
		err = errors.Join(err, spool.Close())
		if removal := os.Remove(spool.Name()); !errors.Is(removal, os.ErrNotExist) {
			err = errors.Join(err, removal)
		}
	}
	s.spools = nil
	return err
}

// warn logs a message once, however many files and passes give rise to it.
func (s *Source) warn(message string) {
	if _, repeated := s.warned.LoadOrStore(message, true); !repeated {
		s.options.Logger.Warn(message)
	}
}
