package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// An object's metadata says which write made it, and which version that replaced.
// Content cannot: two writers may well write the same bytes.
const (
	writeKey    = "parka-write"
	replacedKey = "parka-replaced"
)

var errOvertaken = errors.New("the reply to a conditional write was lost, and others have written since")

// put is one write of one object, however many attempts it takes.
type put struct {
	bucket               *bucket
	key                  string
	metadata             map[string]string
	ifMatch, ifNoneMatch *string
	// unsure is set once an attempt has failed in a way that leaves its effect open.
	unsure bool
}

func (b *bucket) newPut(key string) *put {
	return &put{bucket: b, key: key, metadata: map[string]string{writeKey: rand.Text()}}
}

// expect makes the write depend on the stored version, or on there being none.
func (p *put) expect(version string) *put {
	if version == "" {
		p.ifNoneMatch = aws.String("*")
	} else {
		p.ifMatch = &version
	}
	p.metadata[replacedKey] = cmp.Or(strings.Trim(version, `"`), "none")
	return p
}

func (b *bucket) Swap(ctx context.Context, name string, content []byte, version string) (string, error) {
	key, err := b.key(name)
	if err == nil {
		err = b.checkConditions(ctx)
	}
	if err != nil {
		return "", err
	}
	version, err = b.newPut(key).expect(version).send(ctx, content)
	return version, b.failure("swap", name, err)
}

// send writes the object, and returns its version.
func (p *put) send(ctx context.Context, content []byte) (string, error) {
	version, err := p.request(ctx, content)
	if err != nil {
		return p.settle(ctx, err)
	}
	return version, nil
}

func (p *put) request(ctx context.Context, content []byte) (string, error) {
	b := p.bucket
	out, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: &p.key, Body: bytes.NewReader(content), ContentMD5: b.checksum(content),
		Metadata: p.metadata, IfMatch: p.ifMatch, IfNoneMatch: p.ifNoneMatch,
	}, p.watchRetries)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.ETag), nil
}

func (b *bucket) checksum(content []byte) *string {
	if b.signsBodies {
		return nil
	}
	sum := md5.Sum(content)
	return aws.String(base64.StdEncoding.EncodeToString(sum[:]))
}

// conditionFailed allows for Amazon's reply to If-Match on a missing key.
func conditionFailed(err error) bool {
	return statusOf(err) == http.StatusPreconditionFailed || codeOf(err) == "NoSuchKey"
}

// turnedDown reports whether the server said that an attempt had no effect.
func turnedDown(err error) bool {
	status := statusOf(err)
	return status >= http.StatusMultipleChoices && status < http.StatusInternalServerError
}

// settle finds out what became of a write that ended in an error. An earlier
// attempt, the SDK's or a proxy's, may have succeeded, and so failed the last.
func (p *put) settle(ctx context.Context, cause error) (version string, err error) {
	refused := conditionFailed(cause)
	if ctx.Err() != nil || turnedDown(cause) && !refused && !p.unsure {
		return "", cause
	}
	stored, err := p.stored(ctx)
	switch {
	case err != nil && refused:
		return "", err
	case err != nil:
		return "", cause
	case stored != nil && stored.Metadata[writeKey] == p.metadata[writeKey]:
		return aws.ToString(stored.ETag), nil
	case !refused:
		return "", cause
	case !p.unsure, stored != nil && stored.Metadata[replacedKey] == p.metadata[replacedKey]:
		return "", ErrChanged // only one write can have replaced that version
	case stored == nil:
		return "", errors.New("the reply to a conditional write was lost, and the file is gone")
	}
	return "", errOvertaken
}

// stored returns nil if there is no object.
func (p *put) stored(ctx context.Context) (*s3.HeadObjectOutput, error) {
	head, err := p.bucket.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &p.bucket.name, Key: &p.key})
	if statusOf(err) == http.StatusNotFound {
		return nil, nil
	}
	return head, err
}

func (p *put) watchRetries(o *s3.Options) { o.Retryer = watchedRetryer{o.Retryer, p} }

type watchedRetryer struct {
	aws.Retryer
	put *put
}

func (r watchedRetryer) RetryDelay(attempt int, err error) (time.Duration, error) {
	r.put.unsure = r.put.unsure || !turnedDown(err)
	return r.Retryer.RetryDelay(attempt, err)
}
