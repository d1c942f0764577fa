// Package text turns values into text and text into values, and is the one
// place that knows how each type is spelled.
//
// Printing gives one form for each type, which parses back to the same value.
// Parsing takes some other spellings too, but never one that could mean two
// things, and it refuses a value that the type cannot hold. Only a fraction
// read into a float or double is rounded.
package text

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Parse returns text as an array of one row. Its error is of no kind, because
// only the caller knows whether the text came from a filter, a row or a table.
func Parse(text string, t schema.Type) (arrow.Array, error) {
	builder := NewBuilder(schema.Field{Type: t}, 1)
	if err := builder.AppendText(text); err != nil {
		return nil, errors.New(err.Cause)
	}
	return builder.Array(), nil
}

// Refusal explains why a value, as it is to be shown, does not fit a column.
func Refusal(column, value string, t schema.Type, reason error) *errs.InputError {
	return &errs.InputError{
		Column: column,
		Cause:  fmt.Sprintf("cannot store %s as %s: %v", value, t, reason),
		Remedy: "correct the value, or use a column whose type holds it",
	}
}

// NullRefusal explains that a column allows no null.
func NullRefusal(column string) *errs.InputError {
	return &errs.InputError{
		Column: column, Cause: "the value is null or missing, which the column does not allow", Remedy: "give it a value",
	}
}

// MemberRefusal explains that a struct has no place for a member.
func MemberRefusal(column, member string) *errs.InputError {
	return &errs.InputError{
		Column: column,
		Cause:  "the table's struct has no member " + Quote(member),
		Remedy: "remove the member, or add it to the table's schema",
	}
}

// VectorRefusal explains what is wrong with a vector.
func VectorRefusal(column string, t schema.Type, problem string) *errs.InputError {
	return &errs.InputError{
		Column: column,
		Cause:  fmt.Sprintf("the vector has %s, but the column is %s", problem, t),
		Remedy: fmt.Sprintf("give exactly %d numbers, or null for the whole vector", t.Dimension),
	}
}

// Quote returns text as a message shows it: quoted, escaped and cut short.
func Quote(text string) string {
	const limit = 60
	if len(text) <= limit {
		return strconv.Quote(text)
	}
	cut := limit
	for cut > limit-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return strconv.Quote(text[:cut]) + "..."
}

// View returns bytes as a string without a copy. It is good while they stay unchanged.
func View(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// bytesOf is the reverse of View. The result must not be written to.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Trim drops the spaces and tabs around text.
func Trim(text string) string {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for len(text) > 0 && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

// JoinPath names a member of a column.
func JoinPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// Reasons why a value does not fit a type, for [Refusal].
var (
	ErrRange    = errors.New("it is out of range")
	ErrInexact  = errors.New("it would lose digits")
	ErrFraction = errors.New("it has a fraction")
	ErrTooFine  = errors.New("it is more precise than the column")
	ErrEncoding = errors.New("it is not valid UTF-8")
	ErrSymbol   = errors.New("it is not one of the enum's symbols")
	ErrHasTime  = errors.New("it has a time of day")
	ErrHasZone  = errors.New("it has a time zone and the column has none")
	ErrNotText  = errors.New("it is not text, and is not turned into text unasked")
)
