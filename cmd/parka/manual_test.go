//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/parkalake/parka/internal/simstore/fakes3"
	"github.com/parkalake/parka/storage"
)

var (
	// shellBlock has commands, and perhaps after them some of their output.
	shellBlock = regexp.MustCompile("(?s)```(?:sh|bash|shell)\n(.*?)```(?:\\s*```text\n(.*?)```)?")
	// checkoutCommand needs the checkout, and would run this test again.
	checkoutCommand = regexp.MustCompile(`(?m)^(?:go |\.ci/)[^#\n]*`)
	anyURL          = regexp.MustCompile(`\w+://[^/\s'"]*`)
)

const manualKafka = "kafka://localhost:9092"

// TestTheManualsCommandsRun runs each page in a folder of its own, which starts with testdata/manual.
func TestTheManualsCommandsRun(t *testing.T) {
	for _, page := range []string{"README.md", "docs/getting-started.md"} {
		t.Run(page, func(t *testing.T) {
			blocks := shellBlock.FindAllStringSubmatch(fromCheckout(t, page), -1)
			if len(blocks) == 0 {
				t.Fatal("no commands found")
			}
			folder := t.TempDir()
			check(t, os.CopyFS(folder, os.DirFS("testdata/manual")))
			t.Setenv("PARKA_CACHE_DIR", t.TempDir())
			t.Setenv("TMPDIR", t.TempDir())
			serveSparkTable(t, "s3://"+fakes3.Bucket+"/orders")
			kafka := serveTopic(t, "shop.public.items")
			for _, block := range blocks {
				runBlock(t, folder, strings.ReplaceAll(runnable(t, block[1]), manualKafka, kafka), block[2])
			}
		})
	}
}

func fromCheckout(t *testing.T, paths ...string) (text string) {
	for _, path := range paths {
		content, err := os.ReadFile(filepath.Join("../..", path))
		check(t, err)
		text += string(content)
	}
	return text
}

// runnable leaves out the commands that CI itself runs, and refuses a server that the test does not have.
func runnable(t *testing.T, script string) string {
	ci := fromCheckout(t, ".ci/run", ".ci/install", ".github/workflows/ci.yml")
	for _, command := range checkoutCommand.FindAllString(script, -1) {
		if !strings.Contains(ci, strings.TrimSpace(command)+"\n") {
			t.Errorf("CI does not run %s", command)
		}
	}
	script = checkoutCommand.ReplaceAllString(script, "")
	for _, url := range anyURL.FindAllString(script, -1) {
		if url != manualKafka && url != "s3://"+fakes3.Bucket {
			t.Fatalf("this test has no server for %s", url)
		}
	}
	return script
}

func runBlock(t *testing.T, folder, script, want string) {
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Dir = folder
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s%v: %s", script, err, out)
	}
	for line := range strings.Lines(want) {
		if !strings.Contains("\n"+string(out), "\n"+line) {
			t.Errorf("%sdoes not print\n%sbut\n%s", script, line, out)
		}
	}
}

func serveSparkTable(t *testing.T, location string) {
	fakes3.Serve(t, fakes3.Handler(t))
	bucket, err := storage.At(location)
	check(t, err)
	files := os.DirFS(filepath.Join(unpack(t, "../../testdata/spark/v9_mor_replace.tar.gz"), "table"))
	check(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		check(t, err)
		return storage.WriteFile(t.Context(), bucket, path, content, storage.CreateOptions{})
	}))
}

func serveTopic(t *testing.T, topic string) (url string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic))
	check(t, err)
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	check(t, err)
	defer producer.Close()
	for id := range 3 {
		record := &kgo.Record{Topic: topic, Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: fmt.Appendf(nil, `{"id":%d,"name":"item"}`, id)}
		check(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
	return "kafka://" + cluster.ListenAddrs()[0]
}
