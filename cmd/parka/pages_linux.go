package main

import (
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/parkalake/parka/internal/spill"
)

// preferHugePages has the heap grow into pages of 2 MiB, which fault in several times as
// fast for their size. Go never asks for them, so this marks a large buffer, leaves it
// untouched, and frees it for later ones to take its place.
func preferHugePages() {
	const most = 1<<31 - 1<<20
	size := int(min(most, spill.Budget{}.Limit()/2))
	if !mayMap(size) {
		return
	}
	var buffer strings.Builder // which, unlike make, never clears its memory
	buffer.Grow(size)
	buffer.WriteByte(0)
	_ = unix.Madvise(unsafe.Slice(unsafe.StringData(buffer.String()), size), unix.MADV_HUGEPAGE) // it is only advice
	runtime.GC()
}

// mayMap reports whether address space is free for the asking. Go would end the process if it were not.
func mayMap(size int) bool {
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		if limit := new(unix.Rlimit); unix.Getrlimit(resource, limit) != nil || limit.Cur != unix.RLIM_INFINITY {
			return false
		}
	}
	trial, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return err == nil && unix.Munmap(trial) == nil
}
