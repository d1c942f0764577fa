// Parka reads and writes Apache Hudi tables without a JVM. Run "parka help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/parkalake/parka/table"
)

func main() {
	// A closed pipe then shows as an error of the write, which ends the command quietly.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: onScreen(os.Stderr)}
	context.AfterFunc(ctx, func() {
		stop() // a second Ctrl-C ends the process at once
		if _, isScreen := a.stderr.(*screen); isScreen {
			time.Sleep(time.Second)
			fmt.Fprintln(a.stderr, "note: finishing up; Ctrl-C again stops at once, and does the table no harm")
		}
	})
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

// closedPipe lists the errors of a write whose reader has gone.
var closedPipe = []error{syscall.EPIPE}

// exitCode reports err, if there is one.
func (a *app) exitCode(err error) int {
	if err == nil || isClosedOutput(err) {
		return 0
	}
	if errors.Is(err, context.Canceled) && !errors.Is(err, table.ErrOutcomeUnknown) {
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

// isClosedOutput tells a file's broken pipe from a socket's, which is a failure of storage or of a broker.
func isClosedOutput(err error) bool {
	_, isSocket := errors.AsType[*net.OpError](err)
	return !isSocket && slices.ContainsFunc(closedPipe, func(closed error) bool { return errors.Is(err, closed) })
}
