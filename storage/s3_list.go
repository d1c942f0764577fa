package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const deletesAtOnce = 16

func (b *bucket) List(ctx context.Context, folder string) ([]Entry, error) {
	return b.listFiles(ctx, folder, aws.String("/"), "")
}

func (b *bucket) ListTree(ctx context.Context, folder, skip string) ([]Entry, error) {
	return b.listFiles(ctx, folder, nil, skip)
}

func (b *bucket) listFiles(ctx context.Context, folder string, delimiter *string, skip string) ([]Entry, error) {
	key, err := b.key(folder)
	if err != nil {
		return nil, err
	}
	entries, err := b.list(ctx, key, delimiter, skip)
	if err != nil {
		return nil, b.failure("list", folder, err)
	}
	entries = slices.DeleteFunc(entries, standsForNoFile)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(entries), nil // a folder may end one page and begin the next
}

// standsForNoFile tells the markers by which S3A and EMR keep empty folders, and probes.
func standsForNoFile(e Entry) bool {
	return e.Name == "" || strings.HasSuffix(e.Name, "/") || strings.HasSuffix(e.Name, "_$folder$") || strings.HasPrefix(e.Name, probePrefix)
}

// list returns the keys below a folder's, less that prefix. When a page ends in
// the subfolder to skip, the next begins after it.
func (b *bucket) list(ctx context.Context, folder string, delimiter *string, skip string) ([]Entry, error) {
	prefix := strings.TrimPrefix(folder+"/", "/")
	request := s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: delimiter, EncodingType: types.EncodingTypeUrl}
	skipped := func(e Entry) bool { return skip != "" && strings.HasPrefix(e.Name, skip+"/") }
	var all []Entry
	for {
		page, err := b.client.ListObjectsV2(ctx, &request)
		if err != nil {
			return nil, err
		}
		entries, err := entriesOf(page, prefix)
		if err != nil {
			return nil, err
		}
		jump := len(entries) > 0 && skipped(entries[len(entries)-1]) && request.StartAfter == nil
		all = append(all, slices.DeleteFunc(entries, skipped)...)
		switch token := aws.ToString(page.NextContinuationToken); {
		case !aws.ToBool(page.IsTruncated):
			return all, nil
		case jump:
			request.StartAfter, request.ContinuationToken = aws.String(prefix+skip+"/"+string(utf8.MaxRune)), nil
		case token == "" || token == aws.ToString(request.ContinuationToken):
			return nil, errors.New("the server cut a listing short without a way to go on")
		default:
			request.ContinuationToken = &token
		}
	}
}

func entriesOf(page *s3.ListObjectsV2Output, prefix string) ([]Entry, error) {
	entries := make([]Entry, 0, len(page.CommonPrefixes)+len(page.Contents))
	for _, folder := range page.CommonPrefixes {
		entries = append(entries, Entry{Name: aws.ToString(folder.Prefix), IsFolder: true})
	}
	for _, object := range page.Contents {
		entries = append(entries, Entry{Name: aws.ToString(object.Key), Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified)})
	}
	for i := range entries {
		key, err := entries[i].Name, error(nil)
		if page.EncodingType == types.EncodingTypeUrl { // not every server does as it was asked
			key, err = url.QueryUnescape(key)
		}
		name, below := strings.CutPrefix(key, prefix)
		if err != nil || !below {
			return nil, fmt.Errorf("the server lists %q, which is no key below %q", entries[i].Name, prefix)
		}
		if entries[i].IsFolder {
			name = strings.TrimSuffix(name, "/")
		}
		entries[i].Name = name
	}
	return entries, nil
}

// Delete cannot know whether a name is a file's or a folder's, and tries both at once.
func (b *bucket) Delete(ctx context.Context, name string) error {
	key, err := b.key(name)
	if err != nil {
		return err
	}
	if key == b.root {
		return fmt.Errorf("will not delete all of %s: %w", b.Location(""), fs.ErrInvalid)
	}
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(deletesAtOnce)
	group.Go(func() error { return b.deleteKey(inner, key) })
	entries, listErr := b.list(inner, key, nil, "")
	for _, entry := range entries {
		group.Go(func() error { return b.deleteKey(inner, key+"/"+entry.Name) })
	}
	if err = group.Wait(); err == nil {
		err = listErr
	}
	return b.failure("delete", name, err)
}

func (b *bucket) deleteKey(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	if codeOf(err) == "NoSuchKey" {
		return nil
	}
	return err
}
