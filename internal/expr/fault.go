package expr

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// fault is a mistake at a byte offset of a filter or a path.
type fault struct {
	at      int
	message string
}

func (f *fault) Error() string { return f.message }

func faultAt(at int, format string, args ...any) error {
	return &fault{at, fmt.Sprintf(format, args...)}
}

// explain makes an ErrInvalid that names the character at fault, counting from 1.
func explain(what, source string, err error) error {
	f, placed := errors.AsType[*fault](err)
	if !placed {
		return errs.New(errs.ErrInvalid, "%s: %w", what, err)
	}
	return errs.New(errs.ErrInvalid, "%s, position %d: %w", what, utf8.RuneCountInString(source[:f.at])+1, err)
}

// UnknownColumn returns an ErrInvalid that suggests what s has instead of name.
func UnknownColumn(name string, s *schema.Schema) error {
	return errs.New(errs.ErrInvalid, "there is no column %q; %s", name, suggest.Name(name, "columns", s.WithoutMeta().Names()))
}
