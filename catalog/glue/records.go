package glue

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/parkalake/parka/catalog"
)

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func columnsIn(stored []types.Column) []catalog.Column {
	columns := make([]catalog.Column, len(stored))
	for i, c := range stored {
		columns[i] = catalog.Column{Name: orZero(c.Name), Type: orZero(c.Type)}
	}
	return columns
}

// columnList keeps the comments and parameters of the stored columns.
func columnList(columns []catalog.Column, stored []types.Column) []types.Column {
	places := map[string]int{}
	list := make([]types.Column, len(columns))
	for i, c := range columns {
		places[strings.ToLower(c.Name)], list[i] = i, types.Column{Name: &c.Name, Type: &c.Type, Comment: aws.String("")}
	}
	for _, c := range stored {
		if i, ok := places[strings.ToLower(orZero(c.Name))]; ok {
			list[i].Comment, list[i].Parameters = c.Comment, c.Parameters
		}
	}
	return list
}

func storageIn(descriptor *types.StorageDescriptor) catalog.Storage {
	d := orZero(descriptor)
	serde := orZero(d.SerdeInfo)
	return catalog.Storage{
		Location: orZero(d.Location), Columns: columnsIn(d.Columns), InputFormat: orZero(d.InputFormat), OutputFormat: orZero(d.OutputFormat),
		Serde: orZero(serde.SerializationLibrary), SerdeParameters: serde.Parameters,
	}
}

func storageOver(stored *types.StorageDescriptor, s catalog.Storage) *types.StorageDescriptor {
	// Athena knows only s3://.
	if rest, ok := strings.CutPrefix(s.Location, "s3a://"); ok {
		s.Location = "s3://" + rest
	}
	d := orZero(stored)
	d.Location, d.Columns, d.InputFormat, d.OutputFormat = &s.Location, columnList(s.Columns, d.Columns), &s.InputFormat, &s.OutputFormat
	d.SerdeInfo = &types.SerDeInfo{Name: orZero(d.SerdeInfo).Name, SerializationLibrary: &s.Serde, Parameters: s.SerdeParameters}
	return &d
}

func tableOver(stored types.Table, entry catalog.Entry) *types.TableInput {
	return &types.TableInput{
		Name: &entry.Name, Parameters: entry.Parameters, StorageDescriptor: storageOver(stored.StorageDescriptor, entry.Storage),
		TableType: stored.TableType, PartitionKeys: stored.PartitionKeys, Description: stored.Description, Owner: stored.Owner,
		Retention: stored.Retention, LastAccessTime: stored.LastAccessTime, LastAnalyzedTime: stored.LastAnalyzedTime,
	}
}

func partitionsIn(stored []types.Partition) []catalog.Partition {
	partitions := make([]catalog.Partition, len(stored))
	for i, p := range stored {
		partitions[i] = catalog.Partition{Values: p.Values, Storage: storageIn(p.StorageDescriptor), Native: p}
	}
	return partitions
}

func partitionInput(p catalog.Partition) types.PartitionInput {
	stored, _ := p.Native.(types.Partition)
	return types.PartitionInput{
		Values: p.Values, StorageDescriptor: storageOver(stored.StorageDescriptor, p.Storage),
		Parameters: stored.Parameters, LastAccessTime: stored.LastAccessTime, LastAnalyzedTime: stored.LastAnalyzedTime,
	}
}
