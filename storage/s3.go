package storage

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/parkalake/parka/internal/errs"
)

const (
	defaultAttempts = 8
	idleConnections = 64
	// silenceLimit ends an attempt whose connection has gone quiet.
	silenceLimit = 2 * time.Minute
)

// bucket is the storage below a prefix of an S3 bucket.
type bucket struct {
	client       *s3.Client
	scheme, name string
	root         string
	// signsBodies is set where a request's signature covers its body, as it does without TLS.
	signsBodies bool

	// heldAhead counts the bytes that open files hold.
	heldAhead atomic.Int64
	// probing admits one test of conditional writes at a time.
	probing chan struct{}
	probed  atomic.Bool
}

// newBucket takes the rest of a URL as it stands, since keys may hold %, ? and #.
func newBucket(scheme, rest string) (Storage, error) {
	name, root, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(name, "@:") {
		return nil, errs.New(errs.ErrInvalid, "an %s:// location names only a bucket and a prefix; "+
			"give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL", scheme)
	}
	if name == "" || strings.ContainsAny(name, " ?#*%\\") || slices.Contains(strings.Split(root, "/"), "..") {
		return nil, errs.New(errs.ErrInvalid, "%s://%s is not of the form %[1]s://bucket/prefix", scheme, rest)
	}
	b := &bucket{scheme: scheme, name: name, root: path.Clean("/" + root)[1:], probing: make(chan struct{}, 1)}
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "%s: %w; check AWS_PROFILE and the AWS config files", b.Location(""), err)
	}
	b.client = s3.NewFromConfig(settings, configure)
	options := b.client.Options()
	endpoint := aws.ToString(options.BaseEndpoint)
	b.signsBodies = strings.HasPrefix(endpoint, "http://")
	switch {
	case options.Region == "":
		return nil, errs.New(errs.ErrInvalid, "%s: no AWS region is set; set AWS_REGION to the bucket's, or AWS_ENDPOINT_URL to another server", b.Location(""))
	case endpoint != "" && !b.signsBodies && !strings.HasPrefix(endpoint, "https://"):
		return nil, errs.New(errs.ErrInvalid, "the S3 endpoint %q is not a URL; start AWS_ENDPOINT_URL with http:// or https://", endpoint)
	}
	return b, nil
}

func configure(o *s3.Options) {
	if o.BaseEndpoint != nil {
		o.UsePathStyle = true
		if o.Region == "" {
			o.Region = "us-east-1"
		}
	}
	// Other servers store or return the SDK's own checksums wrongly. Uploads carry Content-MD5 instead.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	if o.Credentials != nil {
		o.Credentials = credentials{o.Credentials}
	}
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithReadTimeout(silenceLimit).WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = idleConnections })
	}
	if o.RetryMode != aws.RetryModeAdaptive {
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.RateLimiter = defaultAttempts, ratelimit.None
			r.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return backoff(attempt), nil })
		})
	}
	o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict", "BadDigest", "TooManyRequests")
}

// backoff starts short, since most failures are of one connection, and ends long
// enough for a throttled prefix to recover.
func backoff(attempt int) time.Duration {
	return rand.N(min(20*time.Millisecond<<min(attempt*3/2, 8), 5*time.Second))
}

func (b *bucket) Location(name string) string {
	return b.scheme + "://" + path.Join(b.name, b.root, name)
}

// key keeps every operation below the root, whatever stored metadata names.
func (b *bucket) key(name string) (string, error) {
	if !fs.ValidPath(path.Clean(name)) {
		return "", fmt.Errorf("path %q lies outside %s, or is not UTF-8: %w", name, b.Location(""), fs.ErrInvalid)
	}
	return path.Join("/", b.root, name)[1:], nil
}

// Sync has nothing to do: S3 acknowledges only what is durable.
func (b *bucket) Sync(ctx context.Context, _ ...string) error { return ctx.Err() }
