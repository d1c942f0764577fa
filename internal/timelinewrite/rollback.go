package timelinewrite

import (
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/timeline"
)

// Rollback is the undoing of one failed write.
type Rollback struct {
	// Time is the rollback's own instant.
	Time   string
	Failed timeline.Instant
	Files  []filegroup.File
	// Location gives a path's full name, which is how Hudi records these files.
	Location func(path string) string
}

func (r Rollback) failedInfo() record {
	return record{"commitTime": r.Failed.Time, "action": string(r.Failed.Action)}
}

var rollbackPlanSchema = recordSchema("HoodieRollbackPlan",
	optional("instantToRollback", instantInfo)+","+
		optional("RollbackRequests", `{"type":"array","items":{"type":"record","name":"HoodieRollbackRequest","fields":[`+
			`{"name":"partitionPath","type":"string"},`+
			optional("fileId", `"string"`)+","+
			optional("latestBaseInstant", `"string"`)+","+
			`{"name":"filesToBeDeleted","type":`+textList+`},`+
			optional("logBlocksToBeDeleted", `{"type":"map","values":"long"}`)+`]}}`)+","+
		version)

// EncodePlan returns the content of the rollback's requested file.
func (r Rollback) EncodePlan() ([]byte, error) {
	requests := make([]record, len(r.Files))
	for i, file := range r.Files {
		requests[i] = record{
			"partitionPath": file.Partition, "fileId": "", "latestBaseInstant": "",
			"filesToBeDeleted": []string{r.Location(file.Path())}, "logBlocksToBeDeleted": map[string]int64{},
		}
	}
	return avrofile.Encode(rollbackPlanSchema, record{"instantToRollback": r.failedInfo(), "RollbackRequests": requests, "version": 1})
}

var rollbackSchema = recordSchema("HoodieRollbackMetadata",
	`{"name":"startRollbackTime","type":"string"},{"name":"timeTakenInMillis","type":"long"},`+
		`{"name":"totalFilesDeleted","type":"int"},{"name":"commitsRollback","type":`+textList+`},`+
		`{"name":"partitionMetadata","type":{"type":"map","values":{"type":"record","name":"HoodieRollbackPartitionMetadata","fields":[`+
		`{"name":"partitionPath","type":"string"},{"name":"successDeleteFiles","type":`+textList+`},`+
		`{"name":"failedDeleteFiles","type":`+textList+`}]}}},`+
		version+`,{"name":"instantsRollback","type":{"type":"array","items":`+instantInfo+`}}`)

// EncodeResult returns the content of the rollback's completed file.
func (r Rollback) EncodeResult(took time.Duration) ([]byte, error) {
	deleted := map[string][]string{}
	for _, file := range r.Files {
		deleted[file.Partition] = append(deleted[file.Partition], r.Location(file.Path()))
	}
	partitions := map[string]record{}
	for partition, files := range deleted {
		partitions[partition] = record{"partitionPath": partition, "successDeleteFiles": files, "failedDeleteFiles": []string{}}
	}
	return avrofile.Encode(rollbackSchema, record{
		"startRollbackTime": r.Time, "timeTakenInMillis": took.Milliseconds(), "totalFilesDeleted": len(r.Files),
		"commitsRollback": []string{r.Failed.Time}, "partitionMetadata": partitions, "version": 1,
		"instantsRollback": []record{r.failedInfo()},
	})
}
