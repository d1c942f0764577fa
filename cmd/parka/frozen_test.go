package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unpack(t *testing.T, archive string) (folder string) {
	packed, err := os.ReadFile(archive)
	check(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	files := fstest.MapFS{}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			folder = t.TempDir()
			check(t, os.CopyFS(folder, files))
			return folder
		}
		check(t, err)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(entries)
			check(t, err)
			files[header.Name] = &fstest.MapFile{Data: content}
		}
	}
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestTablesThatParkaHasWrittenStillOpen(t *testing.T) {
	archives, _ := filepath.Glob("testdata/frozen/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("no tables found")
	}
	for _, archive := range archives {
		folder := unpack(t, archive)
		run := func(verb string, args ...string) []string {
			var out strings.Builder
			check(t, (&app{stdout: &out, stderr: io.Discard}).run(t.Context(), append([]string{verb, filepath.Join(folder, "table")}, args...)))
			return sortedLines(out.String())
		}
		rows := filepath.Join(folder, "rows.jsonl")
		want, err := os.ReadFile(rows)
		check(t, err)
		if got := run("scan", "--meta"); !slices.Equal(got, sortedLines(string(want))) {
			t.Errorf("%s now reads as %s", archive, got)
		}
		before := run("scan")
		run("upsert", rows)
		run("compact")
		if after := run("scan", "--read-optimized"); !slices.Equal(after, before) {
			t.Errorf("%s: writing its own rows again made them %s", archive, after)
		}
	}
}
