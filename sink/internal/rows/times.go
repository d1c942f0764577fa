package rows

import (
	"errors"
	"math"
	"strings"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/wire"
)

// PostgreSQL's infinities become the first and last days that SQL has, so that they still compare as they should.
const (
	firstDay, lastDay = -719162, 2932896
	nanosPerDay       = 86400e9
	infinite          = "infinity is stored as the last moment of year 9999, and -infinity as the first of year 1"
)

// unitOf returns the nanoseconds in the unit of a time or timestamp, or 0 if it has none.
func unitOf(logical wire.Logical) int64 {
	switch logical {
	case wire.TimeMillis, wire.TimestampMillis, wire.LocalMillis:
		return 1e6
	case wire.TimeMicros, wire.TimestampMicros, wire.LocalMicros:
		return 1e3
	case wire.TimeNanos, wire.TimestampNanos, wire.LocalNanos:
		return 1
	default:
		return 0
	}
}

func (v *converter) date(c *column, value wire.Tree) (days int64, err error) {
	switch spelled := value[0].Text; {
	case unitOf(value[0].Logical()) != 0:
		return 0, text.ErrHasTime
	case !value.Is(wire.String) && !value.Is(wire.Raw):
		days, err = v.integer(value, 4)
	case spelled == "infinity":
		days = math.MaxInt32
	case spelled == "-infinity":
		days = math.MinInt32
	default:
		parsed, err := text.ParseDate(strings.TrimSuffix(spelled, "Z"))
		return int64(parsed), err
	}
	const debeziumInfinity = 2146033979
	if days >= debeziumInfinity || days <= -debeziumInfinity {
		v.warn(c.path, infinite)
		days = min(max(days, firstDay), lastDay)
	}
	return days, err
}

// moment returns a time or timestamp in the column's unit. A bare number is taken to be in it.
func (v *converter) moment(c *column, value wire.Tree) (count int64, err error) {
	to, from := text.NanosIn(c.Type.Unit), unitOf(value[0].Logical())
	switch spelled := value[0].Text; {
	case !value.Is(wire.String) && !value.Is(wire.Raw):
		if value[0].Logical() == wire.Date {
			from = nanosPerDay
		}
		if count, err = v.integer(value, 8); err != nil {
			return 0, err
		}
	case spelled == "infinity":
		count = math.MaxInt64
	case spelled == "-infinity":
		count = math.MinInt64
	default:
		return v.parseMoment(c, spelled)
	}
	const debeziumInfinity = 9223372036825200000
	switch {
	case c.Type.Kind != schema.Time && count >= debeziumInfinity:
		v.warn(c.path, infinite)
		return (lastDay+1)*(nanosPerDay/to) - 1, nil
	case c.Type.Kind != schema.Time && count <= -debeziumInfinity:
		v.warn(c.path, infinite)
		return firstDay * (nanosPerDay / to), nil
	case from != 0:
		count, err = v.rescale(c, count, from, to)
	case c.Type.Kind != schema.Time && c.Type.Unit == schema.Micros && 1e11 < count && count < 1e13:
		v.warn(c.path, "a number is read as microseconds, which puts it in 1970; if it counts milliseconds, the column must be in those")
	}
	if c.Type.Kind == schema.Time && (count < 0 || count > nanosPerDay/to) {
		return 0, text.ErrRange
	}
	return count, err
}

const tooFine = "a time is more precise than the column, and is rounded down"

func (v *converter) rescale(c *column, count, from, to int64) (int64, error) {
	if from >= to {
		factor := from / to
		if count > math.MaxInt64/factor || count < math.MinInt64/factor {
			return 0, text.ErrRange
		}
		return count * factor, nil
	}
	whole, rest := count/(to/from), count%(to/from)
	if rest != 0 {
		v.warn(c.path, tooFine)
	}
	if rest < 0 {
		whole--
	}
	return whole, nil
}

func (v *converter) parseMoment(c *column, spelled string) (count int64, err error) {
	for range 2 {
		if c.Type.Kind == schema.Time {
			count, err = text.ParseTime(strings.TrimSuffix(spelled, "Z"), c.Type.Unit)
		} else {
			count, err = text.ParseTimestamp(spelled, c.Type)
		}
		if !errors.Is(err, text.ErrTooFine) {
			break
		}
		v.warn(c.path, tooFine)
		head, tail, _ := strings.Cut(spelled, ".")
		digits, zone := text.CutDigits(tail)
		kept := map[schema.Unit]int{schema.Millis: 3, schema.Micros: 6}[c.Type.Unit]
		spelled = head + "." + digits[:min(kept, len(digits))] + zone
	}
	return count, err
}
