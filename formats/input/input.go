// Package input reads users' files as Arrow batches of a table's types.
//
// It takes JSON Lines, JSON arrays, CSV, TSV, Parquet and Arrow IPC, plain or
// compressed. [Source.Infer] finds a schema that holds every row, and
// [Source.Read] gives the rows in that or any other schema. Text is read twice,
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
	"sync"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Options adjusts how input is read. The zero value detects everything.
type Options struct {
	// Format is csv, tsv, json, jsonl, parquet or arrow.
	Format string
	// Encoding names that of text without a byte-order mark, such as
	// "windows-1252". The default is UTF-8.
	Encoding string
	// Null lists the words that mean null in CSV, besides the empty cell. If it
	// is nil they are the usual words, such as NA, that a file's number columns use.
	Null []string
	// DecimalMark is "." or ",", for CSV numbers such as 1,234.
	DecimalMark string
	// DateOrder is "dmy" or "mdy", for CSV dates such as 03/04/2026.
	DateOrder string

	// Declared gives columns their types outright, in place of inference.
	Declared []schema.Field
	// ElementFromInput names the declared vectors whose element type was not
	// stated. Each takes that of a Parquet or Arrow input, if there is one.
	ElementFromInput []string
	// IgnoreUnknown makes Read pass over columns that its target lacks.
	IgnoreUnknown bool
	// NoteAbsent makes Read tell a key that a JSON row lacks from one that is null.
	NoteAbsent bool

	// Stdin is what the path "-" reads. The default is os.Stdin.
	Stdin io.Reader
	// Threads limits parallel work. The default is the number of cores.
	Threads int
	// Logger is told of renamed columns and doubtful values. The default is to say nothing.
	Logger *slog.Logger
}

func (o *Options) check() error {
	if _, known := families[o.Format]; !known && o.Format != "" {
		return errs.New(errs.ErrInvalid, "%q is not an input format; use csv, tsv, json, jsonl, parquet or arrow", o.Format)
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
	return nil
}

// Source is a list of files to be read as one. Infer and Read may be called any
// number of times, but not concurrently.
type Source struct {
	options Options
	files   []*file
	// spools are temporary files, for input that cannot be read twice or at random.
	spools   []*os.File
	surveyed bool
	// typeless holds the folded headers that Widen left out.
	typeless map[string]bool
	warned   sync.Map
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
