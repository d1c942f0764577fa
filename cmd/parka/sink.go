package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/sink"
)

type sinkFlags struct {
	table    tableFlags
	options  sink.Options
	security securityFlags

	from, group, topicsRegex           string
	deadLetter, deadLetterTopic        string
	metricsAddr                        string
	connectConfig, registryCA          string
	keyFormat, valueFormat, onTruncate string
	noEvolve, base64Keys               bool
}

func (a *app) sinkCommand() *cobra.Command {
	f := &sinkFlags{}
	command := &cobra.Command{
		Use:   "sink TABLE --from SOURCE",
		Short: "Apply a changelog, such as Debezium's, exactly once",
		Long: `Apply a changelog, such as Debezium's, exactly once.

SOURCE is kafka://HOST:PORT/TOPIC[,TOPIC], pulsar://HOST:PORT/TENANT/NAMESPACE/TOPIC,
a file of recorded messages, or - for standard input.
The encoding is detected, the table is created with the messages' key and columns,
and a null value is a delete. With {topic} in TABLE, or a group of --topics-regex
such as {1}, each topic has a table of its own.
SIGTERM or Ctrl-C ends the sink after a last commit.`,
		Example: `  parka sink lake/items --from kafka://localhost:9092/shop.public.items
  parka sink 'lake/{1}' --from kafka://localhost:9092 --topics-regex 'shop\.public\.(.*)' --group lake
  parka sink lake/items --from pulsar://localhost:6650/public/default/items --until-idle 5s
  parka sink lake/items --from records.jsonl --dead-letter rejected.jsonl`,
		Args: arguments("TABLE"),
		RunE: func(command *cobra.Command, args []string) error { return a.sink(command.Context(), args[0], f) },
	}
	flags, o := command.Flags(), &f.options
	flags.StringVar(&f.from, "from", "", "the `SOURCE` to read")
	flags.StringVar(&f.topicsRegex, "topics-regex", "", "read the topics whose whole names match `PATTERN`")
	flags.StringVar(&f.group, "group", "", "share the tables with the sinks of consumer group or subscription `NAME`")
	flags.StringVar(&o.Checkpoint, "checkpoint", "", "store positions under `NAME`; a new one reads from the start (default sink)")
	flags.StringVar(&f.keyFormat, "key-format", "", "`FORMAT` of keys: json, connect-json, avro, protobuf, json-schema, string, bytes, int32 or int64")
	flags.StringVar(&f.valueFormat, "value-format", "", "`FORMAT` of values, likewise (default: detected)")
	flags.BoolVar(&o.LittleEndian, "little-endian", false, "read binary integers as Pulsar's Go client writes them")
	flags.StringVar(&o.SchemaRegistry, "schema-registry", "", "the registry's `URL`; see $"+registryUserVariable+" and $"+registryTokenVariable)
	flags.StringVar(&f.registryCA, "schema-registry-ca", "", "trust the certificates in `FILE` for the registry")
	flags.StringSliceVar(&o.NullKeeps, "null-keeps", nil, "`COLUMNS` in which an update's null keeps the stored value")
	flags.StringVar(&f.onTruncate, "on-truncate", "", "`stop|apply|skip` when the source's table is truncated (default stop)")
	flags.DurationVar(&o.CommitEvery, "commit-every", 0, "commit a record within `DURATION` (default 30s)")
	flags.IntVar(&o.CommitRows, "commit-rows", 0, "also commit after `N` records")
	flags.DurationVar(&o.UntilIdle, "until-idle", 0, "commit and exit once nothing has come for `DURATION`")
	flags.StringVar(&f.deadLetter, "dead-letter", "", "send records that cannot be applied to a `FILE|TOPIC`, and go on")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve /metrics and /healthz at `HOST:PORT`; without a host, on loopback")
	flags.StringVar(&f.connectConfig, "connect-config", "", "take options from a Kafka Connect connector's properties or JSON `FILE`")
	f.table.register(command)
	flags.Lookup("key").Usage = "`COLUMNS` that identify a row (default: the messages' key)"
	flags.BoolVar(&f.noEvolve, "no-evolve", false, "refuse records that need a new column or a wider type")
	a.registerNoMaintain(command)
	flags.BoolVar(&f.base64Keys, "base64-keys", false, "read Pulsar's keys as binary, which it sends as Base64")
	f.security.register(flags)
	return command
}

