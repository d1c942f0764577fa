package main

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe asks for the largest pipe buffer that needs no privilege. With the
// default of 64 KiB, a large scan spends its time switching to its reader and back.
func widenPipe(w io.Writer) {
	if file, ok := w.(*os.File); ok {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, 1<<20) // fails, harmlessly, on anything but a pipe
	}
}
