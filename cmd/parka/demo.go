package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed demodata
var demoData embed.FS

const demoTable = "trips"

var demoFiles = []string{"trips.jsonl", "changes.csv"}

var demoSteps = []struct {
	comment string
	args    []string
}{
	{"Load a file. The table is made from its columns.", []string{
		"upsert", demoTable, "trips.jsonl", "--key", "id", "--ordering", "ts", "--partition-by", "city",
		"--vector-columns", "embedding:3", "--variant-columns", "details",
	}},
	{"t1 changes, t2's change comes too late, t5 moves to Lima, and t6 is new.", []string{"upsert", demoTable, "changes.csv"}},
	{"Delete by filter.", []string{"delete", demoTable, "--where", "fare is null"}},
	{"The changes lie in logs, which a read merges.", []string{"files", demoTable}},
	{"", []string{"scan", demoTable}},
	{"Compaction folds the logs into new Parquet files.", []string{"compact", demoTable}},
	{"Query inside the JSON column.", []string{"scan", demoTable, "--where", "details.tip > 5", "--columns", "id,fare,details.tip"}},
	{"Find the nearest embeddings.", []string{"search", demoTable, "--column", "embedding", "--vector", "[1,0,0]", "--top", "2", "--columns", "id,city"}},
	{"Each step was one Hudi commit, which Spark can read and build on.", []string{"timeline", demoTable}},
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Load, update, delete, compact and query a small table",
		Long: `Run the main job on built-in data, printing each command first. The files and the
table stay in DIR, which is a new temporary folder by default.`,
		Example: `  parka demo
  parka demo playground`,
		Args: arguments("[DIR]"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				args = []string{""}
				if args[0], err = os.MkdirTemp("", "parka-demo-"); err != nil {
					return err
				}
			}
			return a.demo(command.Context(), args[0])
		},
	}
}

func (a *app) demo(ctx context.Context, folder string) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	if err := layOutDemo(folder); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "$ cd", shellWord(folder))
	for _, step := range demoSteps {
		if fmt.Fprintln(a.stdout); step.comment != "" {
			fmt.Fprintln(a.stdout, "#", step.comment)
		}
		fmt.Fprintln(a.stdout, commandLine(step.args))
		args := slices.Clone(step.args)
		for i, arg := range args {
			if arg == demoTable || slices.Contains(demoFiles, arg) {
				args[i] = filepath.Join(folder, arg)
			}
		}
		if err := (&app{stdout: a.stdout, stderr: a.stdout, forPeople: true}).run(ctx, args); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(a.stdout, "\nThe table is at", filepath.Join(folder, demoTable))
	return err
}

// layOutDemo overwrites nothing.
func layOutDemo(folder string) error {
	for _, name := range append([]string{demoTable}, demoFiles...) {
		if _, err := os.Lstat(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is in the way of the demo; give another folder, or none", filepath.Join(folder, name))
		}
	}
	files, err := fs.Sub(demoData, "demodata")
	if err != nil {
		return err
	}
	return os.CopyFS(folder, files)
}

// commandLine spells a command as a shell takes it, folded for a narrow terminal.
func commandLine(args []string) string {
	const width = 76
	lines := []string{"$ parka"}
	for i, arg := range args {
		word, last := shellWord(arg), len(lines)-1
		if isFlag := strings.HasPrefix(arg, "--"); isFlag && len(lines[last])+len(word)+len(args[i+1])+2 > width {
			lines = append(lines, "   ")
			last++
		}
		lines[last] += " " + word
	}
	return strings.Join(lines, " \\\n")
}

func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
