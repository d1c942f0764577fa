package timelinewrite

import (
	"encoding/json"
	"path"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/timeline"
)

var commitFields = optional("partitionToWriteStats", `{"type":"map","values":{"type":"array","items":{"type":"record","name":"HoodieWriteStat","fields":[`+
	optional("fileId", `"string"`)+","+
	optional("path", `"string"`)+","+
	optional("cdcStats", `{"type":"map","values":"long"}`)+","+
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
	optional("prevBaseFile", `"string"`)+`]}}}`) + "," +
	optional("compacted", `"boolean"`) + "," +
	optional("extraMetadata", `{"type":"map","values":"string"}`) + "," +
	version + "," +
	optional("operationType", `"string"`)

var (
	commitSchema  = recordSchema("HoodieCommitMetadata", commitFields)
	replaceSchema = recordSchema("HoodieReplaceCommitMetadata",
		commitFields+","+optional("partitionToReplaceFileIds", `{"type":"map","values":`+textList+`}`))
)

// Commit is a completed write. It is a replace commit unless ReplacedFileIDs is nil.
type Commit struct {
	timeline.CommitMetadata
	// ChangeFiles are for change data capture. Each is listed with its group's base file.
	ChangeFiles []filegroup.File
	// Joined holds, by a log's path, the files under it. Version 6 wants the base
	// file, and change data capture reads the rows before a change from them all.
	Joined map[string]filegroup.Slice
}

// EncodeCommit returns the content of a completed write's file in a table of the given version.
func EncodeCommit(tableVersion int, c Commit) ([]byte, error) {
	changeFiles := map[filegroup.ID]map[string]int64{}
	for _, file := range c.ChangeFiles {
		changeFiles[filegroup.ID{Partition: file.Partition, FileID: file.FileID}] = map[string]int64{file.Path(): file.Size}
	}
	stats := map[string][]record{}
	for partition, written := range c.WriteStats {
		for _, stat := range written {
			encoded := writeStat(stat, c.Joined[stat.Path])
			if captured := changeFiles[filegroup.ID{Partition: partition, FileID: stat.FileID}]; captured != nil && stat.LogVersion == 0 {
				encoded["cdcStats"] = captured
			}
			stats[partition] = append(stats[partition], encoded)
		}
	}
	if c.Extra == nil {
		c.Extra = map[string]string{}
	}
	schema, fields := commitSchema, record{"partitionToWriteStats": stats, "compacted": c.Compacted, "extraMetadata": c.Extra, "operationType": c.Operation}
	if c.ReplacedFileIDs != nil {
		schema, fields["partitionToReplaceFileIds"] = replaceSchema, c.ReplacedFileIDs
	}
	if tableVersion == 6 {
		return json.MarshalIndent(fields, "", "  ")
	}
	fields["version"] = 1
	return avrofile.Encode(schema, fields)
}

func writeStat(stat timeline.WriteStat, joined filegroup.Slice) record {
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
		if joined.Base != nil {
			encoded["baseFile"] = joined.Base.Name()
		}
		var logs []string
		for _, log := range joined.Logs {
			logs = append(logs, log.Name())
		}
		encoded["logFiles"] = append(logs, path.Base(stat.Path))
	}
	return encoded
}
