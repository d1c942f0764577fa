package storage_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/simstore/fakes3"
	"github.com/parkalake/parka/storage"
)

func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error of kind %q that says %q", err, kind, part)
	}
}

func wantNoObjects(t *testing.T) {
	t.Helper()
	if left := must(rawClient(t).ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: aws.String(fakes3.Bucket)})); len(left.Contents) > 0 {
		t.Errorf("%s is left in the bucket", *left.Contents[0].Key)
	}
}

func TestS3Locations(t *testing.T) {
	store := openS3(t, nil)
	for location, want := range map[string]string{
		"s3://lake": "s3://lake/f", "s3a://lake//a/b/": "s3a://lake/a/b/f", "s3://lake/a%20b?c#d": "s3://lake/a%20b?c#d/f",
	} {
		if got := must(storage.At(location)).Location("f"); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
	}
	for _, location := range []string{"s3://", "s3:///a", "s3://lake/a/../b", "s3://key:hunter2@lake/a"} {
		if _, err := storage.At(location); !errors.Is(err, errs.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
	for _, path := range []string{"../x", "a/../../x", "/x", ".", "a/.."} {
		wantError(t, store.Delete(t.Context(), path), fs.ErrInvalid, "s3://lake")
	}
}

func TestS3FollowsAProfile(t *testing.T) {
	store := openS3(t, nil)
	put(t, store, "f", "x")
	profile := "[profile lake]\naws_access_key_id=testkey\naws_secret_access_key=testsecret\nendpoint_url=" + os.Getenv("AWS_ENDPOINT_URL")
	for name, value := range map[string]string{"AWS_CONFIG_FILE": writeTemp(t, profile), "AWS_PROFILE": "lake", "AWS_ENDPOINT_URL": "", "AWS_ACCESS_KEY_ID": ""} {
		t.Setenv(name, value)
	}
	wantListing(t, must(storage.At(store.Location(""))), "", "f:1")
}

func TestS3SaysWhatIsMissing(t *testing.T) {
	for _, c := range []struct {
		location, variable, value string
		kind                      error
		says                      string
	}{
		{"s3://absent/t", "AWS_REGION", "", errs.ErrInvalid, `there is no bucket "absent"`},
		{"s3://lake/t", "AWS_ENDPOINT_URL", "", errs.ErrInvalid, "set AWS_REGION"},
		{"s3://lake/t", "AWS_ENDPOINT_URL", "localhost:9000", errs.ErrInvalid, "http://"},
		{"s3://lake/t", "AWS_PROFILE", "absent", errs.ErrInvalid, "AWS_PROFILE"},
		{"s3://lake/t", "AWS_ACCESS_KEY_ID", "", fs.ErrPermission, "found no AWS credentials"},
	} {
		openS3(t, nil)
		t.Setenv(c.variable, c.value)
		store, err := storage.At(c.location)
		if err == nil && c.variable != "AWS_ENDPOINT_URL" {
			_, err = store.Open(t.Context(), "f")
		}
		if wantError(t, err, c.kind, c.says); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for a missing file", err)
		}
	}
}

func TestS3NamesTheRightRegion(t *testing.T) {
	store := openS3(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect")
	})
	_, err := store.List(t.Context(), "")
	wantError(t, err, errs.ErrInvalid, "AWS_REGION=eu-north-1")
}

func TestS3GivesUpOnASilentServer(t *testing.T) {
	var requests tally
	location := openS3(t, func(http.ResponseWriter, *http.Request, http.Handler) { requests.next(); hangUp() }).Location("")
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	requests.wantAtMost(t, 2, "giving up", func() {
		_, err := must(storage.At(location)).Open(t.Context(), "f")
		if err == nil || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "no reply from S3") {
			t.Errorf("got %v", err)
		}
	})
}
