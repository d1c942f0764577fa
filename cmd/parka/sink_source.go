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

	"github.com/parkalake/parka/internal/errs"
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

func sourceKinds(all map[string]broker) string {
	kinds := ""
	for _, scheme := range slices.Sorted(maps.Keys(all)) {
		kinds += "a " + scheme + ":// URL, "
	}
	return kinds + "a file of recorded messages, or - for standard input"
}

func openSource(ctx context.Context, all map[string]broker, spec sourceSpec) (brokerSource, error) {
	scheme, path, isURL := strings.Cut(spec.url, "://")
	switch {
	case all[scheme] != nil && isURL:
		return all[scheme].open(ctx, spec)
	case isURL && scheme != "file":
		return nil, errs.New(errs.ErrUnsupported, "--from: %s:// is not supported; give %s", scheme, sourceKinds(all))
	case spec.url == "-":
		path = "/dev/stdin"
	case !isURL:
		path = spec.url
	}
	if len(spec.consumer) > 0 {
		spec.log.Warn("a file has no consumer, so these options are not honoured: " + strings.Join(slices.Sorted(maps.Keys(spec.consumer)), ", "))
	}
	return fileSource{sink.Recording(path)}, nil
}

type fileSource struct{ sink.Source }

func (fileSource) Close() error { return nil }

func (fileSource) DeadLetterTo(context.Context, string) (deadLetter, error) {
	return nil, errors.ErrUnsupported
}
