// Package glue is a [catalog.Catalog] in the AWS Glue Data Catalog, where Athena,
// Redshift and EMR look for tables.
//
// It keeps to Glue's limits on a batch, follows pages, and reads the errors that a
// successful reply may hold for single partitions.
package glue

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go/logging"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
)

const (
	maxAttempts = 5
	// silenceLimit ends an attempt whose connection has gone quiet.
	silenceLimit = 20 * time.Second
)

type database struct {
	client *glue.Client
	name   *string
}

// Open returns the database that glue://DATABASE names. The account, region and
// endpoint follow the AWS SDK's usual variables and profiles.
func Open(ctx context.Context, url string) (catalog.Catalog, error) {
	address, err := config.ParseCatalog(url)
	if err != nil {
		return nil, err
	}
	if address.Scheme != config.GlueScheme {
		return nil, errs.New(errs.ErrInvalid, "%s is not a database in Glue; give glue://DATABASE", url)
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "%s: %w; check AWS_PROFILE and the AWS config files", url, err)
	}
	client := glue.NewFromConfig(settings, configure)
	if client.Options().Region == "" {
		return nil, errs.New(errs.ErrInvalid, "%s: no AWS region is set; set AWS_REGION to the catalog's", url)
	}
	return New(client, address.Database), nil
}

func configure(o *glue.Options) {
	if o.Region == "" && o.BaseEndpoint != nil {
		o.Region = "us-east-1"
	}
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithReadTimeout(silenceLimit)
	}
	// A catalog that is down should hold a command back for seconds only.
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.MaxAttempts, r.RateLimiter = maxAttempts, ratelimit.None
		r.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return pause(attempt), nil })
	})
}

func pause(attempt int) time.Duration { return rand.N(100 * time.Millisecond << min(attempt, 6)) }

// New is [Open] for the database of that name, by way of the caller's own client.
func New(client *glue.Client, name string) catalog.Catalog {
	return &database{client: client, name: &name}
}

func (d *database) Close() error { return nil }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (d *database) Entry(ctx context.Context, name string) (*catalog.Entry, error) {
	reply, err := d.client.GetTable(ctx, &glue.GetTableInput{DatabaseName: d.name, Name: &name})
	if is[*types.EntityNotFoundException](err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stored := orZero(reply.Table)
	return &catalog.Entry{
		Name: name, Storage: storageIn(stored.StorageDescriptor), PartitionKeys: columnsIn(stored.PartitionKeys), Parameters: stored.Parameters, Native: stored,
	}, nil
}

func (d *database) Create(ctx context.Context, entry catalog.Entry) error {
	blank := types.Table{TableType: aws.String("EXTERNAL_TABLE"), PartitionKeys: columnList(entry.PartitionKeys, nil)}
	request := &glue.CreateTableInput{DatabaseName: d.name, TableInput: tableOver(blank, entry)}
	_, err := d.client.CreateTable(ctx, request)
	if is[*types.EntityNotFoundException](err) {
		_, err = d.client.CreateDatabase(ctx, &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: d.name}})
		if err == nil || is[*types.AlreadyExistsException](err) {
			_, err = d.client.CreateTable(ctx, request)
		}
	}
	return markConflict(err)
}

// Update keeps the old version only if the columns change: Glue allows a table so many.
func (d *database) Update(ctx context.Context, entry catalog.Entry) error {
	stored, _ := entry.Native.(types.Table)
	_, err := d.client.UpdateTable(ctx, &glue.UpdateTableInput{
		DatabaseName: d.name, TableInput: tableOver(stored, entry), VersionId: stored.VersionId,
		SkipArchive: aws.Bool(slices.Equal(entry.Columns, storageIn(stored.StorageDescriptor).Columns)),
	})
	return markConflict(err)
}

func markConflict(err error) error {
	if is[*types.AlreadyExistsException](err) || is[*types.ConcurrentModificationException](err) {
		return errs.New(errs.ErrConflict, "%w", err)
	}
	return err
}
