package storage

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	partSize    = 8 << 20
	partsAtOnce = 4
	// wholeLimit is the most that goes up in one PUT if it came in one write. That
	// covers the files that decide a race, for which not all servers make a
	// multipart upload's condition atomic.
	wholeLimit = 64 << 20
	// tidyLimit bounds the requests that clear up after a context has ended.
	tidyLimit = 10 * time.Second
)

type objectWriter struct {
	*put
	ctx  context.Context
	name string
	// pending is not yet sent.
	pending []byte
	upload  *upload
	// err is set once the writer has failed or ended.
	err error
}

// upload is a multipart upload.
type upload struct {
	id     *string
	ctx    context.Context
	cancel context.CancelFunc
	group  *errgroup.Group
	parts  []*types.CompletedPart
}

func (b *bucket) Create(ctx context.Context, name string, options CreateOptions) (Writer, error) {
	key, err := b.key(name)
	if err != nil {
		return nil, err
	}
	w := &objectWriter{put: b.newPut(key), ctx: ctx, name: name}
	if err = ctx.Err(); err == nil && options.IfAbsent {
		w.expect("")
		err = b.checkConditions(ctx)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *objectWriter) Write(p []byte) (int, error) {
	if w.err == nil && w.upload == nil && len(w.pending) == 0 && len(p) <= wholeLimit {
		w.pending = bytes.Clone(p)
		return len(p), nil
	}
	if w.err == nil && len(w.pending) > partSize {
		whole := w.pending
		w.pending = nil
		w.err = w.add(whole)
	}
	if w.err == nil {
		w.err = w.add(p)
	}
	if w.err != nil {
		return 0, w.bucket.failure("write", w.name, w.err)
	}
	return len(p), nil
}

// add sends a full part only once more has come, so the last part is never empty.
func (w *objectWriter) add(p []byte) error {
	for len(p) > 0 {
		if len(w.pending) == partSize {
			if err := w.sendPart(); err != nil {
				return err
			}
			w.pending = make([]byte, 0, partSize)
		}
		n := min(len(p), partSize-len(w.pending))
		w.pending, p = append(w.pending, p[:n]...), p[n:]
	}
	return nil
}

// sendPart waits while partsAtOnce are on their way.
func (w *objectWriter) sendPart() error {
	b := w.bucket
	if w.upload == nil {
		begun, err := b.client.CreateMultipartUpload(w.ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &w.key, Metadata: w.metadata})
		if err != nil {
			return err
		}
		w.upload = &upload{id: begun.UploadId}
		w.upload.ctx, w.upload.cancel = context.WithCancel(w.ctx)
		w.upload.group, w.upload.ctx = errgroup.WithContext(w.upload.ctx)
		w.upload.group.SetLimit(partsAtOnce)
	}
	u, content := w.upload, w.pending
	if u.ctx.Err() != nil {
		return context.Cause(u.ctx)
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.group.Go(func() error {
		sent, err := b.client.UploadPart(u.ctx, &s3.UploadPartInput{
			Bucket: &b.name, Key: &w.key, UploadId: u.id, PartNumber: part.PartNumber, Body: bytes.NewReader(content), ContentMD5: b.checksum(content),
		})
		if err == nil {
			part.ETag = sent.ETag
		}
		return err
	})
	return nil
}

func (w *objectWriter) Commit() error {
	defer w.Abort()
	err := w.err
	if err == nil && w.upload == nil {
		_, err = w.send(w.ctx, w.pending)
	} else if err == nil {
		err = w.complete()
	}
	if errors.Is(err, ErrChanged) || errors.Is(err, errOvertaken) {
		err = fs.ErrExist
	}
	return w.bucket.failure("create", w.name, err)
}

func (w *objectWriter) complete() error {
	b, u := w.bucket, w.upload
	if err := w.sendPart(); err != nil {
		return err
	}
	if err := u.group.Wait(); err != nil {
		return err
	}
	if w.ifNoneMatch != nil { // some servers heed the condition only on a PUT
		if stored, err := w.stored(w.ctx); err != nil {
			return err
		} else if stored != nil {
			return ErrChanged
		}
	}
	parts := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		parts.Parts = append(parts.Parts, *part)
	}
	_, err := b.client.CompleteMultipartUpload(w.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &b.name, Key: &w.key, UploadId: u.id, MultipartUpload: parts, IfNoneMatch: w.ifNoneMatch,
	}, w.watchRetries)
	if err != nil {
		_, err = w.settle(w.ctx, err)
	}
	if err == nil {
		u.cancel()
		w.upload = nil
	}
	return err
}

func (w *objectWriter) Abort() {
	u := w.upload
	w.pending, w.upload, w.err = nil, nil, fs.ErrClosed
	if u == nil {
		return
	}
	u.cancel()
	_ = u.group.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), tidyLimit)
	defer cancel()
	// Parts that stay behind are in no listing, and a lifecycle rule removes them.
	_, _ = w.bucket.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &w.bucket.name, Key: &w.key, UploadId: u.id})
}
