package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parkalake/parka/table"
)

// setUpCompletion comes after every command has been added.
func setUpCompletion(root *cobra.Command) {
	for _, command := range root.Commands() {
		command.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			if complete := completionOf(command, flag); complete != nil {
				_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // fails if the command has its own
			}
		})
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short, completion.Long = "Print a script that completes commands in a shell", ""
	completion.Example = `  source <(parka completion bash)
  parka completion zsh > "${fpath[1]}/_parka"
  parka completion fish > ~/.config/fish/completions/parka.fish`
	for _, shell := range completion.Commands() {
		shell.Short, shell.Example = "Print the script for "+shell.Name(), "  parka completion "+shell.Name()
	}
}

// completionOf goes by the name that a flag's help gives its value.
func completionOf(command *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	var choices []string
	switch value, _ := pflag.UnquoteUsage(flag); {
	case value == "COLUMNS" || value == "COLUMN" || flag.Name == "column":
		return completeColumns
	case flag.Name == "format" && command.Flags().Lookup("output") != nil:
		choices = rowFormats
	case strings.Contains(value, "|") && value != strings.ToUpper(value):
		for choice := range strings.SplitSeq(value, "|") {
			choices = append(choices, choice[:strings.IndexAny(choice+"N", "N[")]) // bucket:N[:FIELDS] is bucket:
		}
	default:
		return nil
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

// completeColumns leaves a table in a bucket alone, since a key press must not wait for the network.
func completeColumns(command *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 || isURL(args[0]) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	t, err := table.Open(command.Context(), args[0], table.Options{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer t.Close()
	if about, err := t.Describe(command.Context()); err == nil {
		earlier := typed[:strings.LastIndexByte(typed, ',')+1]
		for _, name := range about.Schema.Names() {
			names = append(names, earlier+name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
