// Package pulsar is a [sink.Source] that reads Apache Pulsar's persistent topics.
//
// Each message comes with its schema, KeyValue included, as the broker has it. The
// source holds an exclusive subscription to every partition of a table's topics, so
// a second source waits. Reading starts from the positions that the tables hold, and
// the subscription is acknowledged after each commit. The source rides out outages, finds
// new topics and partitions, and needs only the binary protocol, not the admin API.
package pulsar

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/internal/group"
)

// Options describe a source. Brokers, Subscription, and Topics or Pattern must be set.
type Options struct {
	// Brokers are the brokers or proxies to ask first, as HOST:PORT.
	Brokers []string
	// Namespace is TENANT/NAMESPACE. The default is "public/default".
	Namespace string
	// Topics are those of the namespace to read. One that does not exist is waited for.
	Topics []string
	// Pattern, if there are no Topics, matches the whole names of those to
	// read, with or without "persistent://TENANT/NAMESPACE/".
	Pattern *regexp.Regexp
	// Subscription makes the broker keep what the tables have yet to take.
	Subscription string
	// Share divides the tables evenly among the sources that have this subscription. They
	// meet on a non-persistent topic of the namespace, "parka-" and the subscription's name.
	// Without it the first source takes every table, and others wait to take over.
	Share bool
	// Base64Keys says that messages without a KeyValue schema have binary keys, which
	// Pulsar sends as Base64. Its Go client hides the mark that says so.
	Base64Keys bool

	// TLS, if set, secures the connections. Without a Token, its certificate authenticates.
	TLS *tls.Config
	// Token, if set, is called each time that a broker wants one.
	Token func() (string, error)

	// Memory is about the most bytes of received messages to hold. The default is 64 MiB.
	Memory int64
	// Logger hears of outages and of the tables taken. The default discards them.
	Logger *slog.Logger
}

// Source is for one [sink.Run]. Close it afterwards.
type Source struct {
	options  Options
	client   pulsar.Client
	control  *control
	discards *discards
	notices  group.Notices
	level    group.Level
	close    sync.Once

	// mu guards what follows.
	mu sync.Mutex
	// reading has, by topic, the partitions whose subscriptions are held.
	reading    map[string][]*partition
	members    *members
	deadLetter string
}

// Open connects to the cluster, and fails if no broker answers or lets it in.
func Open(ctx context.Context, options Options) (s *Source, err error) {
	if options, err = options.settled(); err != nil {
		return nil, err
	}
	s = &Source{options: options, control: &control{options: options}, reading: map[string][]*partition{}}
	s.notices.Log, s.discards = options.Logger, &discards{log: options.Logger, of: map[string][]sink.Position{}}
	if err := s.control.ping(ctx); err != nil {
		return nil, fmt.Errorf("connecting to Pulsar at %s: %w", strings.Join(options.Brokers, ","), err)
	}
	client := pulsar.ClientOptions{
		URL: "pulsar://" + strings.Join(options.Brokers, ","), OperationTimeout: askTimeout, KeepAliveInterval: 10 * time.Second,
		Logger: pulsarlog.NewLoggerWithSlog(slog.New(clientLog{discards: s.discards})), MetricsRegisterer: prometheus.NewRegistry(),
		MetricsCardinality: pulsar.MetricsCardinalityNone,
	}
	if options.TLS != nil {
		client.URL, client.TLSConfig = "pulsar+ssl://"+strings.Join(options.Brokers, ","), options.TLS
	}
	if options.Token != nil {
		client.Authentication = pulsar.NewAuthenticationTokenFromSupplier(options.Token)
	} else if options.hasCertificate() {
		client.Authentication = pulsar.NewAuthenticationFromTLSCertSupplier(func() (*tls.Certificate, error) { return &options.TLS.Certificates[0], nil })
	}
	if s.client, err = pulsar.NewClient(client); err != nil {
		s.control.close()
		return nil, errs.New(errs.ErrInvalid, "the Pulsar client's options: %w", err)
	}
	return s, nil
}

func (o Options) settled() (Options, error) {
	o.Namespace = cmp.Or(o.Namespace, "public/default")
	o.Memory, o.Logger = cmp.Or(max(o.Memory, 0), 64<<20), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	switch tenant, name, _ := strings.Cut(o.Namespace, "/"); {
	case len(o.Brokers) == 0 || o.Subscription == "":
		return o, errs.New(errs.ErrInvalid, "a Pulsar source needs a broker and a subscription")
	case len(o.Topics) == 0 && o.Pattern == nil:
		return o, errs.New(errs.ErrInvalid, "a Pulsar source needs topics, or a pattern of them")
	case tenant == "" || name == "" || strings.Contains(name, "/"):
		return o, errs.New(errs.ErrInvalid, "namespace %q is not TENANT/NAMESPACE", o.Namespace)
	case o.Pattern != nil:
		o.Pattern = group.Whole(o.Pattern)
	}
	topics := make([]string, len(o.Topics))
	for i, name := range o.Topics {
		var err error
		if topics[i], err = o.fullName(name); err != nil {
			return o, err
		}
	}
	o.Topics = topics
	return o, nil
}

func (o Options) hasCertificate() bool { return o.TLS != nil && len(o.TLS.Certificates) > 0 }

// fullName takes a topic's name with or without its namespace.
func (o Options) fullName(name string) (string, error) {
	topicName := regexp.MustCompile(`^(?:(?:persistent://)?([^/:]+/[^/]+)/)?([^/]+)$`)
	parts := topicName.FindStringSubmatch(name)
	if parts == nil {
		return "", errs.New(errs.ErrInvalid, "%q is not a persistent topic; write TOPIC or TENANT/NAMESPACE/TOPIC", name)
	}
	if _, _, isPartition := splitPartition(name); isPartition {
		return "", errs.New(errs.ErrInvalid, "%q is one partition; name the whole topic", name)
	}
	return "persistent://" + cmp.Or(parts[1], o.Namespace) + "/" + parts[2], nil
}

// Close gives up the subscriptions, which another source may then take.
func (s *Source) Close() error {
	s.close.Do(func() {
		s.mu.Lock()
		members := s.members
		s.mu.Unlock()
		if members != nil {
			members.leave()
		}
		s.control.close()
		closeWithin(s.client.Close)
	})
	return nil
}

const askTimeout = 15 * time.Second

// within gives up on a call of the client, some of which never return once their consumer has closed.
func within[T any](ctx context.Context, call func() (T, error)) (none T, err error) {
	type result struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, 2*askTimeout)
	defer cancel()
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func try(ctx context.Context, call func() error) error {
	_, err := within(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func closeWithin(closer func()) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = try(ctx, func() error { closer(); return nil }) // the broker closes what its connection has left
}
