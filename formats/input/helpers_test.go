package input

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/output"
	"github.com/parkalake/parka/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// folder makes a folder of files, given as names and contents in turn.
func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(content)))
	must(0, w.Close())
	return out.String()
}

func zstded(content string) string {
	return string(must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))).EncodeAll([]byte(content), nil))
}

// encoded returns batches as Parka's own output.
func encoded(format string, batches ...arrow.RecordBatch) string {
	var out bytes.Buffer
	w := must(output.New(&out, format, batches[0].Schema(), output.Options{}))
	for _, batch := range batches {
		must(0, w.Write(batch))
	}
	must(0, w.Close())
	return out.String()
}

func column(name string, t schema.Type) schema.Field {
	return schema.Field{Name: name, Type: t, Nullable: true}
}

func table(fields ...schema.Field) *schema.Schema { return &schema.Schema{Fields: fields} }

var long, double, str = plain(schema.Long), plain(schema.Double), plain(schema.String)

// result is all that came of reading some input.
type result struct {
	schema  *schema.Schema
	batches []arrow.RecordBatch
	log     string
	err     error
}

// load reads paths into target, or into what they imply if that is nil.
func load(t testing.TB, target *schema.Schema, options Options, paths ...string) (r result) {
	var log bytes.Buffer
	defer func() { r.log = log.String() }()
	options.Logger = slog.New(slog.NewTextHandler(&log, nil))
	source, err := Open(t.Context(), paths, options)
	if err != nil {
		return result{err: err}
	}
	defer source.Close()
	if r.schema = target; target == nil {
		if r.schema, r.err = source.Infer(t.Context()); r.schema == nil {
			return r
		}
	}
	for batch, err := range source.Read(t.Context(), r.schema) {
		if r.err = err; err == nil {
			r.batches = append(r.batches, batch)
		}
	}
	return r
}

// piped reads content, which has no name to go by, from standard input.
func piped(t testing.TB, target *schema.Schema, options Options, content string) result {
	options.Stdin = strings.NewReader(content)
	return load(t, target, options, "-")
}

// rows gives the rows as JSON parted by spaces, or else the error.
func (r result) rows() string {
	if r.err != nil {
		return r.err.Error()
	}
	var all strings.Builder
	for _, batch := range r.batches {
		all.WriteString(encoded("jsonl", batch))
	}
	return strings.ReplaceAll(strings.TrimSpace(all.String()), "\n", " ")
}

func (r result) want(t *testing.T, rows string) {
	t.Helper()
	if got := r.rows(); got != rows {
		t.Errorf("\n got %s\nwant %s", got, rows)
	}
}

// wantRefusal expects bad input, and no other kind of error, with a remedy.
func (r result) wantRefusal(t *testing.T, message string) {
	t.Helper()
	bad, ok := errors.AsType[*errs.InputError](r.err)
	if !ok || errors.Is(r.err, errs.ErrCorrupt) || bad.File == "" || bad.Remedy == "" || !strings.Contains(r.err.Error(), message) {
		t.Errorf("\n got %.300s\nwant a refusal with %s", r.rows(), message)
	}
}
