package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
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
	var f *fault
	if !errors.As(err, &f) {
		return errs.New(errs.ErrInvalid, "%s: %w", what, err)
	}
	return errs.New(errs.ErrInvalid, "%s, position %d: %w", what, utf8.RuneCountInString(source[:f.at])+1, err)
}

// UnknownColumn returns an ErrInvalid that suggests what s has instead of name.
func UnknownColumn(name string, s *schema.Schema) error {
	return errs.New(errs.ErrInvalid, "there is no column %q; %s", name, suggest(name, "columns", s.WithoutMeta().Names()))
}

// suggest offers the nearest of names, or lists them if none is near.
func suggest(name, plural string, names []string) string {
	const mostListed = 20
	best, least := "", min(len(name)/3+1, 3)+1
	for _, candidate := range names {
		if distance := editDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < least && distance < len(candidate) {
			best, least = candidate, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(names) == 0:
		return "there are no " + plural
	case len(names) > mostListed:
		return fmt.Sprintf("the %s are %s and %d more", plural, strings.Join(names[:mostListed], ", "), len(names)-mostListed)
	default:
		return fmt.Sprintf("the %s are %s", plural, strings.Join(names, ", "))
	}
}

// editDistance is Levenshtein's, over bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
