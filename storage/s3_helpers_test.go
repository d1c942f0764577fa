package storage_test

import (
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/parkalake/parka/internal/simstore/fakes3"
	"github.com/parkalake/parka/storage"
)

var realS3 = flag.String("s3", "", "run the S3 tests on the server at this URL, whose keys are testkey and testsecret, instead of in process")

// A meddler stands between the client and the server.
type meddler func(w http.ResponseWriter, r *http.Request, server http.Handler)

// openS3 returns an empty table's storage. The meddler may be nil.
func openS3(t *testing.T, meddle meddler) storage.Storage {
	server := fakes3.Handler(t)
	if *realS3 != "" {
		server = proxyTo(must(url.Parse(*realS3)))
	}
	fakes3.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle == nil || r.URL.Path == "/"+fakes3.Bucket && r.Method == http.MethodPut {
			server.ServeHTTP(w, r)
		} else {
			meddle(w, r, server)
		}
	}))
	if *realS3 != "" {
		_, err := rawClient(t).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(fakes3.Bucket)})
		if err != nil && !strings.Contains(err.Error(), new(types.BucketAlreadyOwnedByYou).ErrorCode()) {
			t.Fatal(err)
		}
	}
	return must(storage.At("s3://" + fakes3.Bucket + "/my tables/" + rand.Text()))
}

// proxyTo keeps a request's signature valid, and passes a dropped connection on.
func proxyTo(target *url.URL) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target); r.Out.Host = r.In.Host },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}
}

// inProcess is openS3 for a meddler that alters what the client has signed.
func inProcess(t *testing.T, meddle meddler) storage.Storage {
	server := fakes3.Handler(t)
	fakes3.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, server) }))
	return must(storage.At("s3://" + fakes3.Bucket + "/table"))
}

func rawClient(t *testing.T) *s3.Client {
	return s3.NewFromConfig(must(config.LoadDefaultConfig(t.Context())), func(o *s3.Options) {
		o.Region, o.UsePathStyle, o.RequestChecksumCalculation = "us-east-1", true, aws.RequestChecksumCalculationWhenRequired
	})
}

func keyOf(store storage.Storage) string {
	return strings.TrimPrefix(store.Location(""), "s3://"+fakes3.Bucket+"/")
}

func hangUp() { panic(http.ErrAbortHandler) }

// swallow lets a request take effect, and keeps its reply.
func swallow(r *http.Request, server http.Handler) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(must(io.ReadAll(r.Body))))
	server.ServeHTTP(reply, r)
	return reply
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>as the test says</Message></Error>", code)
}

// tally counts requests.
type tally struct {
	mu    sync.Mutex
	count int
}

func (c *tally) meddle(w http.ResponseWriter, r *http.Request, server http.Handler) {
	c.next()
	server.ServeHTTP(w, r)
}

// next returns 1 the first time.
func (c *tally) next() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	return c.count
}

func (c *tally) wantAtMost(t *testing.T, most int, what string, do func()) {
	t.Helper()
	before := c.next()
	do()
	if made := c.next() - before - 1; made > most || made == 0 {
		t.Errorf("%s took %d requests, want 1 to %d", what, made, most)
	}
}

func writeTemp(t *testing.T, content string) string {
	name := t.TempDir() + "/file"
	must(0, os.WriteFile(name, []byte(content), 0o600))
	return name
}
