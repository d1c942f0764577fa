// Package errs holds the few kinds of error that Parka tells apart.
// Each kind stands for one remedy; package table exports them.
package errs

import (
	"errors"
	"fmt"
)

var (
	// ErrBadInput means that rows given to a write are wrong. Mend the rows.
	ErrBadInput = errors.New("bad input")
	// ErrInvalid means that an option, filter or column name is wrong. Mend the call.
	ErrInvalid = errors.New("invalid argument")
	// ErrConflict means that other writers kept winning. Try again.
	ErrConflict = errors.New("conflict with another writer")
	// ErrNotFound means that there is no such table.
	ErrNotFound = errors.New("not found")
	// ErrExists means that a table is already there.
	ErrExists = errors.New("already exists")
	// ErrExpired means that the files of a past state have been cleaned. Ask for a later one.
	ErrExpired = errors.New("expired history")
	// ErrUnsupported means that a named feature cannot be honoured. Use another engine.
	ErrUnsupported = errors.New("unsupported")
	// ErrCorrupt means that stored bytes break their format. Retrying will not help.
	ErrCorrupt = errors.New("corrupt data")
	// ErrOutcomeUnknown means that a commit may or may not stand. Look at the timeline.
	ErrOutcomeUnknown = errors.New("outcome unknown")
)

// Narrower kinds, on which Parka itself acts.
var (
	// ErrOvertaken means that the table changed under a call, which can be made again.
	ErrOvertaken = New(ErrConflict, "overtaken by another writer")
	// ErrMissing means that a committed file is gone, which a cleaner may explain.
	ErrMissing = New(ErrCorrupt, "missing file")
)

// New is fmt.Errorf for an error that errors.Is also matches to kind.
// The kind's own text stays out of the message.
func New(kind error, format string, args ...any) error {
	return &kindError{kind: kind, error: fmt.Errorf(format, args...)}
}

type kindError struct {
	error
	kind error
}

func (e *kindError) Unwrap() []error { return []error{e.kind, e.error} }

// Recover turns a panic into an error of the given kind. Defer it around calls
// into third-party decoders, which may panic on bytes that they did not write.
func Recover(err *error, kind error, what string) {
	if cause := recover(); cause != nil {
		*err = New(kind, "%s: %v", what, cause)
	}
}
