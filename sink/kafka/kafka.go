// Package kafka is a [sink.Source] that reads Apache Kafka's committed records.
//
// Reading starts from the positions that the tables hold. The consumer group's
// offsets follow each commit, for those who watch the lag, and never decide what
// is read. The source rides out outages and finds new topics and partitions. It stops
// with [sink.ErrPositionLost] rather than pass over records that the broker has dropped.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink/internal/group"
)

// Options describe a source. Brokers, Group, and Topics or Pattern must be set.
type Options struct {
	// Brokers are the first ones to ask, as HOST:PORT.
	Brokers []string
	// Topics are those to read. One that does not exist is waited for.
	Topics []string
	// Pattern, if there are no Topics, matches the whole names of those to read.
	Pattern *regexp.Regexp
	// Group is the consumer group whose offsets show how far the tables have come.
	Group string
	// Share joins that group. Its members divide the tables among them, and take
	// over from one that dies. Without it this source reads every topic.
	Share bool

	// TLS and SASL, if set, secure the connections.
	TLS  *tls.Config
	SASL sasl.Mechanism
	// Client has further options for franz-go's clients, such as [kgo.SessionTimeout].
	Client []kgo.Opt

	// Memory is about the most bytes of fetched records to hold. The default is 64 MiB.
	Memory int64
	// Logger hears of outages and of the tables taken. The default discards them.
	Logger *slog.Logger
}

// Source is for one [sink.Run]. Close it afterwards.
type Source struct {
	options Options
	// client asks, acknowledges and produces. Fetching and membership each have their own.
	client  *kgo.Client
	notices group.Notices
	level   group.Level
	closing chan struct{}
	close   sync.Once

	// acknowledging keeps an older offset from overtaking a newer one.
	acknowledging sync.Mutex

	// mu guards what follows, and the partitions of the topics.
	mu         sync.Mutex
	topics     map[string]*topic
	member     *kgo.Client
	deadLetter string
}

// Open connects to the cluster, and fails if no broker answers or lets it in.
func Open(ctx context.Context, options Options) (*Source, error) {
	switch {
	case len(options.Brokers) == 0 || options.Group == "":
		return nil, errs.New(errs.ErrInvalid, "a Kafka source needs a broker and a group")
	case len(options.Topics) == 0 && options.Pattern == nil:
		return nil, errs.New(errs.ErrInvalid, "a Kafka source needs topics, or a pattern of them")
	}
	for _, name := range options.Topics {
		if err := checkName(name); err != nil {
			return nil, err
		}
	}
	options.Memory, options.Logger = cmp.Or(max(options.Memory, 0), 64<<20), cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Pattern != nil {
		options.Pattern = group.Whole(options.Pattern)
	}
	s := &Source{options: options, closing: make(chan struct{}), topics: map[string]*topic{}}
	s.notices.Log = options.Logger
	var err error
	if s.client, err = s.newClient(kgo.ProducerBatchMaxBytes(largestLetter), kgo.AllowIdempotentProduceCancellation()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := s.client.Ping(ctx); err != nil {
		s.client.Close()
		return nil, fmt.Errorf("connecting to Kafka at %s: %w", strings.Join(options.Brokers, ","), err)
	}
	return s, nil
}

func checkName(name string) error {
	if len(name) > 249 || !regexp.MustCompile(`^[A-Za-z0-9._-]+$`).MatchString(name) {
		return errs.New(errs.ErrInvalid, "%q is not the name of a Kafka topic, which has only letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

func (s *Source) newClient(own ...kgo.Opt) (*kgo.Client, error) {
	// Later versions of these two name a topic by its ID.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	common := []kgo.Opt{
		kgo.MaxVersions(versions), kgo.SeedBrokers(s.options.Brokers...), kgo.ClientID("parka"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250 * time.Millisecond), kgo.SessionTimeout(10 * time.Second), kgo.HeartbeatInterval(time.Second),
		// A member commits its tables before it gives them up.
		kgo.RebalanceTimeout(5 * time.Minute),
	}
	if s.options.TLS != nil {
		common = append(common, kgo.DialTLSConfig(s.options.TLS))
	}
	if s.options.SASL != nil {
		common = append(common, kgo.SASL(s.options.SASL))
	}
	client, err := kgo.NewClient(slices.Concat(common, s.options.Client, own)...)
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "the Kafka client's options: %w", err)
	}
	return client, nil
}

// Close leaves the group, whose other members then take over at once.
func (s *Source) Close() error {
	s.close.Do(func() {
		close(s.closing)
		s.mu.Lock()
		member := s.member
		s.mu.Unlock()
		if member != nil {
			leave(member)
		}
		s.client.Close()
	})
	return nil
}

// refusals are the answers that no waiting mends.
var refusals = []error{
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.InvalidTopicException, kerr.InconsistentGroupProtocol, kerr.InvalidSessionTimeout, kerr.InvalidGroupID,
	kerr.GroupMaxSizeReached, kerr.FencedInstanceID, kerr.UnsupportedVersion,
}

func isRefusal(err error) bool {
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// outage is a failure to reach the brokers, which is tried again.
type outage struct{ error }

// asked describes the failure of a call to the brokers, as an outage unless they refused.
func asked(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case isRefusal(err):
		return fmt.Errorf("%s: %w", what, err)
	default:
		return outage{fmt.Errorf("%s: %w", what, err)}
	}
}
