package errs

import (
	"fmt"
	"strings"
)

// InputError says where input is wrong, why, and what to do. It matches ErrBadInput.
type InputError struct {
	// File is empty for rows that came from memory.
	File string
	// Row counts data rows from 1. It is 0 when no one row is at fault.
	Row int64
	// Line counts the lines of a text file from 1, and is 0 for other input.
	Line int64
	// Column is a name or a path such as "place.zip". It may be empty.
	Column string
	Cause  string
	Remedy string
}

// Place names the file, row and column, as far as they are known.
func (e *InputError) Place() string {
	var parts []string
	if e.File != "" {
		parts = append(parts, e.File)
	}
	switch {
	case e.Row > 0 && e.Line > 0 && e.Line != e.Row:
		parts = append(parts, fmt.Sprintf("row %d (line %d)", e.Row, e.Line))
	case e.Row > 0:
		parts = append(parts, fmt.Sprintf("row %d", e.Row))
	case e.Line > 0:
		parts = append(parts, fmt.Sprintf("line %d", e.Line))
	}
	if e.Column != "" {
		parts = append(parts, fmt.Sprintf("column %q", e.Column))
	}
	return strings.Join(parts, ", ")
}

func (e *InputError) Error() string {
	message := e.Cause
	if place := e.Place(); place != "" {
		message = place + ": " + message
	}
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	return message
}

// Unwrap returns ErrBadInput.
func (e *InputError) Unwrap() error { return ErrBadInput }
