package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify TABLE",
		Short: "Read everything, and name what is wrong",
		Long: `Read the timeline, its history and every current file. Missing or damaged files,
duplicate keys, misplaced rows and a metadata table that disagrees exit with 5.
Stray files and pending instants are warnings.`,
		Example: `  parka verify lake/trips`,
		Args:    arguments("TABLE"),
		RunE:    func(command *cobra.Command, args []string) error { return a.verify(command.Context(), args[0]) },
	}
}

type finding struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Command string `json:"command,omitempty"`
}

func findingsOf(found []table.Finding) []finding {
	all := make([]finding, len(found))
	for i, f := range found {
		all[i] = finding(f)
	}
	return all
}

func (a *app) verify(ctx context.Context, location string) error {
	start := time.Now()
	v, err := table.Verify(ctx, location, a.tableOptions())
	if err != nil && len(v.Problems) == 0 {
		return err
	}
	for _, warning := range v.Warnings {
		a.logger().Warn(warning.Message)
	}
	for _, problem := range v.Problems {
		fmt.Fprintln(a.stderr, "problem:", printable(problem.Message))
	}
	result := struct {
		OK       bool      `json:"ok"`
		Files    int       `json:"files"`
		Bytes    int64     `json:"bytes"`
		Rows     int64     `json:"rows"`
		Problems []finding `json:"problems"`
		Warnings []finding `json:"warnings"`
	}{err == nil, v.Files, v.Bytes, v.Rows, findingsOf(v.Problems), findingsOf(v.Warnings)}
	if err == nil {
		return a.report(result, "no damage in %s, %s, %s (%s)", plural.Of(v.Files, "file"), sizeText(v.Bytes), plural.Of(v.Rows, "row"), since(start))
	}
	if a.json {
		_ = a.printJSON(result) // the exit code must tell of the damage, even past a closed pipe
	}
	return errs.New(table.ErrCorrupt, "the table is damaged: %s", plural.Of(len(v.Problems), "problem"))
}
