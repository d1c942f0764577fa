package input

import (
	"context"
	"iter"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// survey learns the columns of each file, once.
func (s *Source) survey(ctx context.Context) error {
	if s.surveyed {
		return ctx.Err()
	}
	for _, f := range s.files {
		if csv, ok := f.format.(*csvFormat); ok {
			csv.spellings = make([]spelling, len(csv.headers))
		}
	}
	if err := s.surveyFiles(ctx, s.files); err != nil {
		return err
	}
	var local []*file
	for _, f := range s.files {
		if csv, ok := f.format.(*csvFormat); ok && csv.settleSpellings() {
			local = append(local, f)
		}
		s.noteFolders(f)
		s.noteRows(f)
	}
	// The types of local numbers and dates show only once they are respelled.
	if err := s.surveyFiles(ctx, local); err != nil {
		return err
	}
	err := s.findDropped()
	s.surveyed = err == nil
	return err
}

// surveyFiles starts again at a file that turns out not to be UTF-8.
func (s *Source) surveyFiles(ctx context.Context, files []*file) error {
	for len(files) > 0 {
		misencoded, err := s.surveyUntilMisencoded(ctx, files)
		if misencoded == nil {
			return err
		}
		if err := s.settleEncoding(misencoded); err != nil {
			return err
		}
		files = files[slices.Index(files, misencoded):]
	}
	return ctx.Err()
}

func (s *Source) surveyUntilMisencoded(ctx context.Context, files []*file) (*file, error) {
	for _, f := range files {
		f.columns, f.empty, f.odd = members{}, true, oddRows{}
	}
	for p, err := range s.pass(ctx, "checking", files, func(ctx context.Context, f *file) iter.Seq[task] { return f.format.survey(ctx) }) {
		if err != nil {
			return nil, err
		}
		if p.misencoded {
			return p.file, nil
		}
		for _, column := range p.columns.shapes {
			if column.row > 0 {
				column.row += p.before
			}
		}
		f := p.file
		f.empty = f.empty && p.rows == 0
		f.odd.merge(p.odd, p.rows > 0)
		switch f.columns.merge(p.columns); {
		case len(f.columns.names) > maxColumns:
			return nil, piece{file: f, err: tooManyColumns()}.locate()
		case (&shape{members: f.columns}).size() > maxParts:
			return nil, piece{file: f, err: tooManyParts()}.locate()
		}
	}
	return nil, nil
}

// findDropped refuses a name that no file has, since the column that was meant would be stored.
func (s *Source) findDropped() error {
	s.dropped = nil
	headers, _ := s.gather()
	s.dropped = map[string]bool{}
	for _, name := range s.options.Drop {
		found := len(headers) == 0 || schema.IsMeta(name)
		for _, header := range headers {
			if fold(header) == fold(name) || fold(avroName(header)) == fold(name) {
				s.dropped[fold(header)], found = true, true
			}
		}
		if !found {
			return errs.New(errs.ErrInvalid, "column %q is to be dropped, but the input has no such column; %s", name, suggest.Name(name, "columns", headers))
		}
	}
	return nil
}
