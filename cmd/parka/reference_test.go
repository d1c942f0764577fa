package main

//go:generate go test -run "TestTheReferenceIsCurrent|TestCommandsAndFlagsKeepTheirPromises" . -update

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/parkalake/parka/internal/pinned"
)

func TestCommandsAndFlagsKeepTheirPromises(t *testing.T) {
	var lines []string
	for _, command := range allCommands(new(app).rootCommand()) {
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			lines = append(lines, command.CommandPath()+" --"+flag.Name+" "+flag.Value.Type())
			if flag.Shorthand != "" {
				lines = append(lines, command.CommandPath()+" -"+flag.Shorthand+" --"+flag.Name)
			}
		})
	}
	pinned.Promises(t, "../../api/cli.txt", lines)
}

func TestTheReferenceIsCurrent(t *testing.T) {
	root := new(app).rootCommand()
	page := "# Commands\n\n`go generate ./...` makes this page from the program's help. [Command line](cli.md) has the conventions that all commands share.\n\n"
	page += "| | Commands |\n|---|---|\n"
	sections := ""
	for _, group := range groupsOf(root) {
		var links []string
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[%s](#%[1]s)", command.Name()))
				sections += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", command.Name(), helpText(command, false))
			}
		}
		page += fmt.Sprintf("| %s | %s |\n", strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", "))
	}
	page += "\nEvery command takes:\n\n```text\n" + flagList(root.PersistentFlags()) + "```\n"
	pinned.Text(t, "../../docs/commands.md", page+sections)
}
