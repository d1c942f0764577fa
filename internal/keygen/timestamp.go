package keygen

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// timeFormat is how Hudi's timestamp key generator makes a folder of a column.
type timeFormat struct {
	// unit is that of numbers, and 0 if they are not expected.
	unit   time.Duration
	inputs []pattern
	output pattern
	// inputZone and outputZone are nil where they are not set, and local is the writers' own.
	inputZone, outputZone, local *time.Location
}

var timeUnits = map[string]time.Duration{
	"UNIX_TIMESTAMP": time.Second, "EPOCHMILLISECONDS": time.Millisecond, "EPOCHMICROSECONDS": time.Microsecond,
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": 24 * time.Hour,
}

// withFormattedTimes replaces the values of the columns that are partitioned as times by their text.
func withFormattedTimes(table *config.Table, values []arrow.Array) ([]arrow.Array, error) {
	if len(table.TimePartitions) == 0 {
		return values, nil
	}
	format, err := timeFormatOf(table)
	values = slices.Clone(values)
	for i := 0; err == nil && i < len(values); i++ {
		if slices.Contains(table.TimePartitions, table.Partition[i]) {
			values[i], err = format.apply(table.Partition[i], values[i])
		}
	}
	if err != nil && !errors.Is(err, errs.ErrBadInput) {
		return nil, errs.New(errs.ErrUnsupported, "cannot write to table %s: a timestamp key generator with %v is not supported; "+
			"if the table lacks its writers' settings, %s", table.Name, err, timeRemedy(table))
	}
	return values, err
}

func timeFormatOf(table *config.Table) (f timeFormat, err error) {
	option := table.TimeOption
	if option("datetime.parser.class") != "" && !strings.HasSuffix(option("datetime.parser.class"), ".HoodieDateTimeParser") {
		return f, errors.New("a parser class of its own")
	}
	if f.unit = timeUnits[option("timestamp.type")]; option("timestamp.type") == "SCALAR" {
		f.unit = timeUnits[strings.ToUpper(cmp.Or(option("timestamp.scalar.time.unit"), "SECONDS"))]
	}
	if f.output, err = compilePattern(option("output.dateformat"), printedLetters); err != nil || len(f.output) == 0 {
		return f, cmp.Or(err, errors.New("no stored "+config.TimeOptions+"output.dateformat"))
	}
	delimiter, err := regexp.Compile(cmp.Or(strings.TrimSpace(option("input.dateformat.list.delimiter.regex")), ","))
	if err != nil {
		return f, err
	}
	for _, source := range delimiter.Split(option("input.dateformat"), -1) {
		input, err := compilePattern(strings.TrimSpace(source), parsedLetters)
		if err != nil {
			return f, err
		}
		if len(input) > 0 {
			f.inputs = append(f.inputs, input)
		}
	}
	f.local = cmp.Or(table.Zone, time.Local)
	if f.inputZone, err = javaZone(cmp.Or(option("timezone"), option("input.timezone"))); err == nil {
		f.outputZone, err = javaZone(cmp.Or(option("timezone"), option("output.timezone")))
	}
	return f, err
}

var gmtOffset = regexp.MustCompile(`^GMT([+-])(\d\d?):?(\d\d)?$`)

// javaZone returns nil for no name.
func javaZone(name string) (*time.Location, error) {
	switch parts := gmtOffset.FindStringSubmatch(name); {
	case name == "":
		return nil, nil
	case name == "GMT":
		return time.UTC, nil
	case parts != nil:
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + "0" + parts[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("the time zone %q", name)
	}
	return zone, nil
}

func (f timeFormat) apply(column string, values arrow.Array) (arrow.Array, error) {
	momentAt, err := f.reader(values)
	if err != nil {
		return nil, fmt.Errorf("column %q of %w", column, err)
	}
	folders := columns.NewTextBuilder(values.Len(), len(f.output))
	for row := range values.Len() {
		moment, ok := momentAt(row)
		if !ok || moment.Year() < 1 || moment.Year() > 9999 {
			return nil, &errs.InputError{
				Row: int64(row) + 1, Column: column, Remedy: "give a time in the form that " + config.TimeOptions + "* in the table's properties name",
				Cause: text.Quote(values.ValueStr(row)) + " is not a time that the table's key generator can partition by",
			}
		}
		folders.Bytes = f.output.appendTime(folders.Bytes, moment)
		folders.End()
	}
	return folders.Array(), nil
}

// reader returns the rows' times, in the zone in which they are printed.
func (f timeFormat) reader(values arrow.Array) (func(row int) (time.Time, bool), error) {
	if texts, ok := values.(*array.String); ok {
		if len(f.inputs) == 0 {
			return nil, errors.New("text but no stored " + config.TimeOptions + "input.dateformat")
		}
		return func(row int) (time.Time, bool) {
			moment, ok := f.parse(texts.Value(row))
			return moment, ok && texts.IsValid(row)
		}, nil
	}
	count := columns.Integers(values)
	switch typed := values.(type) {
	case *array.Float64:
		count = func(row int) int64 { return int64(typed.Value(row)) }
	case *array.Timestamp:
		// Hudi's writers disagree on a timestamp unless the unit is the column's own.
		if f.unit != typed.DataType().(*arrow.TimestampType).Unit.Multiplier() {
			count = nil
		}
	}
	if count == nil || f.unit == 0 {
		return nil, fmt.Errorf("type %s, which its stored %stimestamp.type does not fit,", values.DataType(), config.TimeOptions)
	}
	return func(row int) (time.Time, bool) {
		if values.IsNull(row) {
			return f.fromCount(1) // as Hudi has it
		}
		return f.fromCount(count(row))
	}, nil
}

func (f timeFormat) fromCount(count int64) (time.Time, bool) {
	zone := cmp.Or(f.outputZone, f.local)
	if f.unit < time.Millisecond {
		return time.UnixMilli(count / int64(time.Millisecond/f.unit)).In(zone), true
	}
	millis := f.unit.Milliseconds()
	return time.UnixMilli(count * millis).In(zone), count < math.MaxInt64/millis && count > math.MinInt64/millis
}

func (f timeFormat) parse(value string) (time.Time, bool) {
	for _, input := range f.inputs {
		if moment, ok := input.parse(value, cmp.Or(f.inputZone, f.local)); ok {
			return moment.In(cmp.Or(f.outputZone, f.inputZone, moment.Location())), true
		}
	}
	return time.Time{}, false
}
