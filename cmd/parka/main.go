// Parka reads and writes Apache Hudi tables without a JVM. Run "parka help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/parkalake/parka/table"
)

func main() {
	// A closed pipe then shows as an error of the write, which ends the command quietly.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.exitCode(a.run(ctx, os.Args[1:])))
}

// Exit codes. With 1 to 5, nothing was committed.
const (
	exitFailed = iota + 1
	exitUsage
	exitBadInput
	exitConflict
	exitDamaged
	exitOutcomeUnknown
)

// exitCode reports err, if there is one.
func (a *app) exitCode(err error) int {
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(a.stderr, "parka:", printable(err.Error()))
	for _, kind := range []struct {
		err  error
		code int
	}{
		{table.ErrOutcomeUnknown, exitOutcomeUnknown},
		{table.ErrBadInput, exitBadInput},
		{table.ErrCorrupt, exitDamaged},
		{table.ErrConflict, exitConflict},
		{table.ErrInvalid, exitUsage},
	} {
		if errors.Is(err, kind.err) {
			return kind.code
		}
	}
	return exitFailed
}
