package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/inspect"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "describe TABLE",
		Short:   "Print a table's schema, settings, size, health and readers",
		Example: `  parka describe lake/trips`,
		Args:    arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
			d, err := describe(ctx, t)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(d)
			}
			return d.sheet().print(a.stdout)
		}),
	}
}

type description struct {
	Name         string           `json:"name"`
	Location     string           `json:"location"`
	Type         table.Type       `json:"type"`
	TableVersion int              `json:"table_version"`
	BaseFormat   table.BaseFormat `json:"base_format"`
	Key          []string         `json:"key"`
	Ordering     []string         `json:"ordering"`
	PartitionBy  []string         `json:"partition_by"`
	Index        *string          `json:"index"`
	ReadOnly     *string          `json:"read_only"`
	// Adopted is how Parka shares a table that another engine made.
	Adopted            *string  `json:"adopted"`
	Maintain           bool     `json:"maintain"`
	MetadataPartitions []string `json:"metadata_partitions"`

	Columns    []inspect.Column  `json:"columns"`
	Schema     json.RawMessage   `json:"schema"`
	Properties map[string]string `json:"properties"`

	Partitions      int     `json:"partitions"`
	FileGroups      int     `json:"file_groups"`
	BaseBytes       int64   `json:"base_bytes"`
	LogFiles        int     `json:"log_files"`
	LogBytes        int64   `json:"log_bytes"`
	Commits         int     `json:"commits"`
	LastCommit      *string `json:"last_commit"`
	PendingInstants int     `json:"pending_instants"`

	Health []finding `json:"health"`

	Catalog *string  `json:"catalog"`
	Engines []engine `json:"engines"`
}

// engine says whether a query engine reads the table as it stands.
type engine struct {
	Name      string   `json:"name"`
	Readable  bool     `json:"readable"`
	Obstacles []string `json:"obstacles"`
}

func describe(ctx context.Context, t *table.Table) (*description, error) {
	about, aboutErr := t.Describe(ctx)
	line, lineErr := t.Timeline(ctx)
	groups, groupsErr := fileGroups(ctx, t)
	health, healthErr := t.Health(ctx)
	engines, enginesErr := t.Engines(ctx)
	if err := cmp.Or(aboutErr, lineErr, groupsErr, healthErr, enginesErr); err != nil {
		return nil, err
	}
	d := &description{
		Name: about.Name, Location: about.Location, Type: about.Type, TableVersion: about.Version, BaseFormat: about.BaseFormat,
		Key: append([]string{}, about.Key...), Ordering: append([]string{}, about.Ordering...), PartitionBy: append([]string{}, about.PartitionBy...),
		Index: orNull(string(about.Index)), Columns: inspect.ColumnsOf(about.Schema), Schema: json.RawMessage(about.Schema.Avro()),
		Properties: about.Properties, FileGroups: len(groups), PendingInstants: len(line.Pending()), Health: findingsOf(health),
	}
	settings := (&config.Table{Properties: about.Properties}).With(nil)
	d.Adopted, d.Maintain, d.MetadataPartitions = orNull(settings.Adopted), settings.Maintain, append([]string{}, settings.MetadataPartitions...)
	if about.ReadOnly != nil {
		d.ReadOnly = orNull(about.ReadOnly.Error())
	}
	d.Catalog = orNull(about.Properties[config.KeyCatalog])
	for _, e := range engines {
		d.Engines = append(d.Engines, engine{e.Name, len(e.Obstacles) == 0, append([]string{}, e.Obstacles...)})
	}
	for _, commit := range line.Commits() {
		d.Commits, d.LastCommit = d.Commits+1, &commit.Time
	}
	for i, group := range groups {
		if i == 0 || group.Partition != groups[i-1].Partition {
			d.Partitions++
		}
		d.BaseBytes, d.LogBytes, d.LogFiles = d.BaseBytes+group.BaseBytes, d.LogBytes+group.LogBytes, d.LogFiles+len(group.LogFiles)
	}
	return d, nil
}

func (d *description) sheet() *sheet {
	s := new(sheet)
	s.add("Table", d.Name)
	s.addWhole("Location", d.Location)
	kind := strings.ToLower(strings.ReplaceAll(string(d.Type), "_", "-"))
	s.add("Type", fmt.Sprintf("%s, %s base files, table version %d", kind, d.BaseFormat, d.TableVersion))
	key := cmp.Or(strings.Join(d.Key, ", "), "none")
	if d.Index != nil && len(d.PartitionBy) > 0 {
		key += map[table.Index]string{table.GlobalIndex: " (unique in the table)", table.PartitionIndex: " (unique in its partition)"}[table.Index(*d.Index)]
	}
	s.add("Key", key)
	s.add("Ordering", cmp.Or(strings.Join(d.Ordering, ", "), "none: the later write wins"))
	if len(d.PartitionBy) > 0 {
		s.add("Partitions", fmt.Sprintf("%d, by %s", d.Partitions, strings.Join(d.PartitionBy, ", ")))
	}
	s.add("Files", fmt.Sprintf("%s: %s in base files, %s in %s",
		plural.Of(d.FileGroups, "file group"), sizeText(d.BaseBytes), sizeText(d.LogBytes), plural.Of(d.LogFiles, "log")))
	timeline := plural.Of(d.Commits, "commit")
	if d.LastCommit != nil {
		timeline += ", the last " + *d.LastCommit
	}
	if d.PendingInstants > 0 {
		timeline += fmt.Sprintf("; %d pending", d.PendingInstants)
	}
	s.add("Timeline", timeline)
	d.addManners(s)
	d.addEngines(s)
	s.addColumns(d.Columns)
	return s
}

// addEngines gives one line to the engines that have the same obstacles.
func (d *description) addEngines(s *sheet) {
	if d.Catalog != nil {
		s.add("Catalog", *d.Catalog)
	}
	names := map[string][]string{}
	for _, e := range d.Engines {
		why := strings.Join(e.Obstacles, "; ")
		names[why] = append(names[why], e.Name)
	}
	s.add("Readable by", cmp.Or(strings.Join(names[""], ", "), "none of the engines that Parka knows"))
	for _, why := range slices.Sorted(maps.Keys(names)) {
		if why != "" {
			s.add("Not by", strings.Join(names[why], ", ")+": "+why)
		}
	}
}

// addManners says how the table is written and kept.
func (d *description) addManners(s *sheet) {
	if d.Index != nil {
		s.add("Index", *d.Index)
	}
	if len(d.MetadataPartitions) > 0 {
		s.add("Metadata table", strings.Join(d.MetadataPartitions, ", "))
	}
	if d.Adopted != nil {
		s.add("Adopted", *d.Adopted)
	}
	if d.ReadOnly != nil {
		s.addAdvice("Read-only", *d.ReadOnly)
	} else {
		s.add("Upkeep", map[bool]string{true: "automatic", false: "only when asked"}[d.Maintain])
	}
	if len(d.Health) == 0 {
		s.add("Health", "good")
	}
	for _, f := range d.Health {
		if f.Command != "" && d.ReadOnly == nil {
			f.Message += "; run: " + f.Command
		}
		s.addAdvice("Health", f.Message)
	}
}
