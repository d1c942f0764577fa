package glue_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// fake is Glue with the strictness that moto lacks: limits on batches, short pages,
// unprocessed keys, versions, and errors for single partitions.
type fake struct {
	sync.Mutex
	t          *testing.T
	databases  map[string]bool
	tables     map[string]object
	partitions map[string]map[string]object
	// calls lists each operation, with the size of its batch.
	calls []string
	// refuse gives the code of an error for a whole call, and refusePartition for one partition.
	refuse          func(operation string) string
	refusePartition func(operation, values string) string
}

const page = 70

func newFake(t *testing.T) *fake {
	f := &fake{t: t, databases: map[string]bool{}, tables: map[string]object{}, partitions: map[string]map[string]object{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_GLUE": server.URL, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	return f
}

type request struct {
	DatabaseName, Name, TableName, NextToken, VersionID     string
	MaxResults                                              int
	DatabaseInput, TableInput                               object
	PartitionInputList, PartitionsToDelete, PartitionsToGet []object
	Entries                                                 []struct{ PartitionInput object }
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	var in request
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		f.t.Error(err)
	}
	operation := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
	batch := slices.Concat(in.PartitionInputList, in.PartitionsToDelete, in.PartitionsToGet)
	for _, entry := range in.Entries {
		batch = append(batch, entry.PartitionInput)
	}
	f.calls = append(f.calls, strings.TrimSuffix(operation+" "+strconv.Itoa(len(batch)), " 0"))
	reply, code := object{}, ""
	if f.refuse != nil {
		code = f.refuse(operation)
	}
	limits := map[string]int{"BatchCreatePartition": 100, "BatchUpdatePartition": 100, "BatchDeletePartition": 25, "BatchGetPartition": 1000}
	if limit := limits[operation]; len(batch) > limit || limit > 0 && len(batch) == 0 || in.MaxResults > 1000 {
		code = "ValidationException"
	}
	if code == "" {
		reply, code = f.answer(operation, in, batch)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if code != "" {
		w.WriteHeader(http.StatusBadRequest)
		reply = object{"__type": code, "Message": "as the test wished"}
	}
	_ = json.NewEncoder(w).Encode(reply) // the client reports a broken reply
}

func (f *fake) answer(operation string, in request, batch []object) (object, string) {
	given, _ := in.TableInput["Name"].(string)
	name := cmp.Or(in.Name, in.TableName, given)
	stored := f.tables[name]
	switch {
	case operation == "CreateDatabase":
		f.databases[in.DatabaseInput["Name"].(string)] = true
		return object{}, ""
	case !f.databases[in.DatabaseName], stored == nil && operation != "CreateTable":
		return nil, "EntityNotFoundException"
	case operation == "GetTable":
		return object{"Table": stored}, ""
	case operation == "CreateTable" && stored != nil:
		return nil, "AlreadyExistsException"
	case operation == "UpdateTable" && in.VersionID != stored["VersionId"]:
		return nil, "ConcurrentModificationException"
	case operation == "CreateTable":
		f.partitions[name] = map[string]object{}
		fallthrough
	case operation == "UpdateTable":
		in.TableInput["VersionId"] = in.VersionID + "1"
		f.tables[name] = in.TableInput
		return object{}, ""
	default:
		return f.answerOfPartitions(operation, in.NextToken, f.partitions[name], batch), ""
	}
}

func valuesOf(partition object) string { return strings.Trim(fmt.Sprint(partition["Values"]), "[]") }

func (f *fake) answerOfPartitions(operation, token string, stored map[string]object, batch []object) object {
	var found, failures []object
	switch operation {
	case "GetPartitions":
		for _, values := range slices.Sorted(maps.Keys(stored)) {
			if len(found) == page {
				return object{"Partitions": found, "NextToken": values}
			}
			if values >= token {
				found = append(found, stored[values])
			}
		}
		return object{"Partitions": found}
	case "BatchGetPartition":
		done := min(page, len(batch))
		for _, key := range batch[:done] {
			if partition := stored[valuesOf(key)]; partition != nil {
				found = append(found, partition)
			}
		}
		return object{"Partitions": found, "UnprocessedKeys": batch[done:]}
	}
	for _, partition := range batch {
		if code := f.change(operation, stored, partition); code != "" {
			key := map[bool]string{true: "PartitionValueList", false: "PartitionValues"}[operation == "BatchUpdatePartition"]
			failures = append(failures, object{key: partition["Values"], "ErrorDetail": object{"ErrorCode": code, "ErrorMessage": "for this one"}})
		}
	}
	return object{"Errors": failures}
}

func (f *fake) change(operation string, stored map[string]object, partition object) (code string) {
	values := valuesOf(partition)
	if f.refusePartition != nil {
		code = f.refusePartition(operation, values)
	}
	switch creates := operation == "BatchCreatePartition"; {
	case code != "":
	case creates && stored[values] != nil:
		code = "AlreadyExistsException"
	case !creates && stored[values] == nil:
		code = "EntityNotFoundException"
	case operation == "BatchDeletePartition":
		delete(stored, values)
	default:
		stored[values] = partition
	}
	return code
}

// changes returns the calls since the last time, but for those that only read.
func (f *fake) changes() string {
	f.Lock()
	defer f.Unlock()
	calls := slices.DeleteFunc(f.calls, func(call string) bool { return strings.Contains(call, "Get") })
	f.calls = nil
	return strings.Join(calls, ", ")
}
