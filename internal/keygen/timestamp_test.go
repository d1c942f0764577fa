package keygen

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// timeFolder takes options as type|input|output|zone option.
func timeFolder(t *testing.T, options string, kind schema.Kind, value string) (string, error) {
	t.Helper()
	table := &config.Table{Partition: []string{"at"}, Zone: time.UTC, Properties: map[string]string{}}
	table.TimePartitions = table.Partition
	parts := strings.Split(options, "|")
	for i, name := range []string{"timestamp.type", "input.dateformat", "output.dateformat"} {
		table.Properties[config.TimeOptions+name] = parts[i]
	}
	for _, pair := range parts[3:] {
		name, setting, _ := strings.Cut(pair, "=")
		table.Properties[config.TimeOptions+name] = setting
	}
	values, err := text.Parse(value, schema.Type{Kind: kind})
	if err != nil {
		t.Fatal(err)
	}
	paths, _, err := Partitions(table, []arrow.Array{values}, 1)
	return strings.Join(paths, ""), err
}

// The folders are those of TimestampBasedAvroKeyGenerator in Hudi 1.2.1.
func TestTimesBecomeHudisFolders(t *testing.T) {
	for _, c := range []struct {
		options       string
		kind          schema.Kind
		value, folder string
	}{
		{"EPOCHMILLISECONDS||yyyy/MM/dd|timezone=GMT+8:00", schema.Long, "1720631224939", "2024/07/11"},
		{"EPOCHMILLISECONDS||yyyy-MM-dd hh|timezone=GMT-03:30", schema.Long, "1720631224939", "2024-07-10 01"},
		{"EPOCHMILLISECONDS||'y='yy/'d='DDD/H.m.s.SS|timezone=America/New_York", schema.Long, "1704067199050", "y=23/d=365/18.59.59.05"},
		{"UNIX_TIMESTAMP||yyyyMMddHH", schema.Long, "-1", "1969123123"},
		{"EPOCHMICROSECONDS||yyyy/M/d SSSS", schema.Long, "1720631224939123", "2024/7/10 9390"},
		{"SCALAR||yyyy-MM-dd|timestamp.scalar.time.unit=days|timezone=GMT", schema.Long, "20000", "2024-10-04"},
		{"DATE_STRING|yyyyMMdd|yyyy/MM/dd", schema.String, "20240229", "2024/02/29"},
		{"DATE_STRING|yyyy-MM-dd|MM/dd/yyyy", schema.String, "2024-2-9", "02/09/2024"},
		{"DATE_STRING|yyyy-MM-dd'T'HH:mm:ssZ,yyyy-MM-dd'T'HH:mm:ss.SSSZ|yyyyMMddHH|output.timezone=UTC", schema.String, "2020-04-01T23:01:33.4-05:00", "2020040204"},
		{"DATE_STRING|yyyy-MM-dd'T'HH:mm:ssZ|yyyyMMddHH", schema.String, "2020-04-01T23:01:33+0530", "2020040123"},
		{"DATE_STRING|yyyy-MM-dd'T'HH:mm:ssZ|yyyyMMddHH|input.timezone=Asia/Tokyo", schema.String, "2020-04-01T23:01:33Z", "2020040208"},
		{"DATE_STRING|yyyy-MM-dd HH:mm:ss|yyyyMMddHH|input.timezone=Asia/Tokyo|output.timezone=UTC", schema.String, "2020-04-01 03:01:33", "2020033118"},
	} {
		if folder, err := timeFolder(t, c.options, c.kind, c.value); folder != c.folder || err != nil {
			t.Errorf("%s under %s: got %q, %v; want %q", c.value, c.options, folder, err, c.folder)
		}
	}
}

func TestTimesThatCannotBePlacedAreRefused(t *testing.T) {
	for _, c := range []struct {
		options string
		kind    schema.Kind
		value   string
		want    error
		names   string
	}{
		{"EPOCHMILLISECONDS||yyyy/MMM", schema.Long, "1", errs.ErrUnsupported, `"MMM"`},
		{"EPOCHMILLISECONDS||yyyy/ww", schema.Long, "1", errs.ErrUnsupported, `"ww"`},
		{"EPOCHMILLISECONDS||yyyy|timezone=Nowhere", schema.Long, "1", errs.ErrUnsupported, "Nowhere"},
		{"EPOCHMILLISECONDS||yyyy", schema.Timestamp, "2024-07-10T00:00:00Z", errs.ErrUnsupported, "timestamp.type"},
		{"DATE_STRING|yy-MM|yyyy", schema.String, "24-07", errs.ErrUnsupported, `"yy"`},
		{"DATE_STRING|yyyy-MM-dd|yyyy", schema.String, "2023-02-29", errs.ErrBadInput, "2023-02-29"},
		{"DATE_STRING|yyyy-MM-dd|yyyy", schema.String, "2023-02-28 10", errs.ErrBadInput, "row 1"},
		{"UNIX_TIMESTAMP||yyyy", schema.Long, "9000000000000000000", errs.ErrBadInput, `"at"`},
		{"UNIX_TIMESTAMP||../yyyy", schema.Long, "1", errs.ErrBadInput, "not safe"},
	} {
		if _, err := timeFolder(t, c.options, c.kind, c.value); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.names) {
			t.Errorf("%s under %s: got %v, want %v naming %s", c.value, c.options, err, c.want, c.names)
		}
	}
}
