package filegroup

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"

	"github.com/parkalake/parka/internal/layout"
)

// File is a base file or a log file, as its name describes it.
type File struct {
	// Partition is the partition's path, or "" in a table without partitions.
	Partition string
	FileID    string
	// Instant is the requested time of the write that made the file. A log of table
	// version 6 has that of its slice instead, and may hold blocks of many writes.
	Instant string
	// Token tells the tasks of one write apart: three integers joined by dashes.
	Token string
	// Format is a base file's extension, such as "parquet", and is empty for a log.
	Format string
	// LogVersion counts a group's logs of one Instant from 1.
	LogVersion int
	// Size is in bytes, where it is known.
	Size int64
	// CommittedSize is how much of a log is known to be whole: what commits on the
	// active timeline recorded, or all of it where one committed write made it.
	CommittedSize int64

	capturesChanges bool
}

// IsLog reports whether the file is a log file.
func (f File) IsLog() bool { return f.Format == "" }

// CapturesChanges reports whether the file is for change data capture, and so in no slice.
func (f File) CapturesChanges() bool { return f.capturesChanges }

// WrittenBy returns the instant of the write that made the file. For another
// engine's log of table version 6, whose name does not say, it is that of the slice.
func (f File) WrittenBy() string { return cmp.Or(layout.InstantOfToken(f.Token), f.Instant) }

// Name returns the file's name.
func (f File) Name() string {
	if !f.IsLog() {
		return f.FileID + "_" + f.Token + "_" + f.Instant + "." + f.Format
	}
	name := fmt.Sprintf(".%s_%s.log.%d", f.FileID, f.Instant, f.LogVersion)
	if f.Token != "" {
		name += "_" + f.Token
	}
	if f.capturesChanges {
		name += ".cdc"
	}
	return name
}

// Path returns the file's path from the table's root.
func (f File) Path() string { return path.Join(f.Partition, f.Name()) }

var (
	baseName = regexp.MustCompile(`^([^._][^_]*)_([^_]+)_(\d+)\.(parquet|lance|orc|hfile)$`)
	logName  = regexp.MustCompile(`^\.([^._][^_]*)_(\d+)\.log\.(0|[1-9]\d{0,8})(?:_(\d+-\d+-\d+))?(\.cdc)?$`)
)

// ParseFile reads the name of a base or log file that lies in partition.
func ParseFile(partition, name string) (File, bool) {
	if match := baseName.FindStringSubmatch(name); match != nil {
		return File{Partition: partition, FileID: match[1], Token: match[2], Instant: match[3], Format: match[4]}, true
	}
	match := logName.FindStringSubmatch(name)
	if match == nil {
		return File{}, false
	}
	version, _ := strconv.Atoi(match[3]) // at most nine digits
	return File{
		Partition: partition, FileID: match[1], Instant: match[2], LogVersion: version, Token: match[4],
		capturesChanges: match[5] != "",
	}, true
}

// Compare orders the files of one group as they were written, which for logs is
// the order in which they are merged.
func (f File) Compare(other File) int {
	return cmp.Or(cmp.Compare(f.Instant, other.Instant), cmp.Compare(f.LogVersion, other.LogVersion), cmp.Compare(f.Token, other.Token))
}
