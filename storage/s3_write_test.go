package storage_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/storage"
)

// once meddles with the first request that matches.
func once(matches func(*http.Request) bool, meddle meddler) meddler {
	var done atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if matches(r) && done.CompareAndSwap(false, true) {
			meddle(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

// names matches the request that gives the file f its content.
func names(r *http.Request) bool {
	query := r.URL.Query()
	return strings.HasSuffix(r.URL.Path, "/f") && (r.Method == http.MethodPut && !query.Has("uploadId") || r.Method == http.MethodPost && query.Has("uploadId"))
}

var mishaps = map[string]meddler{
	"a lost reply":   func(_ http.ResponseWriter, r *http.Request, server http.Handler) { swallow(r, server); hangUp() },
	"a lost request": func(http.ResponseWriter, *http.Request, http.Handler) { hangUp() },
	"a failure after the effect": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		swallow(r, server)
		refuse(w, r, http.StatusInternalServerError, "InternalError")
	},
	"throttling": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
	},
	"a conflict": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		refuse(w, r, http.StatusConflict, "ConditionalRequestConflict")
	},
}

func TestS3TellsItsOwnObjectFromAnothers(t *testing.T) {
	ifAbsent, content := storage.CreateOptions{IfAbsent: true}, []byte("same")
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			store := openS3(t, once(names, mishap))
			must(0, storage.WriteFile(t.Context(), store, "f", content, ifAbsent))

			store = openS3(t, once(names, mishap))
			swapper := store.(storage.Swapper)
			must(swapper.Swap(t.Context(), "f", []byte("next"), must(swapper.Swap(t.Context(), "f", content, ""))))

			var seen tally
			store = openS3(t, once(func(r *http.Request) bool { return names(r) && seen.next() == 2 }, mishap))
			put(t, store, "f", string(content))
			if err := storage.WriteFile(t.Context(), store, "f", content, ifAbsent); !errors.Is(err, fs.ErrExist) {
				t.Errorf("another's object with the same bytes: got %v", err)
			}
		})
	}
}

func TestS3DoesNotCallASwapRefusedThatMayHaveHappened(t *testing.T) {
	for _, tookEffect := range []bool{false, true} {
		var swapper storage.Swapper
		swapper = openS3(t, once(names, func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
			if tookEffect {
				swallow(r, server)
			}
			_, version, _ := swapper.ReadVersion(t.Context(), "f")
			must(swapper.Swap(t.Context(), "f", []byte("theirs"), version))
			hangUp()
		})).(storage.Swapper)
		if _, err := swapper.Swap(t.Context(), "f", []byte("ours"), ""); err == nil || errors.Is(err, storage.ErrChanged) == tookEffect {
			t.Errorf("took effect: %t; got %v", tookEffect, err)
		}
	}
}

func TestS3CompletesAnUploadWhoseReplyIsLost(t *testing.T) {
	store, content := openS3(t, once(names, mishaps["a lost reply"])), noise(9<<20)
	must(0, stream(t.Context(), store, "f", content, storage.CreateOptions{IfAbsent: true}))
	wantContent(t, store, "f", content)
}

func TestS3AbortsAnUploadThatFails(t *testing.T) {
	content := noise(17 << 20)
	for _, want := range []error{fs.ErrPermission, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var aborted atomic.Bool
		store := openS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Get("partNumber") == "2" {
				if errors.Is(want, context.Canceled) {
					cancel()
					hangUp() // a refusal could reach the client before its cancellation does
				}
				refuse(w, r, http.StatusForbidden, "AccessDenied")
				return
			}
			aborted.CompareAndSwap(false, r.Method == http.MethodDelete && r.URL.Query().Has("uploadId"))
			server.ServeHTTP(w, r)
		})
		if err := stream(ctx, store, "f", content, storage.CreateOptions{}); !errors.Is(err, want) || !aborted.Load() {
			t.Errorf("got %v, want %v; aborted: %t", err, want, aborted.Load())
		}
		wantListing(t, store, "")
		cancel()
	}
}

func TestS3SendsPartsSideBySideAndMakesTheWriterWait(t *testing.T) {
	var arrived tally
	var written, writtenWhenFull atomic.Int64
	full := make(chan struct{})
	store := openS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !r.URL.Query().Has("partNumber") {
			server.ServeHTTP(w, r)
			return
		}
		if arrived.next() == 4 {
			writtenWhenFull.Store(written.Load())
			close(full)
		}
		<-full
		refuse(w, r, http.StatusForbidden, "AccessDenied")
	})
	file, piece := must(store.Create(t.Context(), "f", storage.CreateOptions{})), make([]byte, 1<<20)
	defer file.Abort()
	for err := error(nil); err == nil; written.Add(1) {
		_, err = file.Write(piece)
	}
	if held := writtenWhenFull.Load(); held > 40 || file.Commit() == nil {
		t.Errorf("the writer held %d MiB, or committed a file without its parts", held)
	}
}

func TestS3RefusesAServerThatMishandlesConditions(t *testing.T) {
	for _, header := range []string{"If-None-Match", "If-Match"} {
		for flaw, meddle := range map[string]meddler{
			"ignores": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				r.Header.Del(header)
				server.ServeHTTP(w, r)
			},
			"does not implement": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				refuse(w, r, http.StatusNotImplemented, "NotImplemented")
			},
		} {
			store := inProcess(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Header.Get(header) == "" {
					server.ServeHTTP(w, r)
				} else {
					meddle(w, r, server)
				}
			})
			_, swapping := store.(storage.Swapper).Swap(t.Context(), "lock", nil, "")
			for _, err := range []error{swapping, storage.WriteFile(t.Context(), store, "f", nil, storage.CreateOptions{IfAbsent: true})} {
				wantError(t, err, errs.ErrUnsupported, flaw+" conditional writes ("+header+")")
			}
			wantNoObjects(t)
		}
	}
}

func TestS3TestsConditionsOnce(t *testing.T) {
	var requests tally
	store := openS3(t, requests.meddle)
	for path, most := range []int{5 + 1 + 2, 1} { // a real server may drop a refused connection
		requests.wantAtMost(t, most, "a conditional write", func() {
			must(0, storage.WriteFile(t.Context(), store, string(rune('a'+path)), nil, storage.CreateOptions{IfAbsent: true}))
		})
	}
}
