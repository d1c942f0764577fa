// Package parka_test holds the checks that concern the whole module.
package parka_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/parkalake/parka/"

// rooms lists the packages from the top down, as docs/design.md draws them.
// A package may import only those on later lines, and those below its own folder.
var rooms = []string{
	"cmd/parka examples",
	"sink/kafka sink/pulsar sink/internal/replay",
	"sink",
	"sink/internal/rows",
	"sink/internal/message",
	"sink/internal/wire sink/internal/registry sink/internal/group",
	"catalog/glue catalog/hive",
	"catalog",
	"table internal/inspect",
	"table/internal/metadata",
	"table/internal/write table/internal/scan table/internal/compact table/internal/create table/internal/adopt " +
		"table/internal/cluster table/internal/clean table/internal/archive table/internal/undo table/internal/verify " +
		"table/internal/maintain table/internal/health table/internal/readers table/internal/purge",
	"table/internal/commit",
	"table/internal/retention",
	"table/internal/snapshot table/internal/lock",
	"internal/index internal/timelinewrite",
	"internal/sliceio",
	"internal/basefile internal/keycache",
	"filegroup",
	"internal/digest",
	"timeline",
	"internal/history",
	"formats/input",
	"internal/output",
	"formats/logfile",
	"formats/parquet formats/lance formats/hfile internal/avrocodec internal/avrofile",
	"internal/keygen internal/structs",
	"internal/config internal/merge internal/expr",
	"internal/conform",
	"internal/text internal/testrows",
	"schema internal/simstore internal/spill",
	"storage vector variant internal/columns internal/keyset internal/bloom internal/parallel",
	"internal/errs internal/jsonspan internal/suggest internal/plural internal/layout internal/pinned internal/progress",
}

// roomOf returns the longest listed folder that holds a package, and its line.
func roomOf(path string) (room string, line int) {
	for i, folders := range rooms {
		for folder := range strings.FieldsSeq(folders) {
			if strings.HasPrefix(path+"/", folder+"/") && len(folder) > len(room) {
				room, line = folder, i
			}
		}
	}
	return room, line
}

func goList(t *testing.T, args ...string) []string {
	// The test cache knows only of the files that this process looks at.
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && len(path) > 1 && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		return err
	})
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	for _, listed := range goList(t, "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...") {
		paths := strings.Fields(listed)
		importer := strings.TrimPrefix(paths[0], module)
		room, line := roomOf(importer)
		if room == "" {
			t.Errorf("%s is in no room", importer)
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			if otherRoom, otherLine := roomOf(imported); ours && otherRoom != room && otherLine <= line {
				t.Errorf("%s imports %s, which is not below it", importer, imported)
			}
		}
	}
}

func TestACatalogIsLinkedOnlyWhereItIsImported(t *testing.T) {
	const thrift, glue = "github.com/apache/thrift", "github.com/aws/aws-sdk-go-v2/service/glue"
	for importer, unwanted := range map[string][]string{
		"./table": {thrift, glue, module + "catalog"}, "./catalog": {thrift, glue}, "./catalog/hive": {glue}, "./catalog/glue": {thrift},
	} {
		for _, linked := range goList(t, "-deps", importer) {
			if slices.ContainsFunc(unwanted, func(prefix string) bool { return strings.HasPrefix(linked, prefix) }) {
				t.Errorf("%s links %s", importer, linked)
			}
		}
	}
}

func TestTheLibraryLinksNoRPCOrCommandLineCode(t *testing.T) {
	linked := goList(t, "-deps", "./table")
	for _, unwanted := range []string{"google.golang.org/grpc", "github.com/spf13/cobra", module + "formats/input", module + "sink", "github.com/bufbuild/protocompile", "github.com/twmb/franz-go/pkg/kgo", "github.com/apache/pulsar-client-go/pulsar"} {
		if slices.Contains(linked, unwanted) {
			t.Errorf("package table links %s", unwanted)
		}
	}
}
