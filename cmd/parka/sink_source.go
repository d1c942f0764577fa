package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink"
)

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
	consumer   map[string]string
	security   securityFlags
	base64Keys bool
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

var hostAndPort = regexp.MustCompile(`^[^/]+:\d+(/|$)`)

func openSource(ctx context.Context, spec sourceSpec) (brokerSource, error) {
	scheme, path, isURL := strings.Cut(spec.url, "://")
	switch {
	case spec.url == "-":
		path = "/dev/stdin"
	case !isURL:
		if _, err := os.Stat(spec.url); errors.Is(err, fs.ErrNotExist) && hostAndPort.MatchString(spec.url) {
			return nil, fmt.Errorf("%w; for a broker, write kafka://%s or pulsar://%[2]s", err, spec.url)
		}
		path = spec.url
	case scheme == "kafka":
		return openKafka(ctx, spec)
	case scheme == "pulsar" || scheme == "pulsar+ssl":
		return openPulsar(ctx, spec)
	case scheme != "file":
		return nil, errs.New(errs.ErrUnsupported, "--from: %s:// is not supported; give a kafka:// or pulsar:// URL, a file of recorded messages, or - for standard input", scheme)
	}
	spec.warnOfConsumerOptions("a file")
	return fileSource{sink.Recording(path)}, nil
}

func (s sourceSpec) warnOfConsumerOptions(source string) {
	if len(s.consumer) > 0 {
		s.log.Warn(source + " has no Kafka consumer, so these options are not honoured: " + strings.Join(slices.Sorted(maps.Keys(s.consumer)), ", "))
	}
}

// splitBrokerURL takes SCHEME://HOST[:PORT][,HOST[:PORT]...][/PATH].
func splitBrokerURL(url, defaultPort string) (brokers []string, path string, err error) {
	_, rest, _ := strings.Cut(url, "://")
	if strings.ContainsAny(rest, "@?") {
		return nil, "", usageError("--from takes no user, password or query; see --sasl and --token-file")
	}
	hosts, path, _ := strings.Cut(rest, "/")
	for address := range strings.SplitSeq(hosts, ",") {
		if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
			address += ":" + defaultPort
		}
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
			return nil, "", usageError("--from %s: %q is not HOST:PORT", url, address)
		}
		brokers = append(brokers, address)
	}
	return brokers, strings.TrimSuffix(path, "/"), nil
}

// topicsOr returns the topics that a URL lists, or else the Connect configuration's.
func (s sourceSpec) topicsOr(listed, form string) ([]string, error) {
	switch {
	case listed != "":
		return strings.Split(listed, ","), nil
	case len(s.topics) == 0 && s.pattern == nil:
		return nil, usageError("--from %s names no topic; write %s, or give --topics-regex", s.url, form)
	default:
		return s.topics, nil
	}
}

// groupName is by default the table's own, so that sinks of one topic into different tables keep apart.
func (s sourceSpec) groupName() string {
	location := strings.TrimRight(s.table, "/")
	if absolute, err := filepath.Abs(location); err == nil && !strings.Contains(location, "://") {
		location = absolute
	}
	sum := sha256.Sum256([]byte(location))
	notInGroupName := regexp.MustCompile(`[^A-Za-z0-9_]+`)
	return cmp.Or(s.group, fmt.Sprintf("parka-%s-%x", notInGroupName.ReplaceAllString(filepath.Base(location), ""), sum[:4]))
}

// fetchMemory is 0, the adapters' default, unless the user set the sink's.
func (s sourceSpec) fetchMemory() int64 { return s.memory / 16 }

type fileSource struct{ sink.Source }

func (fileSource) Close() error { return nil }

func (fileSource) DeadLetterTo(context.Context, string) (deadLetter, error) {
	return nil, errors.ErrUnsupported
}
