package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/parkalake/parka/sink"
)

// brokers gives each scheme of --from its adapter.
func brokers() map[string]broker {
	return map[string]broker{}
}

// broker opens the sources of one kind.
type broker interface {
	// register adds the flags that it needs. It is called once, whatever its schemes.
	register(flags *pflag.FlagSet)
	open(ctx context.Context, from sourceSpec) (brokerSource, error)
}

// sourceSpec is what the command line says of a source.
type sourceSpec struct {
	url string
	// topics are a Connect configuration's, for a URL that names none.
	topics []string
	// pattern matches the whole names of the topics to read. It may be nil.
	pattern *regexp.Regexp
	// group is "" unless the user chose one, and table is the location as it was given.
	group, table string
	// consumer holds Connect's consumer.override.* options without that prefix, and bootstrap.servers.
	consumer map[string]string
	// memory is 0 unless the user set it.
	memory int64
	log    *slog.Logger
}

type deadLetter = func(context.Context, []sink.Rejected) error

type brokerSource interface {
	sink.Source
	io.Closer
	DeadLetterTo(ctx context.Context, topic string) (deadLetter, error)
}

func registerBrokers(all map[string]broker, flags *pflag.FlagSet) {
	var done []broker
	for _, scheme := range slices.Sorted(maps.Keys(all)) {
		if b := all[scheme]; !slices.Contains(done, b) {
			b.register(flags)
			done = append(done, b)
		}
	}
}

func openSource(ctx context.Context, all map[string]broker, spec sourceSpec) (brokerSource, error) {
	scheme, path, isURL := strings.Cut(spec.url, "://")
	switch {
	case all[scheme] != nil && isURL:
		return all[scheme].open(ctx, spec)
	case isURL && scheme != "file":
		return nil, usageError("--from: there is no source of the kind %s://; give a file, or one of: %s", scheme, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	case spec.url == "-":
		path = "/dev/stdin"
	case !isURL:
		path = spec.url
	}
	return fileSource{sink.Recording(path)}, nil
}

type fileSource struct{ sink.Source }

func (fileSource) Close() error { return nil }

func (fileSource) DeadLetterTo(context.Context, string) (deadLetter, error) {
	return nil, errors.ErrUnsupported
}
