// Package registry fetches schemas from a registry with Confluent's API.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
)

var (
	// ErrUnknown means that the registry has no such schema, which is the message's fault.
	ErrUnknown = errors.New("the schema registry does not have it")
	// ErrUnavailable means that the registry gave no answer to go by, which is not.
	ErrUnavailable = errors.New("the schema registry failed")
)

// Client is safe for concurrent use.
type Client struct {
	base *url.URL
	http *http.Client
	log  *slog.Logger
	// Patience is how long a call is tried again while the registry is down.
	Patience time.Duration
}

// New returns a client of the registry at address, which may hold a user and password.
func New(address string, client *http.Client, log *slog.Logger) (*Client, error) {
	base, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, errs.New(errs.ErrInvalid, "the schema registry's address is not a URL such as http://localhost:8081")
	}
	return &Client{base: base, http: cmp.Or(client, http.DefaultClient), log: log, Patience: 30 * time.Second}, nil
}

// Schema is a schema with all that it refers to.
type Schema struct {
	// Type is AVRO, PROTOBUF or JSON.
	Type       string
	Definition string
	// References has each one after those that it needs.
	References []Reference
}

// Reference is a schema under the name by which another refers to it.
type Reference struct{ Name, Definition string }

type reply struct {
	Schema     string `json:"schema"`
	Type       string `json:"schemaType"`
	References []struct {
		Name, Subject string
		Version       int
	} `json:"references"`
}

// Fetch returns the schema at a path such as "ids/7" or "guids/…".
func (c *Client) Fetch(ctx context.Context, path string) (Schema, error) {
	root, err := c.get(ctx, "/schemas/"+path)
	if err != nil {
		return Schema{}, err
	}
	s := Schema{Type: cmp.Or(root.Type, "AVRO"), Definition: root.Schema}
	err = c.addReferences(ctx, &s, root, map[string]bool{})
	return s, err
}

func (c *Client) addReferences(ctx context.Context, s *Schema, of reply, seen map[string]bool) error {
	const most = 1000
	for _, r := range of.References {
		if seen[r.Name] {
			continue
		}
		if seen[r.Name] = true; len(seen) > most {
			return fmt.Errorf("it has more than %d references", most)
		}
		// A schema keeps needing a version after that is deleted from its subject.
		found, err := c.get(ctx, fmt.Sprintf("/subjects/%s/versions/%d?deleted=true", url.PathEscape(r.Subject), r.Version))
		if err == nil {
			err = c.addReferences(ctx, s, found, seen)
		}
		if err != nil {
			return fmt.Errorf("reference %s: %w", r.Name, err)
		}
		s.References = append(s.References, Reference{Name: r.Name, Definition: found.Schema})
	}
	return nil
}

func (c *Client) get(ctx context.Context, path string) (reply, error) {
	start := time.Now()
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 4*time.Second) {
		found, passing, err := c.try(ctx, path)
		if err == nil || errors.Is(err, ErrUnknown) {
			return found, err
		}
		if !passing || time.Since(start)+wait > c.Patience {
			return found, fmt.Errorf("%w at %s: %w", ErrUnavailable, c.base.Redacted(), err)
		}
		c.log.Debug("asking the schema registry again", "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return found, fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
		}
	}
}

// try also reports whether its failure may pass.
func (c *Client) try(ctx context.Context, path string) (found reply, passing bool, err error) {
	const mostBytes, mostTime = 16 << 20, 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, mostTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.String()+path, nil)
	if err != nil {
		return found, false, errors.New("the schema's path makes no URL")
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return found, true, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	switch status := response.StatusCode; {
	case err != nil:
		return found, true, err
	case status == http.StatusNotFound && json.Valid(body): // any other 404 is not a registry's
		return found, false, ErrUnknown
	case status != http.StatusOK:
		return found, status >= 500 || status == http.StatusTooManyRequests, errors.New("it answers " + response.Status)
	case json.Unmarshal(body, &found) != nil || found.Schema == "":
		return found, false, errors.New("its answer holds no schema")
	default:
		return found, false, nil
	}
}
