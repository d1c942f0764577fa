package conform

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

const nanosPerDay = int64(24 * time.Hour)

func (c column) holdsInstants() bool {
	return c.Type.Kind == schema.Timestamp || c.Type.Kind == schema.LocalTimestamp
}

// clock describes a temporal type.
type clock struct {
	// unit is in nanoseconds, and 0 for a type that is not temporal.
	unit      int64
	timeOfDay bool
	// elsewhere means that values are shown in a zone other than UTC.
	elsewhere bool
}

func clockOf(dataType arrow.DataType) clock {
	switch t := dataType.(type) {
	case *arrow.Date32Type:
		return clock{unit: nanosPerDay}
	case *arrow.Date64Type:
		return clock{unit: int64(time.Millisecond)}
	case *arrow.Time32Type:
		return clock{unit: int64(t.Unit.Multiplier()), timeOfDay: true}
	case *arrow.Time64Type:
		return clock{unit: int64(t.Unit.Multiplier()), timeOfDay: true}
	case *arrow.TimestampType:
		switch t.TimeZone {
		case "", "UTC", "utc", "Etc/UTC", "GMT", "Z", "+00:00":
			return clock{unit: int64(t.Unit.Multiplier())}
		}
		return clock{unit: int64(t.Unit.Multiplier()), elsewhere: true}
	default:
		return clock{}
	}
}

func (c column) toTemporal(values arrow.Array) (arrow.Array, *errs.InputError) {
	target := c.Type.Arrow()
	from, to := clockOf(values.DataType()), clockOf(target)
	if from.unit == 0 || from.timeOfDay != to.timeOfDay {
		return c.mismatch(values)
	}
	if from.unit == to.unit && c.Type.Kind == schema.Timestamp {
		return relabel(values, target), nil
	}
	convert := func(count int64) (int64, error) {
		switch converted, err := rescale(count, from.unit, to.unit); {
		case from.elsewhere && c.Type.Kind != schema.Timestamp:
			return 0, text.ErrHasZone
		case err != nil && c.Type.Kind == schema.Date:
			return 0, text.ErrHasTime
		case to.timeOfDay && (converted < 0 || converted >= nanosPerDay/to.unit):
			return 0, text.ErrRange
		default:
			return converted, err
		}
	}
	if target.(arrow.FixedWidthDataType).BitWidth() == 64 {
		return each(c, values, integers(values), convert)
	}
	return each(c, values, integers(values), func(count int64) (int32, error) {
		converted, err := convert(count)
		if err != nil {
			return 0, err
		}
		return narrow[int32](converted)
	})
}

// rescale changes the unit of a count. One unit is a multiple of the other.
func rescale(count, from, to int64) (int64, error) {
	if from < to {
		if count%(to/from) != 0 {
			return 0, text.ErrTooFine
		}
		return count / (to / from), nil
	}
	if factor := from / to; count*factor/factor == count {
		return count * factor, nil
	}
	return 0, text.ErrRange
}
