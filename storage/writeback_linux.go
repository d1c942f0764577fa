package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk begin on a file's bytes, so that the sync at its end finds little to do.
func startWriteback(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE) // a failure shows in that sync
}
