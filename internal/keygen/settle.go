package keygen

import (
	"cmp"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
)

// Settle returns a table as it must be set up to give the first of some stored
// rows the key and folder that it has, since options that are not stored decide
// how other writers spell them. It refuses a table that no such setup explains.
func Settle(table *config.Table, rows arrow.RecordBatch, key, folder string) (*config.Table, error) {
	row := rows.NewSlice(0, 1)
	table, err := settleFolder(table, columns.AllNamed(row, table.Partition), folder)
	if err != nil {
		return nil, err
	}
	if table.KeySpellingOpen && firstKey(table, row) != key {
		table = new(*table)
		table.KeyNamesField = !table.KeyNamesField
	}
	if spelled := firstKey(table, row); spelled != key {
		return nil, misspelt(table, "record key", key, spelled, "")
	}
	return table, nil
}

// settleFolder tries each unit where Hudi 0.15 has not stored that of a timestamp key generator's numbers.
func settleFolder(table *config.Table, values []arrow.Array, folder string) (*config.Table, error) {
	candidates := []*config.Table{table}
	if table.TimePartitions != nil && table.TimeOption("timestamp.type") == "" {
		for _, unit := range []string{"UNIX_TIMESTAMP", "EPOCHMILLISECONDS", "EPOCHMICROSECONDS"} {
			candidates = append(candidates, table.With(map[string]string{config.TimeOptions + "timestamp.type": unit}))
		}
	}
	var refusal error
	var fitting []*config.Table
	for _, candidate := range candidates {
		switch paths, _, err := Partitions(candidate, values, 1); {
		case errors.Is(err, errs.ErrBadInput) && table.TimePartitions == nil:
			return table, nil // Parka would refuse this value, so the row shows nothing
		case err != nil:
			refusal = cmp.Or(refusal, err)
		case paths[0] != folder:
			refusal = cmp.Or(refusal, misspelt(table, "partition path", folder, paths[0], "; if its writers format times, "+timeRemedy(table)))
		default:
			fitting = append(fitting, candidate)
		}
	}
	if len(fitting) == 1 || len(fitting) > 0 && fitting[0] == table {
		return fitting[0], nil
	}
	return nil, refusal
}

func timeRemedy(table *config.Table) string {
	return "store their options with: " + table.Command("config") + " " + config.TimeOptions + "NAME=VALUE"
}

func firstKey(table *config.Table, row arrow.RecordBatch) string {
	keys, err := Keys(table, columns.AllNamed(row, table.Key))
	if err != nil {
		return ""
	}
	return keys.Value(0)
}

func misspelt(table *config.Table, what, stored, spelled, remedy string) error {
	return errs.New(errs.ErrUnsupported,
		"cannot write to table %s: its key generator is not supported as it is set up: a stored row has the %s %q, where the table's settings give %q%s",
		table.Name, what, stored, spelled, remedy)
}
