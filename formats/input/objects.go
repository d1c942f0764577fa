package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/storage"
)

const (
	downloadsAtOnce = 8
	// largestRead is large enough for storage to fetch it in several requests at once.
	largestRead = 32 << 20
)

func isObjectURL(location string) bool {
	return strings.HasPrefix(location, "s3://") || strings.HasPrefix(location, "s3a://")
}

// addObjects adds an object, all below a prefix, or all that a glob matches. Each
// is downloaded once, however many passes read it.
func (s *Source) addObjects(ctx context.Context, location string) error {
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, pattern, _ := strings.Cut(rest, "/")
	store, err := storage.At(scheme + "://" + bucket)
	if err != nil {
		return err
	}
	keys, err := findObjects(ctx, store, path.Clean("/" + pattern)[1:])
	if err != nil {
		return err
	}
	files := make([]*file, len(keys))
	for i, key := range keys {
		files[i] = &file{name: store.Location(key)}
		if err := s.spool(ctx, files[i], strings.NewReader("")); err != nil {
			return err
		}
	}
	err = parallel.Each(ctx, downloadsAtOnce, len(keys), func(ctx context.Context, i int) (err error) {
		files[i].size, err = download(ctx, store, keys[i], files[i].spool, largestRead/min(len(keys), downloadsAtOnce))
		if errors.Is(err, storage.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
			return files[i].changed()
		}
		return err
	})
	for i := 0; i < len(files) && err == nil; i++ {
		err = s.addFile(ctx, files[i])
	}
	return err
}

func download(ctx context.Context, store storage.Storage, key string, to *os.File, atOnce int) (int64, error) {
	object, err := store.Open(ctx, key)
	if err != nil {
		return 0, err
	}
	defer object.Close()
	buffer := make([]byte, min(object.Size()+1, int64(atOnce)))
	return io.CopyBuffer(struct{ io.Writer }{to}, io.NewSectionReader(object, 0, object.Size()), buffer)
}

// findObjects takes a name for itself before it takes it for a glob, as on a disk.
func findObjects(ctx context.Context, store storage.Storage, pattern string) ([]string, error) {
	if object, err := store.Open(ctx, pattern); err == nil {
		return []string{pattern}, object.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	keys, found, err := objectsBelow(ctx, store, pattern, nil)
	wild := strings.IndexAny(pattern, "*?[")
	switch {
	case found || err != nil:
		return keys, err
	case wild < 0:
		return nil, errs.New(errs.ErrBadInput, "%s: %w; check the path", store.Location(pattern), fs.ErrNotExist)
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, errs.New(errs.ErrInvalid, "%s: %w", store.Location(pattern), err)
	}
	fixed := strings.LastIndexByte(pattern[:wild], '/') + 1
	if keys, found, err = objectsBelow(ctx, store, pattern[:max(fixed-1, 0)], strings.Split(pattern[fixed:], "/")); !found && err == nil {
		err = &errs.InputError{File: store.Location(pattern), Cause: "no file matches", Remedy: "check the pattern"}
	}
	return keys, err
}

// objectsBelow returns the data files whose paths from a folder start with names
// that match the globs, and whether any file does, hidden or not.
func objectsBelow(ctx context.Context, store storage.Storage, folder string, globs []string) (keys []string, found bool, err error) {
	lister, ok := store.(storage.TreeLister)
	if !ok {
		return nil, false, fmt.Errorf("%s cannot be listed: %w", store.Location(folder), errs.ErrUnsupported)
	}
	entries, err := lister.ListTree(ctx, folder, "")
	for _, entry := range entries {
		names := strings.Split(entry.Name, "/")
		if len(names) < len(globs) || !slices.EqualFunc(globs, names[:len(globs)], matches) {
			continue
		}
		found = true
		at := firstHidden(names, globs)
		if at < 0 {
			keys = append(keys, path.Join(folder, entry.Name))
		} else if at >= len(globs) && (names[at] == ".hoodie" || names[at] == "_delta_log") {
			return nil, true, &errs.InputError{
				File:  store.Location(path.Join(folder, path.Join(names[:at]...))),
				Cause: "the folder is a table, whose files also hold replaced and deleted rows", Remedy: "export its rows, and give those",
			}
		}
	}
	return keys, found, err
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name)
	return matched
}

// firstHidden finds the first name that is hidden and that no glob asks for, or gives -1.
func firstHidden(names, globs []string) int {
	for i, name := range names {
		if hidden(name) && (i >= len(globs) || !hidden(globs[i])) {
			return i
		}
	}
	return -1
}
