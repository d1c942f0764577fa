package timelinewrite

import (
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/timeline"
)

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
