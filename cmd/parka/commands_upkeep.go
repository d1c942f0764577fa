package main

import "github.com/spf13/cobra"

func (a *app) upkeepCommands() []*cobra.Command {
	return []*cobra.Command{a.compactCommand(), a.clusterCommand(), a.maintainCommand(), a.verifyCommand()}
}
