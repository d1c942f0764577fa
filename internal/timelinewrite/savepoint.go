package timelinewrite

import (
	"context"
	"strings"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

var savepointSchema = recordSchema("HoodieSavepointMetadata", strings.Join([]string{
	required("savepointedBy", `"string"`),
	required("savepointedAt", `"long"`),
	required("comments", `"string"`),
	required("partitionMetadata", mapOf(namedRecord("HoodieSavepointPartitionMetadata",
		required("partitionPath", `"string"`), required("savepointDataFile", textList)))),
	version,
}, ","))

// EncodeSavepoint returns the content of the completed file of a savepoint that holds files.
func EncodeSavepoint(files []filegroup.File, at time.Time) ([]byte, error) {
	partitions := map[string]record{}
	for partition, names := range namesByPartition(files) {
		partitions[partition] = record{"partitionPath": partition, "savepointDataFile": names}
	}
	return avrofile.Encode(savepointSchema, record{
		"savepointedBy": "parka", "savepointedAt": at.UnixMilli(), "comments": "", "partitionMetadata": partitions, "version": 1,
	})
}

// SavepointFiles returns the files that a savepoint lists. A pending one lists none.
func SavepointFiles(ctx context.Context, store storage.Storage, savepoint timeline.Instant) ([]filegroup.File, error) {
	if savepoint.State != timeline.Completed {
		return nil, nil
	}
	var stored struct {
		Partitions map[string]struct {
			Names []string `avro:"savepointDataFile"`
		} `avro:"partitionMetadata"`
	}
	err := readAvro(ctx, store, savepoint, &stored)
	names := map[string][]string{}
	for partition, listed := range stored.Partitions {
		names[partition] = listed.Names
	}
	return filesNamed(names), err
}
