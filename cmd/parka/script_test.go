package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	// The race detector sleeps for a second at each exit, and the scripts start thousands of processes.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE")); err != nil {
		log.Fatal(err)
	}
	testscript.Main(m, map[string]func(){"parka": main})
}

// TestScripts runs the real program. Besides testscript's commands there are:
//
//	exits CODE ARGS...   runs parka and wants that exit code
//	rows FILE ARGS...    runs parka and wants the lines of FILE, in any order
//	field NAME           sets $NAME to that field of the first JSON line printed
//
// A script in testdata/every runs on each kind of table, named by $TYPE and $FORMAT.
func TestScripts(t *testing.T) {
	run := func(t *testing.T, folder, kind string) {
		t.Parallel()
		testscript.Run(t, testscript.Params{
			Dir:                 folder,
			RequireExplicitExec: true,
			Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "rows": rows, "field": field},
			Setup: func(env *testscript.Env) error {
				tableType, format, _ := strings.Cut(kind, "-")
				env.Setenv("TYPE", tableType)
				env.Setenv("FORMAT", format)
				return nil
			},
		})
	}
	t.Run("once", func(t *testing.T) { run(t, "testdata", "") })
	for _, kind := range []string{"mor-parquet", "cow-parquet", "mor-lance", "cow-lance"} {
		t.Run(kind, func(t *testing.T) { run(t, "testdata/every", kind) })
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("parka", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func rows(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("parka", args[1:]...))
	got, want := slices.Sorted(strings.Lines(ts.ReadFile("stdout"))), slices.Sorted(strings.Lines(ts.ReadFile(args[0])))
	if !slices.Equal(got, want) {
		ts.Fatalf("want the lines of %s:\n%s", args[0], strings.Join(want, ""))
	}
}

func field(ts *testscript.TestScript, _ bool, args []string) {
	var object map[string]any
	ts.Check(json.NewDecoder(strings.NewReader(ts.ReadFile("stdout"))).Decode(&object))
	value := object[args[0]]
	if list, ok := value.([]any); ok {
		value = list[0]
	}
	ts.Setenv(args[0], value.(string))
}
