package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/sink"
)

// connectConfig is a Kafka Connect connector's options. Each is taken out as it is honoured.
type connectConfig struct {
	options map[string]string
	// set has the keys that --set gave. One that is not honoured is an error, where a file's gets a warning.
	set map[string]bool
	err error

	registryUser, registryToken string
}

// take moves Connect's options out of the pairs of --set, and returns the table's, with those of the file.
func (c *connectConfig) take(pairs []string) (forTable []string) {
	ofTable := func(key string) bool {
		return key == config.KeyVectorColumns || key == "parquet.variant.annotate" || strings.HasPrefix(key, "hoodie.") || strings.HasPrefix(key, "parka.")
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if delete(c.options, key); !ok || ofTable(key) {
			forTable = append(forTable, pair)
		} else {
			c.options[key], c.set[key] = value, true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.options)) {
		// The table may know an option by another name, and a file may have some that it does not.
		if known := (config.Settings{}).Set(key, c.options[key]) == nil; known && key != config.KeyVariantColumns {
			forTable = append(forTable, key+"="+c.text(key))
		}
	}
	return forTable
}

func (c *connectConfig) text(keys ...string) (first string) {
	for _, key := range keys {
		first = cmp.Or(first, strings.TrimSpace(c.options[key]))
		delete(c.options, key)
	}
	return first
}

