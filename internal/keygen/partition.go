package keygen

import (
	"fmt"
	"net/url"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// defaultPartition is the folder of both null and the empty string.
const defaultPartition = "__HIVE_DEFAULT_PARTITION__"

// maxFolderName is the limit of nearly every file system, in bytes.
const maxFolderName = 255

// Partitions returns the distinct partition paths of a batch, and for each row
// the position of its own among them. Values holds an array for each partition
// field. A value that cannot name a folder inside the table is an InputError.
func Partitions(table *config.Table, values []arrow.Array, rows int) (paths []string, ofRow []int32, err error) {
	ofRow = make([]int32, rows)
	if len(values) == 0 {
		return []string{""}, ofRow, nil
	}
	appenders := make([]appender, len(values))
	if values, err = withFormattedTimes(table, values); err != nil {
		return nil, nil, err
	}
	for i, column := range values {
		appenders[i] = folderAppenderOf(column)
	}
	var (
		known = keyset.New(1)
		raw   []byte
		ends  = make([]int, len(values))
	)
	recent := newRecent(values)
	for row := range rows {
		slot := recent.slotOf(row)
		if slot != nil && slot.filled {
			ofRow[row] = slot.position
			continue
		}
		raw = raw[:0]
		for i, column := range values {
			if column.IsValid(row) {
				raw = appenders[i](raw, row)
			}
			ends[i], raw = len(raw), append(raw, 0xff) // a byte that UTF-8 lacks
		}
		position := known.Find(unsafe.String(unsafe.SliceData(raw), len(raw)))
		if position < 0 {
			path, problem := partitionPath(table, string(raw), ends)
			if problem != nil {
				problem.Row = int64(row) + 1
				return nil, nil, problem
			}
			position, _ = known.Add(string(raw))
			paths = append(paths, path)
		}
		if ofRow[row] = int32(position); slot != nil {
			slot.filled, slot.position = true, int32(position)
		}
	}
	return paths, ofRow, nil
}

func partitionPath(table *config.Table, raw string, ends []int) (string, *errs.InputError) {
	folders, start := make([]string, len(ends)), 0
	for i, end := range ends {
		folder := raw[start:end]
		if start = end + 1; folder == "" {
			folder = defaultPartition
		}
		if table.URLEncode {
			folder = escape(folder)
		}
		if table.HiveStyle {
			folder = table.Partition[i] + "=" + folder
		}
		if table.SlashedDates {
			folder = strings.ReplaceAll(folder, "-", "/")
		}
		for name := range strings.SplitSeq(folder, "/") {
			if cause := folderProblem(name); cause != "" {
				return "", &errs.InputError{
					Column: table.Partition[i], Cause: cause, Remedy: "change the value, or partition by another column",
				}
			}
		}
		folders[i] = folder
	}
	return strings.Join(folders, "/"), nil
}

func folderProblem(name string) string {
	switch {
	case len(name) > maxFolderName:
		return fmt.Sprintf("the partition value needs a folder name of %d bytes, and %d is the most", len(name), maxFolderName)
	case name == "" || name[0] == '.' || strings.ContainsAny(name, "\x00\\"):
		return fmt.Sprintf("the partition value needs the folder name %q, which is not safe", name)
	default:
		return ""
	}
}

// escape is Hive's URL encoding.
func escape(value string) string {
	var escaped strings.Builder
	for _, c := range []byte(value) {
		if c < ' ' || c == 0x7f || strings.IndexByte(`"#%'*/:=?\{[]^`, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// PartitionValue returns, as an array of one row, the value that every row under
// path has in a partition column. It returns nil where the path does not settle that.
func PartitionValue(table *config.Table, column schema.Field, path string) arrow.Array {
	folders := strings.Split(path, "/")
	if !table.PlainPaths || len(folders) != len(table.Partition) {
		return nil
	}
	for i, name := range table.Partition {
		if name != column.Name {
			continue
		}
		value, ok := folders[i], true
		if table.HiveStyle {
			value, ok = strings.CutPrefix(value, name+"=")
		}
		if table.URLEncode {
			unescaped, err := url.PathUnescape(value)
			value, ok = unescaped, ok && err == nil
		}
		if ok && value != defaultPartition {
			return parseValue(value, column.Type)
		}
	}
	return nil
}

// parseValue leaves timestamps out: Spark's writers spell them in their own zone,
// and some cut them to milliseconds.
func parseValue(value string, t schema.Type) arrow.Array {
	switch t.Kind {
	case schema.String, schema.Int, schema.Long, schema.Date, schema.Boolean:
		if parsed, err := text.Parse(value, t); err == nil {
			return parsed
		}
	}
	return nil
}
