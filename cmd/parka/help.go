package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parkalake/parka/internal/suggest"
)

const pageWidth = 80

// setUpHelp comes after every command has been added.
func setUpHelp(root *cobra.Command) {
	root.SetHelpFunc(func(command *cobra.Command, _ []string) { fmt.Fprint(command.OutOrStdout(), helpText(command, true)) })
	root.SetFlagErrorFunc(suggestFlag)
	help := &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Explain a command",
		Example: `  parka help upsert`,
		RunE: func(_ *cobra.Command, args []string) error {
			command, _, err := root.Find(args)
			if err != nil {
				return usageError("%v", strings.TrimSpace(err.Error()))
			}
			return command.Help()
		},
	}
	for _, command := range root.Commands() {
		help.ValidArgs = append(help.ValidArgs, command.Name())
	}
	root.SetHelpCommand(help)
	root.InitDefaultHelpCmd()
}

// helpText fits the page's width.
func helpText(command *cobra.Command, withGlobalFlags bool) string {
	var page strings.Builder
	page.WriteString(reflow(cmp.Or(command.Long, command.Short+".")))
	section := func(title, text string) {
		if text != "" {
			page.WriteString("\n" + title + "\n" + text)
		}
	}
	if command.HasAvailableSubCommands() {
		section("Usage:", "  "+command.CommandPath()+" COMMAND [flags]\n")
	} else {
		section("Usage:", wrap(command.UseLine(), "  ", "      "))
	}
	section("Examples:", foldExamples(command.Example))
	for _, group := range groupsOf(command) {
		var list string
		for _, sub := range command.Commands() {
			if sub.GroupID == group.ID && !sub.Hidden {
				list += wrap(sub.Short, fmt.Sprintf("  %-12s", sub.Name()), strings.Repeat(" ", 14))
			}
		}
		section(group.Title, list)
	}
	section("Flags:", flagList(command.LocalFlags()))
	if withGlobalFlags {
		section("Global flags:", flagList(command.InheritedFlags()))
	}
	return page.String()
}

// groupsOf ends with one for the commands that are in no group.
func groupsOf(command *cobra.Command) []*cobra.Group {
	if len(command.Groups()) == 0 {
		return []*cobra.Group{{Title: "Commands:"}}
	}
	return append(slices.Clone(command.Groups()), &cobra.Group{Title: "Other:"})
}

// reflow wraps each paragraph anew, but for those with indented lines.
func reflow(text string) string {
	paragraphs := strings.Split(strings.TrimSpace(text), "\n\n")
	for i, paragraph := range paragraphs {
		if paragraphs[i] = paragraph + "\n"; !strings.Contains("\n"+paragraph, "\n ") && !strings.Contains("\n"+paragraph, "\n\t") {
			paragraphs[i] = wrap(paragraph, "", "")
		}
	}
	return strings.Join(paragraphs, "\n")
}

// wrap starts the first line with lead, and the others with indent.
func wrap(text, lead, indent string) string {
	var lines strings.Builder
	line, gap := lead, ""
	for word := range strings.FieldsSeq(text) {
		if gap != "" && len(line)+len(gap)+len(word) > pageWidth {
			lines.WriteString(line + "\n")
			line, gap = indent, ""
		}
		line, gap = line+gap+word, " "
	}
	return lines.String() + line + "\n"
}

// foldExamples puts a long command's comment above it, and breaks it before a flag.
func foldExamples(examples string) (folded string) {
	for line := range strings.Lines(examples) {
		line = strings.TrimRight(line, "\n")
		if command, comment, ok := strings.Cut(line, "  # "); ok && len(line) > pageWidth {
			folded, line = folded+wrap(comment, "  # ", "  # "), strings.TrimRight(command, " ")
		}
		for len(line) > pageWidth {
			at := strings.LastIndex(line[:pageWidth-len(` \`)+len(" --")], " --")
			if at <= len("     ") {
				break
			}
			folded, line = folded+line[:at]+" \\\n", "     "+line[at:]
		}
		folded += line + "\n"
	}
	return folded
}

func flagList(flags *pflag.FlagSet) (list string) {
	indent := strings.Repeat(" ", 28)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name := "  --" + flag.Name
		if flag.Shorthand != "" {
			name = "  -" + flag.Shorthand + ", --" + flag.Name
		}
		if value != "" {
			name += " " + value
		}
		if rest, ok := strings.CutPrefix(usage, value); ok && strings.Contains(value, "|") && !strings.HasPrefix(rest, " (") {
			usage = strings.TrimLeft(rest, ":, ") // the choices need not be said twice
		}
		switch flag.DefValue {
		case "", "0", "0s", "false", "[]":
		default:
			usage += " (default " + flag.DefValue + ")"
		}
		if len(name)+2 > len(indent) {
			list, name = list+name+"\n", ""
		}
		list += wrap(usage, name+indent[len(name):], indent)
	})
	return list
}

func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	// One dash before a long name reads as a run of letters.
	typed := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
	var names []string
	longer := ""
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		names = append(names, flag.Name)
		if longer == "" && len(typed) > 2 && strings.HasPrefix(flag.Name, typed) {
			longer = flag.Name
		}
	})
	if meant := cmp.Or(suggest.Nearest(typed, names), longer); meant != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}
