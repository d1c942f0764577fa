package input

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

func (s *Source) addPath(ctx context.Context, path string) error {
	if isObjectURL(path) {
		return s.addObjects(ctx, path)
	}
	if path == "-" {
		return s.addPipe(ctx, "standard input", s.options.Stdin)
	}
	path = strings.TrimPrefix(path, "file://")
	info, err := os.Stat(path)
	switch {
	case err == nil:
		return s.addEntry(ctx, path, info)
	case strings.Contains(path, "://"):
		return errs.New(errs.ErrUnsupported, "%s: input must be local or on s3://; copy the file here, or pipe it in and give - as the path", path)
	case strings.ContainsAny(path, "*?["):
		return s.addGlob(ctx, path)
	case os.IsNotExist(err):
		return errs.New(errs.ErrBadInput, "%s: %w; check the path", path, fs.ErrNotExist)
	default:
		return err
	}
}

// hidden tells the files that are not data, such as .part-0.crc and _SUCCESS.
func hidden(path string) bool {
	name := filepath.Base(path)
	return name[0] == '.' || name[0] == '_'
}

func (s *Source) addGlob(ctx context.Context, pattern string) error {
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return errs.New(errs.ErrInvalid, "%s: %w", pattern, err)
	}
	if len(matches) == 0 {
		return &errs.InputError{File: pattern, Cause: "no file matches", Remedy: "check the pattern"}
	}
	return s.addEach(ctx, matches, hidden(pattern))
}

func (s *Source) addEach(ctx context.Context, paths []string, hiddenToo bool) error {
	for _, path := range paths {
		if hidden(path) && !hiddenToo {
			continue
		}
		info, err := os.Stat(path)
		if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			err = s.addEntry(ctx, path, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) addEntry(ctx context.Context, path string, info fs.FileInfo) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case info.IsDir():
		return s.addFolder(ctx, path)
	case info.Mode().IsRegular():
		return s.addFile(ctx, &file{name: path, info: info, size: info.Size()})
	}
	pipe, err := os.Open(path)
	if err != nil {
		return err
	}
	defer pipe.Close()
	return s.addPipe(ctx, path, pipe)
}

func (s *Source) addFolder(ctx context.Context, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		if name := entry.Name(); name == ".hoodie" || name == "_delta_log" {
			return &errs.InputError{
				File: folder, Cause: "the folder is a table, whose files also hold replaced and deleted rows", Remedy: "export its rows, and give those",
			}
		}
		paths[i] = filepath.Join(folder, entry.Name())
	}
	return s.addEach(ctx, paths, false)
}

// noteFolders warns of a partitioned export, whose folders hold values that its files leave out.
func (s *Source) noteFolders(f *file) {
	for folder := range strings.SplitSeq(filepath.Dir(f.name), string(filepath.Separator)) {
		name, _, partition := strings.Cut(folder, "=")
		if partition && !f.empty && !slices.ContainsFunc(f.columns.names, func(header string) bool { return fold(header) == fold(name) }) {
			s.warn(fmt.Sprintf("the values in folder names such as %s=... are not read; export the files with the column %q in them", name, name))
		}
	}
}

func (s *Source) addPipe(ctx context.Context, name string, pipe io.Reader) error {
	f := &file{name: name}
	if err := s.spool(ctx, f, pipe); err != nil {
		return err
	}
	return s.addFile(ctx, f)
}

// spool makes a temporary copy of content, from which f is then read.
func (s *Source) spool(ctx context.Context, f *file, content io.Reader) error {
	spool, err := os.CreateTemp(s.options.TempDir, "parka-input-")
	if err != nil {
		return fmt.Errorf("%s needs a temporary copy: %w", f.name, err)
	}
	s.spools = append(s.spools, spool)
	// Where an open file can be removed, not even a kill leaves it behind. Elsewhere Close does it.
	_ = os.Remove(spool.Name())
	// A read from a pipe cannot be interrupted, so the copy is left to fail on the closed spool.
	var size int64
	done := make(chan error, 1)
	go func() {
		var err error
		size, err = io.Copy(struct{ io.Writer }{spool}, content)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-done:
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", f.name, err)
	}
	f.spool, f.size, f.compression = spool, size, ""
	return nil
}
