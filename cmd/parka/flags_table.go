package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

// tableFlags describe a new table. On an existing one they must agree with it.
type tableFlags struct {
	named      []namedSetting
	set        []string
	schemaFile string
}

// namedSetting is a flag that stands for one setting.
type namedSetting struct {
	flag, key string
	values    *[]string
}

func (f *tableFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	for _, s := range [][3]string{
		{"key", config.KeyRecordKey, "`COLUMNS` that identify a row; needed for a new table"},
		{"ordering", config.KeyOrdering, "`COLUMNS` whose larger values win (default: the later write)"},
		{"partition-by", config.KeyPartition, "`COLUMNS` whose values become folders"},
		{"type", config.KeyType, "`mor|cow`: merge on read or copy on write (default mor)"},
		{"index", config.KeyIndex, "`global|partition|bucket:N[:FIELDS]`: where a key is unique (default global)"},
		{"base-format", config.KeyBaseFormat, "`parquet|lance` (default parquet)"},
		{"table-version", config.KeyVersion, "Hudi's table version, `9|6` (default 9)"},
		{"vector-columns", config.KeyVectorColumns, "VECTOR `COLUMNS`, as in embedding:128,features:64:double"},
		{"variant-columns", config.KeyVariantColumns, "VARIANT `COLUMNS`, for JSON of any shape"},
		{"for", config.KeyFor, "pick settings that `ENGINES` can read: " + config.EngineNames()},
		{"catalog", config.KeyCatalog, "keep the table registered at `URL`: glue://DB or thrift://HOST:PORT/DB"},
	} {
		f.named = append(f.named, namedSetting{flag: s[0], key: s[1], values: flags.StringSlice(s[0], nil, s[2])})
	}
	flags.StringVar(&f.schemaFile, "schema", "", "Avro schema `FILE`, in place of inference")
	flags.StringArrayVar(&f.set, "set", nil, "an option by its Hudi name, as `KEY=VALUE`")
}

func (f *tableFlags) settings() (config.Settings, error) {
	settings := config.Settings{}
	for _, s := range f.named {
		if len(*s.values) == 0 {
			continue
		}
		if err := settings.Set(s.key, strings.Join(*s.values, ",")); err != nil {
			return nil, fmt.Errorf("--%s: %w", s.flag, err)
		}
	}
	for _, pair := range f.set {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usageError("--set %s: write KEY=VALUE", pair)
		}
		if err := settings.Set(strings.TrimSpace(key), value); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func (f *tableFlags) definition() (d table.Definition, err error) {
	if d.Settings, err = f.settings(); err != nil || f.schemaFile == "" {
		return d, err
	}
	text, err := os.ReadFile(f.schemaFile)
	if err != nil {
		return d, err
	}
	if d.Schema, err = schema.ParseAvro(string(text)); err != nil {
		return d, fmt.Errorf("%s: %w", f.schemaFile, err)
	}
	return d, nil
}

func (a *app) registerNoMaintain(command *cobra.Command) {
	command.Flags().BoolVar(&a.noMaintain, "no-maintain", false, "skip the automatic upkeep that follows a write")
}
