package main

import "github.com/spf13/cobra"

func (a *app) undoCommands() []*cobra.Command {
	return []*cobra.Command{a.cleanCommand(), a.savepointCommand(), a.restoreCommand(), a.rollbackCommand(), a.purgeCommand()}
}
