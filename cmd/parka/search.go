package main

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/vector"
)

func (a *app) searchCommand() *cobra.Command {
	var (
		flags            queryFlags
		search           table.Search
		elements, metric string
	)
	command := &cobra.Command{
		Use:   "search TABLE --column NAME --vector '[...]'",
		Short: "Print the rows whose vectors are nearest",
		Long: `Print the exact nearest rows, nearest first, with their _distance: 1 - cosine,
the Euclidean distance, or the negated dot product.`,
		Example: `  parka search lake/docs --column embedding --vector '[0.1, 0.7, 0.2]' --top 3
  parka search lake/docs --column embedding --vector "$(cat q.json)" --metric l2`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) (err error) {
			if search.Column == "" {
				return usageError("--column is missing; name the VECTOR column to search")
			}
			if search.Vector, err = parseVector(elements); err != nil {
				return err
			}
			if search.Metric, err = vector.ParseMetric(metric); err != nil {
				return usageError("--metric: %v", err)
			}
			if search.Top < 1 {
				return usageError("--top %d: give a positive number", search.Top)
			}
			search.Query = flags.query()
			if len(search.Query.Columns) > 1 { // the distance comes anyway
				search.Query.Columns = slices.DeleteFunc(search.Query.Columns, func(name string) bool { return name == table.DistanceColumn })
			}
			return flags.print(ctx, a, t.Search(ctx, search))
		}),
	}
	command.Flags().StringVar(&search.Column, "column", "", "the VECTOR column's `NAME`")
	command.Flags().StringVar(&elements, "vector", "", "the query, as a JSON `ARRAY` of numbers")
	command.Flags().IntVar(&search.Top, "top", 10, "print `N` rows")
	command.Flags().StringVar(&metric, "metric", "cosine", "`cosine|l2|dot`")
	flags.register(command)
	return command
}

func parseVector(text string) ([]float64, error) {
	var given []*float64
	if err := json.Unmarshal([]byte(text), &given); err != nil || slices.Contains(given, nil) {
		return nil, usageError("--vector: give a JSON array of numbers, such as '[0.1, 0.7, 0.2]'")
	}
	elements := make([]float64, len(given))
	for i, element := range given {
		elements[i] = *element
	}
	return elements, nil
}
