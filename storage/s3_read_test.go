package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/parkalake/parka/internal/simstore/fakes3"
	"github.com/parkalake/parka/storage"
)

func TestS3JoinsSmallReads(t *testing.T) {
	var requests tally
	store, content := openS3(t, requests.meddle), noise(8<<20)
	put(t, store, "small", "abc")
	put(t, store, "f.parquet", string(content))
	requests.wantAtMost(t, 1, "a small file", func() { wantContent(t, store, "small", []byte("abc")) })
	var file storage.Reader
	requests.wantAtMost(t, 1, "a footer", func() {
		file = must(store.Open(t.Context(), "f.parquet"))
		must(file.ReadAt(make([]byte, 100<<10), file.Size()-100<<10))
	})
	requests.wantAtMost(t, 1, "neighbouring columns", func() {
		for column := range int64(20) {
			must(file.ReadAt(make([]byte, 30<<10), 5<<20+column*40<<10))
		}
	})
	requests.wantAtMost(t, 5, "a file in small reads", func() {
		if !bytes.Equal(must(io.ReadAll(io.NewSectionReader(file, 0, file.Size()))), content) {
			t.Error("the bytes differ")
		}
	})
}

func TestS3ReadsAheadWithinABudget(t *testing.T) {
	var asked atomic.Value
	store := openS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		asked.Store(r.Header.Get("Range"))
		server.ServeHTTP(w, r)
	})
	put(t, store, "f", string(noise(2<<20)))
	readsAhead := func() (storage.Reader, bool) {
		file := must(store.Open(t.Context(), "f"))
		must(file.ReadAt(make([]byte, 1), 1<<20))
		return file, asked.Load() != "bytes=1048576-1048576"
	}
	var held []storage.Reader
	for file, ahead := readsAhead(); ahead; file, ahead = readsAhead() {
		if held = append(held, file); len(held) > 128 {
			t.Fatal("open files hold more than 128 MiB")
		}
	}
	must(0, held[0].Close())
	if _, ahead := readsAhead(); !ahead {
		t.Error("closing a file frees nothing")
	}
}

func TestS3NeverMixesTwoVersionsOfAFile(t *testing.T) {
	store, content := openS3(t, nil), noise(1<<20)
	put(t, store, "f", string(content))
	file := must(store.Open(t.Context(), "f"))
	slices.Reverse(content)
	put(t, store, "f", string(content))
	if _, err := file.ReadAt(content, 0); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("after a rewrite: got %v", err)
	}
	must(0, store.Delete(t.Context(), "f"))
	if _, err := file.ReadAt(content, 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after a delete: got %v", err)
	}
}

func TestS3ResumesABodyThatBreaksOff(t *testing.T) {
	var allowed atomic.Int64
	allowed.Store(100 << 10)
	store := openS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := swallow(r, server)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Next(int(allowed.Load())))
		if w.(http.Flusher).Flush(); reply.Body.Len() > 0 {
			hangUp()
		}
	})
	content := noise(1 << 20)
	put(t, store, "f.parquet", string(content))
	wantContent(t, store, "f.parquet", content)

	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	file := must(must(storage.At(store.Location(""))).Open(t.Context(), "f.parquet"))
	allowed.Store(0)
	if _, err := file.ReadAt(content, 0); err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want an error that does not pass for a short file", err)
	}
}

func TestS3RefusesAServerThatIgnoresRanges(t *testing.T) {
	store := inProcess(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("Range")
		server.ServeHTTP(w, r)
	})
	put(t, store, "f", string(noise(1<<20)))
	if _, err := storage.ReadFile(t.Context(), store, "f"); err == nil || !strings.Contains(err.Error(), "range") {
		t.Errorf("got %v", err)
	}
}

func TestS3ListsInPagesAndJumpsOverASkippedFolder(t *testing.T) {
	var requests tally
	store := openS3(t, requests.meddle)
	files := 2100
	if *realS3 == "" { // short pages are quicker to fill
		files, store = 21, inProcess(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Has("list-type") {
				r.URL.RawQuery += "&max-keys=10"
			}
			requests.meddle(w, r, server)
		})
	}
	for i := range files {
		put(t, store, fmt.Sprintf("m/é %04d", i), "")
	}
	for _, path := range []string{"a", "m0", "z/f"} {
		put(t, store, path, "")
	}
	if got := must(store.List(t.Context(), "m")); len(got) != files || got[files-1].Name != fmt.Sprintf("é %04d", files-1) {
		t.Errorf("listed %d of %d files", len(got), files)
	}
	requests.wantAtMost(t, 2, "a tree", func() { wantTree(t, store.(storage.TreeLister), "", "m", "a", "m0", "z/f") })
	must(0, store.Delete(t.Context(), "m"))
	wantListing(t, store, "", "a:0", "m0:0", "z/")
}

func TestS3TakesFolderMarkersForNoFiles(t *testing.T) {
	store := openS3(t, nil)
	for _, marker := range []string{"/", "/p/", "/p/q/", "/p_$folder$"} {
		must(rawClient(t).PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String(fakes3.Bucket), Key: aws.String(keyOf(store) + marker)}))
	}
	put(t, store, "p/q/f", "x")
	wantListing(t, store, "", "p/")
	wantListing(t, store, "p", "q/")
	wantListing(t, store, "p/q", "f:1")
	wantTree(t, store.(storage.TreeLister), "", "", "p/q/f")
	must(0, store.Delete(t.Context(), "p"))
	wantListing(t, store, "")
}