// sinkResult is what --json prints: a write's fields, summed over the commits.
type sinkResult struct {
	commitResult
	Commits  int64 `json:"commits"`
	Records  int64 `json:"records"`
	Rejected int64 `json:"rejected"`
}

func (r *sinkResult) add(c sink.Commit) {
	if c.Instant != "" {
		r.Instant, r.Commits = orNull(c.Instant), r.Commits+1
	}
	r.Inserted, r.Updated, r.Deleted = r.Inserted+c.Inserted, r.Updated+c.Updated, r.Deleted+c.Deleted
	r.Duplicates, r.Stale = r.Duplicates+c.Duplicates, r.Stale+c.Stale
	r.Records, r.Rejected = r.Records+c.Records, r.Rejected+c.Rejected
}

func (a *app) sink(ctx context.Context, location string, f *sinkFlags) error {
	spec := sourceSpec{table: location, security: f.security, base64Keys: f.base64Keys, log: a.logger()}
	if err := a.settleSink(f, &spec); err != nil {
		return err
	}
	watch, stopServing, err := serveMetrics(ctx, f.metricsAddr, spec.log)
	if err != nil {
		return err
	}
	defer stopServing()
	source, err := openSource(ctx, spec)
	if err != nil {
		return err
	}
	defer source.Close()
	if f.options.DeadLetter, err = f.openDeadLetter(ctx, source); err != nil {
		return err
	}
	f.options.DeadLetterName = cmp.Or(f.deadLetterTopic, f.deadLetter)
	var total sinkResult
	f.options.OnCommit = func(c sink.Commit) {
		total.add(c)
		watch(c)
		if c.Instant != "" {
			spec.log.Info(fmt.Sprintf("committed %s to %s: %s, %d inserted, %d updated, %d deleted (%s)",
				c.Instant, c.Location, plural.Of(c.Records, "record"), c.Inserted, c.Updated, c.Deleted, c.Took.Round(time.Millisecond)))
		}
	}
	start := time.Now()
	if err := sink.Run(ctx, location, source, f.options); err != nil {
		return err
	}
	a.reportCommit(total, "%s in %s, %d of them rejected (%s)", plural.Of(total.Records, "record"), plural.Of(total.Commits, "commit"), total.Rejected, since(start))
	return nil
}

// settleSink completes the options and the source's description. A flag beats --set, which beats the Connect file.
func (a *app) settleSink(f *sinkFlags, spec *sourceSpec) (err error) {
	connect, err := readConnectConfig(f.connectConfig)
	if err != nil {
		return err
	}
	f.table.set = connect.take(f.table.set)
	if err := connect.apply(f, spec); err != nil {
		return err
	}
	o := &f.options
	o.Table = a.tableOptions()
	o.Table.NoEvolve = f.noEvolve
	if o.Table.Definition, err = f.table.definition(); err != nil {
		return err
	}
	o.KeyFormat, o.ValueFormat, o.OnTruncate = sink.Format(f.keyFormat), sink.Format(f.valueFormat), sink.Truncate(f.onTruncate)
	if o.RegistryClient, err = registryClient(o.SchemaRegistry, f.registryCA, connect); err != nil {
		return err
	}
	o.Memory = a.budget
	if spec.url, spec.group, spec.memory = f.from, f.group, o.Memory; spec.url == "" {
		return usageError("missing --from SOURCE")
	}
	if f.topicsRegex == "" {
		return nil
	}
	if o.Topics, err = regexp.Compile(f.topicsRegex); err == nil {
		spec.pattern, err = regexp.Compile(`^(?:` + f.topicsRegex + `)$`)
	}
	if err != nil {
		return usageError("--topics-regex: %v", err)
	}
	return nil
}
