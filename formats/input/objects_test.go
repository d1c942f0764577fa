package input

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/simstore/fakes3"
	"github.com/parkalake/parka/storage"
)

func TestObjectsPrefixesAndGlobs(t *testing.T) {
	fakes3.Serve(t, fakes3.Handler(t))
	bucket := must(storage.At("s3://lake"))
	for key, content := range map[string]string{
		"in/a.csv": "n\n1\n", "in/b [1].csv": "n\n2\n", "in/deep/c.jsonl.gz": gzipped(`{"n":3}`), "in/empty.csv": "",
		"in/_SUCCESS": "?", "in/_tmp/d.csv": "n\n4\n", "input.csv": "n\n5\n", "t/.hoodie/hoodie.properties": "x", "t/a.csv": "n\n6\n",
	} {
		must(0, storage.WriteFile(t.Context(), bucket, key, []byte(content), storage.CreateOptions{}))
	}
	for location, contents := range map[string]string{
		"s3://lake/in/a.csv": "1", "s3a://lake/in/b [1].csv": "2", "s3://lake/in": "1 2 3", "s3://lake/in/": "1 2 3",
		"s3://lake/in/*.csv": "1 2", "s3://lake/i?/*": "1 2 3", "s3://lake/in/_t*": "4", "s3://lake/*.csv": "5",
	} {
		load(t, nil, Options{}, location).want(t, piped(t, nil, Options{}, "n\n"+strings.ReplaceAll(contents, " ", "\n")).rows())
	}
	for location, message := range map[string]string{
		"s3://lake/in/*.tsv": "no file matches", "s3://lake/t": "s3://lake/t: the folder is a table",
	} {
		load(t, nil, Options{}, location).wantRefusal(t, message)
	}
	if err := load(t, nil, Options{}, "s3://lake/i").err; !errors.Is(err, fs.ErrNotExist) || !errors.Is(err, errs.ErrBadInput) {
		t.Errorf("half a name: got %v", err)
	}
}
