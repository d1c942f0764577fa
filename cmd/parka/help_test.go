package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func allCommands(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, sub := range command.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

// shellWords finds the words of a line, quotes and all.
var shellWords = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)

// parkaArguments returns what a shell would give to the first parka on a line, if there is one.
func parkaArguments(line string) (args []string, found bool) {
	for _, word := range shellWords.FindAllString(line, -1) {
		switch {
		case !found:
			found = word == "parka" || word == "<(parka"
		case strings.ContainsAny(word[:1], "#|<>&;"):
			return args, true
		default:
			args = append(args, strings.Trim(word, `"')`))
		}
	}
	return args, found
}

func TestEveryCommandHasExamplesThatItTakes(t *testing.T) {
	for _, command := range allCommands(new(app).rootCommand()) {
		own := 0
		for line := range strings.Lines(strings.ReplaceAll(command.Example, "\\\n", "")) {
			args, found := parkaArguments(line)
			if !found {
				continue
			}
			named, rest, err := new(app).rootCommand().Find(args)
			if err == nil {
				err = named.ParseFlags(rest)
			}
			if err == nil {
				err = named.ValidateArgs(named.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			} else if strings.HasPrefix(named.CommandPath(), command.CommandPath()) {
				own++
			}
		}
		if own == 0 {
			t.Errorf("%s has no example", command.CommandPath())
		}
	}
}

func TestHelpFitsThePage(t *testing.T) {
	for _, command := range allCommands(new(app).rootCommand()) {
		for line := range strings.SplitSeq(helpText(command, true), "\n") {
			if len([]rune(line)) > pageWidth {
				t.Errorf("%s: %s", command.CommandPath(), line)
			}
		}
	}
}
