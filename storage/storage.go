// Package storage is the small interface through which Parka reaches a table's
// files, with implementations for a local folder, for S3 and for memory.
//
// Paths are relative to the table's root and separated by slashes; "" is the
// root. Folders exist as far as they hold files. A missing file is an error that
// matches [fs.ErrNotExist]. Every implementation is safe for concurrent use.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
)

// Storage holds the files of one table.
type Storage interface {
	// Location returns the full name by which other programs know a path.
	Location(path string) string
	// Open opens a file for reading. The caller closes it. Reads may fail once ctx
	// has ended, or the file has been deleted or replaced.
	Open(ctx context.Context, path string) (Reader, error)
	// Create starts a file, which appears whole on Commit or not at all. Writing
	// and committing may fail once ctx has ended.
	Create(ctx context.Context, path string, options CreateOptions) (Writer, error)
	// List returns what lies directly in a folder, sorted by name. A missing
	// folder is empty.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Delete removes a file, or a folder with all that it holds. A missing one is no error.
	Delete(ctx context.Context, path string) error
	// Sync makes it survive a crash that files were committed to these folders or
	// deleted from them.
	Sync(ctx context.Context, folders ...string) error
}

// Claimer is a Storage that can tell at once whether a writer is alive. Parka
// locks a table through it or through a [Swapper], and will not write to storage
// that is neither.
type Claimer interface {
	// Claim takes an exclusive hold on path, creating an empty file if there is
	// none. The hold ends with release or with the process. Release is nil if
	// somebody else, in this process or another, has the hold.
	Claim(ctx context.Context, path string) (release func(), err error)
}

// Swapper is a Storage with conditional writes, on which Parka builds a lease.
//
// A version may depend on the content alone, so a file that must never be taken
// for its earlier self needs new content at each swap. Nor should it be deleted:
// some stores let a swap of a missing file pass, whatever the version.
type Swapper interface {
	// ReadVersion returns a file's content and the version that has it.
	ReadVersion(ctx context.Context, path string) (content []byte, version string, err error)
	// Swap writes only if the file is at version, or absent for "". Otherwise it
	// fails with [ErrChanged]. After any other error the write may or may not have happened.
	Swap(ctx context.Context, path string, content []byte, version string) (newVersion string, err error)
}

// ErrChanged means that a file is not at the version that a call depends on.
var ErrChanged = errors.New("the file has changed")

// TreeLister is a Storage that lists a whole tree for less than its folders one by one.
type TreeLister interface {
	// ListTree returns the files at any depth below a folder, sorted by name, which
	// is the path from that folder. It leaves out the subfolder named skip, if any.
	ListTree(ctx context.Context, folder, skip string) ([]Entry, error)
}

// CreateOptions say how a file is created. The zero value replaces any old file.
type CreateOptions struct {
	// IfAbsent makes Commit fail with [fs.ErrExist] if the file exists.
	IfAbsent bool
	// Transient says that the content need not survive a crash.
	Transient bool
	// Scratch names a folder in which the bytes may wait until Commit, and where
	// a killed process may leave them. The default is the file's own folder.
	Scratch string
}

// Reader is an open file. It allows concurrent reads.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer is a file in the making.
type Writer interface {
	io.Writer
	// Commit makes the content durable and then gives it its name. After an error
	// the file may or may not exist.
	Commit() error
	// Abort drops an uncommitted file. After Commit it does nothing.
	Abort()
}

// Entry is a file or folder in a listing.
type Entry struct {
	Name     string
	IsFolder bool
	Size     int64
	Modified time.Time
}

// At returns the storage at a location: a folder, or a file://, s3:// or s3a:// URL.
//
// S3 is reached as the AWS SDK's variables and profiles say, AWS_ENDPOINT_URL
// included. Its storage is a [Swapper] and a [TreeLister], and fails its
// conditional writes if the server does not honour their conditions.
func At(location string) (Storage, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, errs.New(errs.ErrInvalid, "the table's location is empty; give a folder")
	case !isURL && (strings.HasPrefix(location, "s3:/") || strings.HasPrefix(location, "s3a:/")):
		return nil, errs.New(errs.ErrInvalid, "%s lacks a slash; write s3://bucket/prefix, or ./%[1]s for a folder", location)
	case !isURL:
		return NewLocal(location)
	case scheme == "s3" || scheme == "s3a":
		return newBucket(scheme, rest)
	case scheme != "file":
		return nil, errs.New(errs.ErrUnsupported, "%s: %s:// storage is not supported; use a local folder or s3://", location, scheme)
	}
	parsed, err := url.Parse(location)
	if err != nil || parsed.Host != "" && parsed.Host != "localhost" || strings.ContainsAny(location, "?#") {
		return nil, errs.New(errs.ErrInvalid, "%s is not of the form file:///absolute/path; give the folder itself", location)
	}
	if rest := strings.TrimPrefix(parsed.Path, "/"); filepath.VolumeName(rest) != "" { // as in file:///C:/lake
		parsed.Path = rest
	}
	return NewLocal(filepath.FromSlash(parsed.Path))
}

// ReadFile returns a file's content.
func ReadFile(ctx context.Context, store Storage, path string) ([]byte, error) {
	file, err := store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return readAll(file, store.Location(path))
}

// readAll also closes the file.
func readAll(file Reader, location string) ([]byte, error) {
	defer file.Close()
	content := make([]byte, file.Size())
	if n, err := file.ReadAt(content, 0); n < len(content) {
		return nil, fmt.Errorf("read %s: %w", location, err)
	}
	return content, nil
}

// WriteFile creates and commits a file with the given content.
func WriteFile(ctx context.Context, store Storage, path string, content []byte, options CreateOptions) error {
	file, err := store.Create(ctx, path, options)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Commit()
}
