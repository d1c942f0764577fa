package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table"
)

// app is one run of the program: its streams, and the flags that every command takes.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// forPeople prints rows as on a terminal, wherever they go.
	forPeople bool

	json, quiet, verbose bool
	threads              int
	memory               string
	// budget is memory in bytes, or 0 for the default.
	budget int64
	// noMaintain is a flag of the commands that write.
	noMaintain bool
	// progress is nil unless a bar is shown.
	progress func(table.Progress)
}

func (a *app) run(ctx context.Context, args []string) error {
	root := a.rootCommand()
	root.SetArgs(args)
	started := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		started = true
		a.showProgress(command)
		return a.tuneRuntime()
	}
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		return usageError("%v\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	return err
}

func usageError(format string, args ...any) error { return errs.New(table.ErrInvalid, format, args...) }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "parka",
		Short: "Read and write Apache Hudi tables without a JVM",
		Long: `Parka reads and writes Apache Hudi tables without a JVM. TABLE is a folder, or a
file:// or s3:// URL. 'parka help COMMAND' explains a command.`,
		Example: `  parka demo
  parka upsert lake/trips trips.csv --key id --ordering ts
  parka scan lake/trips --where "fare > 20"`,
		Version:       thisBuild().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "print the version of this build")
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print results as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no messages but errors")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "also report retries and other detail")
	flags.IntVar(&a.threads, "threads", 0, "use at most `N` cores (default all)")
	flags.StringVar(&a.memory, "memory", "", "aim to stay under `SIZE`, such as 512MiB")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{a.createCommand(), a.adoptCommand(), a.configCommand(), a.syncCommand()}},
		{"Write:", []*cobra.Command{a.upsertCommand(), a.insertCommand(), a.overwriteCommand(), a.deleteCommand(), a.sinkCommand()}},
		{"Read:", []*cobra.Command{a.scanCommand(), a.changesCommand(), a.getCommand(), a.searchCommand()}},
		{"Upkeep:", []*cobra.Command{a.compactCommand(), a.clusterCommand(), a.maintainCommand(), a.verifyCommand()}},
		{"Undo and erase:", []*cobra.Command{a.cleanCommand(), a.savepointCommand(), a.restoreCommand(), a.rollbackCommand(), a.purgeCommand()}},
		{"Look inside:", []*cobra.Command{a.describeCommand(), a.timelineCommand(), a.filesCommand(), a.inspectCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.demoCommand(), a.versionCommand())
	setUpCompletion(root)
	setUpHelp(root)
	return root
}

func (a *app) logger() *slog.Logger {
	level := slog.LevelInfo
	if a.quiet {
		level = slog.LevelError
	} else if a.verbose {
		level = slog.LevelDebug
	}
	return slog.New(messageHandler{to: a.stderr, level: level})
}

func (a *app) tableOptions() table.Options {
	return table.Options{Threads: a.threads, Memory: a.budget, Logger: a.logger(), Progress: a.progress, NoMaintain: a.noMaintain, AfterCommit: syncAfterCommit}
}

// onTable makes a command of work on the existing table that the first argument names.
func (a *app) onTable(work func(ctx context.Context, t *table.Table, rest []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		t, err := table.Open(command.Context(), args[0], a.tableOptions())
		if err != nil {
			return err
		}
		defer t.Close()
		return work(command.Context(), t, args[1:])
	}
}

// arguments wants the named arguments. The last may end in "..." and be in brackets, as in a usage line.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch last := len(names) - 1; {
		case len(args) <= last && names[len(args)][0] != '[':
			return errors.New("missing " + strings.TrimSuffix(names[len(args)], "..."))
		case len(args) > len(names) && (last < 0 || !strings.Contains(names[last], "...")):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		default:
			return nil
		}
	}
}
