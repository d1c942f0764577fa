package main

import (
	"bytes"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forBulk readies a pipe for much output, and returns what to write to in its place.
func forBulk(w io.Writer) io.Writer {
	file, ok := w.(*os.File)
	if !ok {
		return w
	}
	// With the default of 64 KiB, a large scan spends its time switching to its reader and back.
	// This is the most that needs no privilege, and it fails on anything but a pipe.
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, 1<<20); err != nil {
		return w
	}
	if page := mapHugePage(); page != nil {
		return &pageGiver{pipe: file, page: page}
	}
	return w
}

const hugePage = 2 << 20

// mapHugePage returns nil where the system has none to give.
func mapHugePage() []byte {
	if setting, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); err != nil || bytes.Contains(setting, []byte("[never]")) {
		return nil
	}
	room, err := unix.Mmap(-1, 0, 2*hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	page := room[-uintptr(unsafe.Pointer(unsafe.SliceData(room)))%hugePage:][:hugePage]
	if unix.Madvise(page, unix.MADV_HUGEPAGE) != nil {
		return nil
	}
	return page
}

// pageGiver hands a pipe parts of a huge page, which costs half as much as having the system
// copy them into small ones. A reader may pass them on and so hold them for any time. So none is
// ever written again: a full page is left to the system, which puts a new one at its address.
type pageGiver struct {
	pipe *os.File
	// page is nil once the system has refused. free is its end, which has not been given.
	page, free []byte
}

func (g *pageGiver) Write(p []byte) (int, error) {
	const leastGiven = 32 << 10
	given := 0
	for g.page != nil && len(p)-given >= leastGiven {
		count, ok := g.give(p[given:])
		if given += count; !ok {
			g.page = nil // an ordinary write works, or else says why not
		}
	}
	written, err := g.pipe.Write(p[given:])
	return given + written, err
}

func (g *pageGiver) give(p []byte) (given int, ok bool) {
	if len(g.free) == 0 {
		if unix.Madvise(g.page, unix.MADV_DONTNEED) != nil {
			return 0, false
		}
		g.free = g.page
	}
	part := g.free[:copy(g.free, p)]
	g.free = g.free[len(part):]
	for given < len(part) {
		rest := []unix.Iovec{{Base: &part[given]}}
		rest[0].SetLen(len(part) - given)
		if count, err := unix.Vmsplice(int(g.pipe.Fd()), rest, 0); err == nil {
			given += count
		} else if err != unix.EINTR {
			return given, false
		}
	}
	return given, true
}
