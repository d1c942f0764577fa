package table

import "github.com/parkalake/parka/internal/errs"

// The kinds of error.
var (
	// ErrBadInput means that rows given to a write are wrong. [InputError] says where.
	ErrBadInput = errs.ErrBadInput
	// ErrInvalid means that an option, a filter or a column name is wrong.
	ErrInvalid = errs.ErrInvalid
	// ErrConflict means that other writers kept winning, held the lock too long or
	// moved a checkpoint.
	ErrConflict = errs.ErrConflict
	// ErrNotFound means that there is no such table, or no such row.
	ErrNotFound = errs.ErrNotFound
	// ErrExists means that [Create] found a table already there.
	ErrExists = errs.ErrExists
	// ErrExpired means that the files of a past state of the table have been cleaned
	// away, before a read or during it.
	ErrExpired = errs.ErrExpired
	// ErrUnsupported means that the table uses a feature, which the message names,
	// that Parka cannot honour.
	ErrUnsupported = errs.ErrUnsupported
	// ErrCorrupt means that stored bytes break their format. Retrying will not help.
	ErrCorrupt = errs.ErrCorrupt
	// ErrOutcomeUnknown means that storage failed in such a way that the commit may
	// or may not stand. The table is whole either way, and its timeline tells.
	ErrOutcomeUnknown = errs.ErrOutcomeUnknown
)

// InputError names the File, Row, Line and Column of bad input, with its Cause
// and Remedy. Rows count from 1. It matches [ErrBadInput].
type InputError = errs.InputError
