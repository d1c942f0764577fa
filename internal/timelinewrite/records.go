package timelinewrite

import (
	"path"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/timeline"
)

// Each schema is Hudi's, cut down to the fields that Parka sets. Hudi gives the
// others their defaults.

func recordSchema(name, fields string) string {
	return `{"type":"record","namespace":"org.apache.hudi.avro.model","name":"` + name + `","fields":[` + fields + `]}`
}

const (
	textList    = `{"type":"array","items":"string"}`
	instantInfo = `{"type":"record","name":"HoodieInstantInfo","fields":[{"name":"commitTime","type":"string"},{"name":"action","type":"string"}]}`
	version     = `{"name":"version","type":["int","null"],"default":1}`
)

func optional(name, avroType string) string {
	return `{"name":"` + name + `","type":["null",` + avroType + `],"default":null}`
}

var commitSchema = recordSchema("HoodieCommitMetadata",
	optional("partitionToWriteStats", `{"type":"map","values":{"type":"array","items":{"type":"record","name":"HoodieWriteStat","fields":[`+
		optional("fileId", `"string"`)+","+
		optional("path", `"string"`)+","+
		optional("prevCommit", `"string"`)+","+
		optional("numWrites", `"long"`)+","+
		optional("numDeletes", `"long"`)+","+
		optional("numUpdateWrites", `"long"`)+","+
		optional("totalWriteBytes", `"long"`)+","+
		optional("totalWriteErrors", `"long"`)+","+
		optional("partitionPath", `"string"`)+","+
		optional("numInserts", `"long"`)+","+
		optional("fileSizeInBytes", `"long"`)+","+
		optional("logVersion", `"int"`)+","+
		optional("logOffset", `"long"`)+","+
		optional("baseFile", `"string"`)+","+
		optional("logFiles", textList)+","+
		optional("prevBaseFile", `"string"`)+`]}}}`)+","+
		optional("compacted", `"boolean"`)+","+
		optional("extraMetadata", `{"type":"map","values":"string"}`)+","+
		version+","+
		optional("operationType", `"string"`))

type record = map[string]any

// EncodeCommit returns the content of a completed write's file.
func EncodeCommit(metadata *timeline.CommitMetadata) ([]byte, error) {
	stats := map[string][]record{}
	for partition, written := range metadata.WriteStats {
		for _, stat := range written {
			stats[partition] = append(stats[partition], writeStat(stat))
		}
	}
	return avrofile.Encode(commitSchema, record{
		"partitionToWriteStats": stats, "compacted": metadata.Compacted, "extraMetadata": metadata.Extra,
		"version": 1, "operationType": metadata.Operation,
	})
}

func writeStat(stat timeline.WriteStat) record {
	encoded := record{
		"fileId": stat.FileID, "path": stat.Path, "partitionPath": stat.Partition, "prevCommit": stat.PrevCommit,
		"numWrites": stat.Writes, "numInserts": stat.Inserts, "numUpdateWrites": stat.Updates, "numDeletes": stat.Deletes,
		"totalWriteBytes": stat.Size, "fileSizeInBytes": stat.Size, "totalWriteErrors": 0,
	}
	if stat.PrevBaseFile != "" {
		encoded["prevBaseFile"] = stat.PrevBaseFile
	}
	if stat.LogVersion > 0 {
		encoded["logVersion"], encoded["logOffset"], encoded["baseFile"] = stat.LogVersion, 0, ""
		encoded["logFiles"] = []string{path.Base(stat.Path)}
	}
	return encoded
}

var compactionSchema = recordSchema("HoodieCompactionPlan",
	optional("operations", `{"type":"array","items":{"type":"record","name":"HoodieCompactionOperation","fields":[`+
		optional("baseInstantTime", `"string"`)+","+
		optional("deltaFilePaths", textList)+","+
		optional("dataFilePath", `"string"`)+","+
		optional("fileId", `"string"`)+","+
		optional("partitionPath", `"string"`)+","+
		optional("metrics", `{"type":"map","values":"double"}`)+`]}}`)+","+
		version)

// EncodeCompactionPlan returns the content of a requested compaction's file.
func EncodeCompactionPlan(plan *timeline.CompactionPlan) ([]byte, error) {
	operations := make([]record, len(plan.Operations))
	for i, operation := range plan.Operations {
		operations[i] = record{
			"baseInstantTime": operation.BaseInstant, "deltaFilePaths": operation.LogFiles, "fileId": operation.FileID,
			"partitionPath": operation.Partition, "metrics": operation.Metrics,
		}
		if operation.BaseFile != "" {
			operations[i]["dataFilePath"] = operation.BaseFile
		}
	}
	return avrofile.Encode(compactionSchema, record{"operations": operations, "version": 2})
}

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

// RollbackTarget reads from a rollback's plan the instant that it undoes.
func RollbackTarget(plan []byte) (timeline.Instant, error) {
	var decoded struct {
		Failed struct {
			Time   string `avro:"commitTime"`
			Action string `avro:"action"`
		} `avro:"instantToRollback"`
	}
	err := avrofile.Decode(plan, &decoded)
	return timeline.Instant{Time: decoded.Failed.Time, Action: timeline.Action(decoded.Failed.Action)}, err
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
