package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Twins of each task, and commits that come too early, race with a writer in real processes.
func TestStepsRaceOnDisk(t *testing.T) {
	const groups, tasks = 6, 3
	folder := t.TempDir()
	table := filepath.Join(folder, "t")
	parka := func(args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), "parka", args...)
		command.Env = append(os.Environ(), "PARKA_CACHE_DIR="+filepath.Join(folder, "cache"))
		out, err := command.CombinedOutput()
		return string(out), err
	}
	must := func(args ...string) string {
		out, err := parka(append(args, "--quiet")...)
		if err != nil {
			t.Errorf("parka %v: %v: %s", args, err, out)
		}
		return out
	}
	upsert := func(version int) {
		rows, file := "id,part,version\n", filepath.Join(folder, "rows.csv")
		for id := range groups {
			rows += fmt.Sprintf("%d,%[1]d,%d\n", id, version)
		}
		check(t, os.WriteFile(file, []byte(rows), 0o600))
		must("upsert", table, file, "--key=id", "--partition-by=part")
	}
	upsert(0)
	upsert(1)
	var plan struct{ Instant string }
	check(t, json.Unmarshal([]byte(must("compact", table, "--plan", "--json")), &plan))
	var workers sync.WaitGroup
	for worker := range 3 * tasks {
		workers.Go(func() {
			must("compact", table, "--instant", plan.Instant, "--task", fmt.Sprint(worker%tasks, "/", tasks))
			if out, err := parka("compact", table, "--instant", plan.Instant, "--commit"); err != nil && !strings.Contains(out, "missing tasks") {
				t.Errorf("a commit: %v: %s", err, out)
			}
		})
	}
	upsert(2)
	workers.Wait()
	if base, merged := must("scan", table, "--read-optimized", "--where=version = 1", "--count"), must("scan", table, "--where=version = 2", "--count"); base != fmt.Sprintln(groups) || merged != base {
		t.Errorf("%s rows are compacted, and %s current", base, merged)
	}
	if left, _ := filepath.Glob(filepath.Join(table, ".hoodie", ".*", "2*")); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	must("verify", table)
}
