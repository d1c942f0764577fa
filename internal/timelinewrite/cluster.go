package timelinewrite

import (
	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
)

// ClusteringPlan lists the slices that a clustering rewrites into new file groups.
type ClusteringPlan struct {
	Groups   []ClusteringGroup  `avro:"inputGroups"`
	Strategy ClusteringStrategy `avro:"strategy"`
}

// ClusteringStrategy names the Java class that executes a plan, and its options.
type ClusteringStrategy struct {
	Class      string            `avro:"strategyClassName"`
	Parameters map[string]string `avro:"strategyParams"`
}

// ClusteringGroup is slices of one partition that are rewritten together.
type ClusteringGroup struct {
	Slices  []ClusteringSlice  `avro:"slices"`
	Metrics map[string]float64 `avro:"metrics"`
}

// ClusteringSlice gives its files by their full locations.
type ClusteringSlice struct {
	Partition string   `avro:"partitionPath"`
	FileID    string   `avro:"fileId"`
	BaseFile  string   `avro:"dataFilePath"`
	LogFiles  []string `avro:"deltaFilePaths"`
}

// SliceMetrics returns the sizes that a compaction or clustering plan records of its work.
func SliceMetrics(slices ...filegroup.Slice) map[string]float64 {
	var logs, baseBytes, logBytes float64
	for _, slice := range slices {
		for _, file := range slice.Files() {
			if file.IsLog() {
				logs, logBytes = logs+1, logBytes+float64(file.Size)
			} else {
				baseBytes += float64(file.Size)
			}
		}
	}
	const megabyte = 1 << 20
	return map[string]float64{
		"TOTAL_LOG_FILES":      logs,
		"TOTAL_LOG_FILES_SIZE": logBytes, // Spark cannot execute a compaction without this one
		"TOTAL_IO_READ_MB":     (baseBytes + logBytes) / megabyte,
		"TOTAL_IO_WRITE_MB":    baseBytes / megabyte,
		"TOTAL_IO_MB":          (2*baseBytes + logBytes) / megabyte,
	}
}

var clusteringSchema = recordSchema("HoodieRequestedReplaceMetadata",
	optional("operationType", `"string"`)+","+
		optional("clusteringPlan", `{"type":"record","name":"HoodieClusteringPlan","fields":[`+
			optional("inputGroups", `{"type":"array","items":{"type":"record","name":"HoodieClusteringGroup","fields":[`+
				optional("slices", `{"type":"array","items":{"type":"record","name":"HoodieSliceInfo","fields":[`+
					optional("dataFilePath", `"string"`)+","+
					optional("deltaFilePaths", textList)+","+
					optional("fileId", `"string"`)+","+
					optional("partitionPath", `"string"`)+","+
					optional("bootstrapFilePath", `"string"`)+","+
					version+`]}}`)+","+
				optional("metrics", `{"type":"map","values":"double"}`)+","+
				`{"name":"numOutputFileGroups","type":["int","null"],"default":1},`+
				optional("extraMetadata", textMap)+","+
				version+`]}}`)+","+
			optional("strategy", `{"type":"record","name":"HoodieClusteringStrategy","fields":[`+
				optional("strategyClassName", `"string"`)+","+
				optional("strategyParams", textMap)+","+
				version+`]}`)+","+
			optional("extraMetadata", textMap)+","+
			version+","+
			optional("preserveHoodieMetadata", `"boolean"`)+`]}`)+","+
		optional("extraMetadata", textMap)+","+
		version)

// EncodeClusteringPlan returns the content of a requested clustering's file. Each
// group becomes one file. Hudi's executors take no null for the maps and paths.
func EncodeClusteringPlan(plan *ClusteringPlan, extra map[string]string) ([]byte, error) {
	none := map[string]string{}
	groups := make([]record, len(plan.Groups))
	for i, group := range plan.Groups {
		slices := make([]record, len(group.Slices))
		for j, slice := range group.Slices {
			slices[j] = record{
				"dataFilePath": slice.BaseFile, "deltaFilePaths": append([]string{}, slice.LogFiles...),
				"fileId": slice.FileID, "partitionPath": slice.Partition, "bootstrapFilePath": "", "version": 1,
			}
		}
		groups[i] = record{"slices": slices, "metrics": group.Metrics, "numOutputFileGroups": 1, "extraMetadata": none, "version": 1}
	}
	return avrofile.Encode(clusteringSchema, record{
		"operationType": "CLUSTER", "extraMetadata": extra, "version": 1,
		"clusteringPlan": record{
			"inputGroups": groups, "extraMetadata": none, "version": 1, "preserveHoodieMetadata": true,
			"strategy": record{"strategyClassName": plan.Strategy.Class, "strategyParams": plan.Strategy.Parameters, "version": 1},
		},
	})
}

// DecodeClusteringPlan reads a requested file. The plan is nil for an overwrite, which has none.
func DecodeClusteringPlan(content []byte) (*ClusteringPlan, error) {
	var decoded struct {
		Plan *ClusteringPlan `avro:"clusteringPlan"`
	}
	if len(content) == 0 {
		return nil, nil
	}
	err := avrofile.Decode(content, &decoded)
	return decoded.Plan, err
}
