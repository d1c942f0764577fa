package glue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/parkalake/parka/catalog"
)

// Glue's limits on the partitions of one call.
const maxRead, maxCreate, maxUpdate, maxDelete = 1000, 100, 100, 25

func (d *database) Partitions(ctx context.Context, entry catalog.Entry, values [][]string) (partitions []catalog.Partition, err error) {
	if values != nil {
		return d.partitionsWith(ctx, entry, values)
	}
	pages := glue.NewGetPartitionsPaginator(d.client, &glue.GetPartitionsInput{DatabaseName: d.name, TableName: &entry.Name, MaxResults: aws.Int32(maxRead)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		partitions = append(partitions, partitionsIn(page.Partitions)...)
	}
	return partitions, nil
}

func (d *database) partitionsWith(ctx context.Context, entry catalog.Entry, values [][]string) (partitions []catalog.Partition, err error) {
	left := each(values, func(one []string) types.PartitionValueList { return types.PartitionValueList{Values: one} })
	for fruitless := 0; len(left) > 0; {
		count := min(len(left), maxRead)
		reply, err := d.client.BatchGetPartition(ctx, &glue.BatchGetPartitionInput{DatabaseName: d.name, TableName: &entry.Name, PartitionsToGet: left[:count]})
		if err != nil {
			return nil, err
		}
		partitions, left = append(partitions, partitionsIn(reply.Partitions)...), append(left[count:], reply.UnprocessedKeys...)
		if len(reply.UnprocessedKeys) < count {
			continue
		}
		if fruitless++; fruitless == maxAttempts {
			return nil, fmt.Errorf("reading the partitions of %s: Glue keeps leaving them unprocessed", entry.Name)
		}
		if err := wait(ctx, fruitless); err != nil {
			return nil, err
		}
	}
	return partitions, nil
}

func (d *database) AddPartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	return batches{"create", entry.Name, maxCreate, "AlreadyExistsException"}.send(ctx, partitions, func(some []catalog.Partition) ([]types.PartitionError, error) {
		reply, err := d.client.BatchCreatePartition(ctx, &glue.BatchCreatePartitionInput{
			DatabaseName: d.name, TableName: &entry.Name, PartitionInputList: each(some, partitionInput),
		})
		return orZero(reply).Errors, err
	})
}

func (d *database) UpdatePartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	return batches{"update", entry.Name, maxUpdate, "EntityNotFoundException"}.send(ctx, partitions, func(some []catalog.Partition) ([]types.PartitionError, error) {
		reply, err := d.client.BatchUpdatePartition(ctx, &glue.BatchUpdatePartitionInput{
			DatabaseName: d.name, TableName: &entry.Name,
			Entries: each(some, func(p catalog.Partition) types.BatchUpdatePartitionRequestEntry {
				return types.BatchUpdatePartitionRequestEntry{PartitionValueList: p.Values, PartitionInput: new(partitionInput(p))}
			}),
		})
		return each(orZero(reply).Errors, func(e types.BatchUpdatePartitionFailureEntry) types.PartitionError {
			return types.PartitionError{PartitionValues: e.PartitionValueList, ErrorDetail: e.ErrorDetail}
		}), err
	})
}

func (d *database) DropPartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	return batches{"delete", entry.Name, maxDelete, "EntityNotFoundException"}.send(ctx, partitions, func(some []catalog.Partition) ([]types.PartitionError, error) {
		reply, err := d.client.BatchDeletePartition(ctx, &glue.BatchDeletePartitionInput{
			DatabaseName: d.name, TableName: &entry.Name,
			PartitionsToDelete: each(some, func(p catalog.Partition) types.PartitionValueList { return types.PartitionValueList{Values: p.Values} }),
		})
		return orZero(reply).Errors, err
	})
}

func each[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

// batches describes a call that changes several partitions, and may fail for each by itself.
type batches struct {
	verb, table string
	limit       int
	// harmless is the code of an error that leaves nothing to do.
	harmless string
}

// passing lists the codes of the errors that another attempt may not meet.
var passing = []string{"InternalServiceException", "OperationTimeoutException", "ThrottlingException", "ConcurrentModificationException"}

func (b batches) send(ctx context.Context, partitions []catalog.Partition, call func([]catalog.Partition) ([]types.PartitionError, error)) error {
	for some := range slices.Chunk(partitions, b.limit) {
		for attempt := 1; len(some) > 0; attempt++ {
			failures, err := call(some)
			if err == nil {
				some, err = b.toRepeat(some, failures, attempt == maxAttempts)
			}
			if err == nil && len(some) > 0 {
				err = wait(ctx, attempt)
			}
			if err != nil {
				return markConflict(err)
			}
		}
	}
	return nil
}

func (b batches) toRepeat(sent []catalog.Partition, failures []types.PartitionError, lastAttempt bool) (again []catalog.Partition, err error) {
	for _, failure := range failures {
		detail := orZero(failure.ErrorDetail)
		at := slices.IndexFunc(sent, func(p catalog.Partition) bool { return slices.Equal(p.Values, failure.PartitionValues) })
		switch code := orZero(detail.ErrorCode); {
		case code == b.harmless:
		case slices.Contains(passing, code) && at >= 0 && !lastAttempt:
			again = append(again, sent[at])
		default:
			return nil, fmt.Errorf("cannot %s partition %s of %s in Glue: %s: %s",
				b.verb, strings.Join(failure.PartitionValues, "/"), b.table, code, orZero(detail.ErrorMessage))
		}
	}
	return again, nil
}

func wait(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
	case <-time.After(pause(attempt)):
	}
	return ctx.Err()
}
