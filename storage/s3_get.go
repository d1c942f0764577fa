package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// firstRead is what opening a file fetches: all of a small one, or else its
// footer or its start.
const firstRead = 256 << 10

// object is one version of a key. Every range read from it is of that version.
type object struct {
	bucket    *bucket
	key, etag string
	size      int64
}

// reply is the body of a GET, and where it lies in the object.
type reply struct {
	body                io.ReadCloser
	etag                string
	start, length, size int64
}

func (b *bucket) get(ctx context.Context, key string, byteRange, etag *string) (reply, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key, Range: byteRange, IfMatch: etag})
	if err != nil {
		return reply{}, err
	}
	r := reply{body: out.Body, etag: aws.ToString(out.ETag), length: -1}
	if out.ContentRange != nil {
		var last int64
		if _, err := fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &r.start, &last, &r.size); err == nil {
			r.length = last + 1 - r.start
		}
	} else if out.ContentLength != nil {
		r.length, r.size = *out.ContentLength, *out.ContentLength
	}
	if r.etag == "" || r.start < 0 || r.length < 0 || r.length > r.size-r.start {
		return reply{}, errors.Join(errors.New("the server's reply lacks a valid ETag, length or range"), r.body.Close())
	}
	return r, nil
}

// open finds the version that is stored, and returns a first part of it.
func (b *bucket) open(ctx context.Context, key string) (o *object, start int64, content []byte, err error) {
	byteRange := fmt.Sprintf("bytes=0-%d", firstRead-1)
	if strings.HasSuffix(key, ".parquet") || strings.HasSuffix(key, ".lance") || strings.HasSuffix(key, ".hfile") {
		byteRange = fmt.Sprintf("bytes=-%d", firstRead)
	}
	r, err := b.get(ctx, key, &byteRange, nil)
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable { // the file is empty, or on some servers just short
		r, err = b.get(ctx, key, nil, nil)
	}
	if err != nil {
		return nil, 0, nil, err
	}
	o = &object{bucket: b, key: key, etag: r.etag, size: r.size}
	content = make([]byte, min(r.length, firstRead))
	n, _ := r.take(content) // what is missing is asked for again
	return o, r.start, content, o.read(ctx, content[n:], r.start+int64(n))
}

// take fills p and ends the reply, keeping its connection if nothing is left.
func (r reply) take(p []byte) (int, error) {
	defer r.body.Close()
	return io.ReadFull(r.body, p)
}

// read fills p from within the object. A body that breaks off is resumed.
func (o *object) read(ctx context.Context, p []byte, offset int64) error {
	for failures := 0; len(p) > 0; {
		r, err := o.request(ctx, offset, int64(len(p)))
		if err != nil {
			return err
		}
		n, err := r.take(p[:min(int64(len(p)), r.length)])
		if p, offset = p[n:], offset+int64(n); n > 0 {
			failures = 0
			continue
		}
		if failures++; failures >= o.bucket.client.Options().Retryer.MaxAttempts() {
			return fmt.Errorf("the download keeps breaking off: %w", err)
		}
		select {
		case <-time.After(backoff(failures)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (o *object) request(ctx context.Context, offset, length int64) (reply, error) {
	r, err := o.bucket.get(ctx, o.key, aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)), &o.etag)
	switch status := statusOf(err); {
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return reply{}, ErrChanged
	case err != nil:
		return reply{}, err
	case r.etag != o.etag || r.size != o.size: // not every server heeds If-Match
		return reply{}, errors.Join(ErrChanged, r.body.Close())
	case r.start != offset:
		return reply{}, errors.Join(errors.New("the server does not serve the range of bytes that it is asked for"), r.body.Close())
	}
	return r, nil
}

func (b *bucket) ReadVersion(ctx context.Context, name string) ([]byte, string, error) {
	for attempt := 1; ; attempt++ {
		file, err := b.openReader(ctx, name)
		if err == nil {
			var content []byte
			if content, err = readAll(file, b.Location(name)); err == nil {
				return content, file.etag, nil
			}
		}
		if !errors.Is(err, ErrChanged) || attempt == defaultAttempts {
			return nil, "", err
		}
	}
}
