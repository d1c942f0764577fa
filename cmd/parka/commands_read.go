package main

import "github.com/spf13/cobra"

func (a *app) readCommands() []*cobra.Command {
	return []*cobra.Command{a.scanCommand(), a.changesCommand(), a.getCommand(), a.searchCommand()}
}
