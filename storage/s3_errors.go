package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/parkalake/parka/internal/errs"
)

// credentials marks the failures of a provider, which the SDK reports only in words.
type credentials struct{ aws.CredentialsProvider }

type credentialsError struct{ cause error }

func (e credentialsError) Error() string {
	return fmt.Sprintf("found no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%v)", e.cause)
}

// RetryableError stops the SDK from asking again a provider that has retries of its own.
func (credentialsError) RetryableError() bool { return false }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		err = credentialsError{err}
	}
	return found, err
}

// statusOf returns the HTTP status behind an error, or 0 if no reply came.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// failure names the file, and puts the SDK's error in words that suggest a remedy.
func (b *bucket) failure(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: b.Location(name), Err: b.explain(err)}
}

func (b *bucket) explain(err error) error {
	if missing, ok := errors.AsType[credentialsError](err); ok {
		return errs.New(fs.ErrPermission, "%w", missing)
	}
	for _, plain := range []error{context.Canceled, ErrChanged, fs.ErrExist, fs.ErrNotExist, fs.ErrClosed} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if ended, ok := errors.AsType[*smithy.CanceledError](err); ok {
		return ended.Err
	}
	// A network's errors are kept as words alone. Its io.EOF would pass for the end
	// of a file, and its EPIPE for a reader that has left standard output.
	if sending, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no reply from S3: %s; check the network and AWS_ENDPOINT_URL", sending.Err.Error())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	refusal, refused := errors.AsType[smithy.APIError](err)
	if !refused {
		return errors.New(err.Error())
	}
	code, status := refusal.ErrorCode(), statusOf(err)
	switch region := b.rightRegion(err); {
	case code == "NoSuchKey":
		return fs.ErrNotExist
	case code == "NoSuchBucket", code == "InvalidBucketName":
		return errs.New(errs.ErrInvalid, "there is no bucket %q; create it, or check its name and AWS_ENDPOINT_URL", b.name)
	case region != "":
		return errs.New(errs.ErrInvalid, "bucket %q is in region %s; set AWS_REGION=%[2]s", b.name, region)
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		return errs.New(errs.ErrInvalid, "%s: %s; set AWS_REGION to the bucket's region", code, refusal.ErrorMessage())
	case status == http.StatusForbidden, code == "ExpiredToken":
		return errs.New(fs.ErrPermission, "%s: %s; check the AWS credentials, and that they may list, read and write there", code, refusal.ErrorMessage())
	}
	return fmt.Errorf("S3 replied with status %d: %w", status, refusal)
}

// rightRegion returns the bucket's region if a request failed for naming another.
func (b *bucket) rightRegion(err error) string {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.HTTPStatusCode() != http.StatusMovedPermanently && reply.HTTPStatusCode() != http.StatusBadRequest {
		return ""
	}
	if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != b.client.Options().Region {
		return region
	}
	return ""
}
