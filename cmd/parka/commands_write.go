package main

import "github.com/spf13/cobra"

func (a *app) writeCommands() []*cobra.Command {
	return []*cobra.Command{a.upsertCommand(), a.insertCommand(), a.overwriteCommand(), a.deleteCommand()}
}