func (c *connectConfig) list(key string) []string {
	return strings.FieldsFunc(c.text(key), func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *connectConfig) refuse(format string, args ...any) {
	c.err = cmp.Or(c.err, usageError(format, args...))
}

func (c *connectConfig) choice(key string, choices ...string) string {
	value := strings.ToLower(c.text(key))
	if value != "" && !slices.Contains(choices, value) {
		c.refuse("option %s: %q is not one of: %s", key, value, strings.Join(choices, ", "))
	}
	return value
}

// number takes -1, by which Connect turns an option off, as 0.
func (c *connectConfig) number(key string) int {
	value := cmp.Or(c.text(key), "0")
	n, err := strconv.ParseInt(value, 10, 40)
	if err != nil || n < -1 {
		c.refuse("option %s: %q is not a count", key, value)
	}
	return int(max(n, 0))
}

// apply fills in what the flags leave open.
func (c *connectConfig) apply(f *sinkFlags, spec *sourceSpec) error {
	o := &f.options
	c.applySource(f, spec)
	c.applyConverters(f)
	c.applyErrors(f)
	o.CommitRows = cmp.Or(o.CommitRows, c.number("flush.size"))
	o.CommitEvery = cmp.Or(o.CommitEvery, time.Duration(cmp.Or(c.number("rotate.schedule.interval.ms"), c.number("rotate.interval.ms")))*time.Millisecond)
	o.Variant = c.choice("parquet.variant.enabled", "true", "false") == "true"
	o.VariantTypes, o.VariantFields = c.list("parquet.variant.connect.names"), c.list(config.KeyVariantColumns)
	o.Placeholder = c.text("unavailable.value.placeholder")
	for _, name := range c.list("transforms") {
		// That one only flattens an envelope, as the sink does anyway.
		if class := c.text("transforms." + name + ".type"); !strings.HasSuffix(class, ".ExtractNewRecordState") {
			c.refuse("transform %s (%s) is Java, which Parka does not run; apply it in the source's connector, or leave it out", name, class)
		}
	}
	unused := slices.Sorted(maps.Keys(c.options))
	if at := slices.IndexFunc(unused, func(key string) bool { return c.set[key] }); at >= 0 {
		c.err = cmp.Or(c.err, config.Settings{}.Set(unused[at], c.options[unused[at]]))
	}
	if c.err == nil && len(unused) > 0 {
		spec.log.Warn(fmt.Sprintf("%s: these options are not honoured: %s", f.connectConfig, strings.Join(unused, ", ")))
	}
	return c.err
}

func (c *connectConfig) applySource(f *sinkFlags, spec *sourceSpec) {
	spec.topics, spec.consumer = c.list("topics"), map[string]string{}
	pattern := c.text("topics.regex")
	if pattern != "" && len(spec.topics) > 0 {
		c.refuse("give option topics or topics.regex, not both")
	}
	f.topicsRegex = cmp.Or(f.topicsRegex, pattern)
	if servers := c.text("bootstrap.servers"); servers != "" {
		spec.consumer["bootstrap.servers"] = servers
	}
	for key := range c.options {
		if name, ok := strings.CutPrefix(key, "consumer.override."); ok {
			spec.consumer[name] = c.text(key)
		}
	}
	name := c.text("name")
	if name != "" {
		name = "connect-" + name // the group that Kafka Connect would use
	}
	f.group = cmp.Or(f.group, spec.consumer["group.id"], name)
	delete(spec.consumer, "group.id")
	if servers := spec.consumer["bootstrap.servers"]; f.from == "" && servers != "" {
		f.from = "kafka://" + strings.ReplaceAll(servers, " ", "")
	}
	if isFile(f.from) && f.topicsRegex == "" && len(spec.topics) > 0 {
		var quoted []string
		for _, topic := range spec.topics {
			quoted = append(quoted, regexp.QuoteMeta(topic))
		}
		f.topicsRegex = strings.Join(quoted, "|")
	}
}

// converters go by the last part of the class's name. ByteArrayConverter says nothing of the bytes.
var converters = map[string]sink.Format{
	"": "", "ByteArrayConverter": "", "JsonConverter": sink.ConnectJSON, "StringConverter": sink.String,
	"AvroConverter": sink.Avro, "ProtobufConverter": sink.Protobuf, "JsonSchemaConverter": sink.JSONSchema,
	"IntegerConverter": sink.Int32, "LongConverter": sink.Int64,
}

func (c *connectConfig) applyConverters(f *sinkFlags) {
	for _, side := range []struct {
		key    string
		format *string
	}{{"value.converter", &f.valueFormat}, {"key.converter", &f.keyFormat}} {
		class := c.text(side.key)
		format, known := converters[class[strings.LastIndexByte(class, '.')+1:]]
		if !known && *side.format == "" {
			c.refuse("%s %s is not one that Parka knows; name the format with --key-format or --value-format", side.key, class)
		}
		*side.format = cmp.Or(*side.format, string(format))
		// Messages are read with or without schemas, and decimals in either form, whatever these say.
		c.choice(side.key+".schemas.enable", "true", "false")
		c.choice(side.key+".decimal.format", "base64", "numeric")
		c.choice(side.key+".basic.auth.credentials.source", "user_info", "url")
		c.choice(side.key+".bearer.auth.credentials.source", "static_token")
		address, _, _ := strings.Cut(c.text(side.key+".schema.registry.url"), ",")
		f.options.SchemaRegistry = cmp.Or(f.options.SchemaRegistry, address)
		c.registryUser = cmp.Or(c.registryUser, c.text(side.key+".basic.auth.user.info", side.key+".schema.registry.basic.auth.user.info"))
		c.registryToken = cmp.Or(c.registryToken, c.text(side.key+".bearer.auth.token"))
	}
}

func (c *connectConfig) applyErrors(f *sinkFlags) {
	tolerant, topic := c.choice("errors.tolerance", "none", "all") == "all", c.text("errors.deadletterqueue.topic.name")
	switch {
	case !tolerant || f.deadLetter != "":
	case topic == "" || isFile(f.from):
		c.refuse("errors.tolerance=all needs a dead letter, since no record is dropped; give --dead-letter, or with a broker errors.deadletterqueue.topic.name")
	default:
		f.deadLetterTopic = topic
	}
}

func isFile(source string) bool {
	return !strings.Contains(source, "://") || strings.HasPrefix(source, "file://")
}
