package main

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/parkalake/parka/internal/spill"
)

// preferHugePages has the heap grow into pages of 2 MiB, which fault in several times as
// fast for their size. Go never asks for them, so this marks a large buffer that it
// never touches and frees it, for later ones to take its place.
func preferHugePages() {
	const most = 2 << 30
	_ = unix.Madvise(make([]byte, min(most, spill.Budget{}.Limit()/2)), unix.MADV_HUGEPAGE) // only advice
	runtime.GC()
}
