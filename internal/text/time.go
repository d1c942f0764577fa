package text

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/parkalake/parka/schema"
)

var (
	errDate      = errors.New("it is not a date such as 2026-01-31")
	errTime      = errors.New("it is not a time such as 13:45:00")
	errTimestamp = errors.New("it is not a timestamp such as 2026-01-31T13:45:00Z")
	errEpoch     = errors.New("the unit of a bare number is unknown, so write it like 2026-01-31T13:45:00Z")
)

const (
	secondsPerDay = 24 * 60 * 60
	nanosPerDay   = secondsPerDay * int64(time.Second)
)

// Moment is a date with an optional time of day and zone, as it was written.
type Moment struct {
	// Days counts from 1970-01-01, and Nanos from that day's midnight.
	Days, Nanos int64
	// Offset is the zone's seconds east of UTC.
	Offset           int64
	HasTime, HasZone bool
}

// SplitMoment reads a date with the year first, such as 2026-01-31 or
// 2026/01/31, and then perhaps a time and a zone, as in ISO 8601.
func SplitMoment(text string) (m Moment, ok bool) {
	if m.Days, text, ok = cutDate(text); !ok || text == "" {
		return m, ok
	}
	if text[0] != ' ' && text[0]|0x20 != 't' {
		return m, false
	}
	m.HasTime = true
	if m.Nanos, text, ok = cutClock(text[1:]); !ok || text == "" {
		return m, ok
	}
	m.HasZone = true
	m.Offset, ok = parseZone(strings.TrimPrefix(text, " "))
	return m, ok
}

// cutField takes a number of fewest to most digits. It gives -1 if there is none.
func cutField(text string, fewest, most int) (value int, rest string) {
	i := 0
	for ; i < len(text) && i < most && text[i]-'0' <= 9; i++ {
		value = value*10 + int(text[i]-'0')
	}
	if i < fewest {
		return -1, text
	}
	return value, text[i:]
}

func cutDate(text string) (days int64, rest string, ok bool) {
	negative, unsigned := cutSign(text)
	yearDigits := 4
	if len(unsigned) < len(text) {
		yearDigits = 7
	}
	year, text := cutField(unsigned, 4, yearDigits)
	if year < 0 || text == "" || text[0] != '-' && text[0] != '/' {
		return 0, "", false
	}
	separator := text[0]
	month, text := cutField(text[1:], 1, 2)
	if text == "" || text[0] != separator {
		return 0, "", false
	}
	day, text := cutField(text[1:], 1, 2)
	if negative {
		year = -year
	}
	if month < 1 || month > 12 || day < 1 {
		return 0, "", false
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / secondsPerDay, text, day <= 28 || date.Day() == day
}

func cutClock(text string) (nanos int64, rest string, ok bool) {
	hour, text := cutField(text, 1, 2)
	if hour < 0 || text == "" || text[0] != ':' {
		return 0, "", false
	}
	minute, text := cutField(text[1:], 2, 2)
	second := 0
	if text != "" && text[0] == ':' {
		second, text = cutField(text[1:], 2, 2)
		if text != "" && (text[0] == '.' || text[0] == ',') {
			if nanos, text = cutNanos(text[1:]); nanos < 0 {
				return 0, "", false
			}
		}
	}
	hour, text = cutMeridiem(hour, text)
	nanos += int64(hour*3600+minute*60+second) * int64(time.Second)
	return nanos, text, uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60
}

func cutNanos(text string) (nanos int64, rest string) {
	fraction, rest := cutField(text, 1, 9)
	for range 9 - (len(text) - len(rest)) {
		fraction *= 10
	}
	return int64(fraction), strings.TrimLeft(rest, "0")
}

// cutMeridiem applies a following AM or PM to the hour.
func cutMeridiem(hour int, text string) (int, string) {
	mark := strings.TrimPrefix(text, " ")
	if len(mark) < 2 || mark[1]|0x20 != 'm' || hour < 1 || hour > 12 {
		return hour, text
	}
	switch mark[0] | 0x20 {
	case 'a':
		return hour % 12, mark[2:]
	case 'p':
		return hour%12 + 12, mark[2:]
	default:
		return hour, text
	}
}

func parseZone(text string) (offset int64, ok bool) {
	switch text {
	case "Z", "z", "UTC", "GMT", "+0000 UTC":
		return 0, true
	}
	negative, unsigned := cutSign(text)
	hours, rest := cutField(unsigned, 2, 2)
	minutes := 0
	if rest != "" {
		minutes, rest = cutField(strings.TrimPrefix(rest, ":"), 2, 2)
	}
	if offset = int64(hours*3600 + minutes*60); negative {
		offset = -offset
	}
	return offset, len(unsigned) < len(text) && rest == "" && uint(hours) < 24 && uint(minutes) < 60
}

// ParseDate returns the days since 1970-01-01. It takes a timestamp at midnight too.
func ParseDate(text string) (int32, error) {
	m, ok := SplitMoment(text)
	switch {
	case !ok:
		return 0, errDate
	case m.Nanos != 0 || m.Offset != 0:
		return 0, ErrHasTime
	case m.Days < math.MinInt32 || m.Days > math.MaxInt32:
		return 0, ErrRange
	default:
		return int32(m.Days), nil
	}
}

// NanosIn returns the nanoseconds in one unit.
func NanosIn(unit schema.Unit) int64 {
	if unit == schema.Millis {
		return int64(time.Millisecond)
	}
	return int64(time.Microsecond)
}

// ParseTime returns the units since midnight.
func ParseTime(text string, unit schema.Unit) (int64, error) {
	nanos, rest, ok := cutClock(text)
	switch {
	case !ok || rest != "":
		return 0, errTime
	case nanos%NanosIn(unit) != 0:
		return 0, ErrTooFine
	default:
		return nanos / NanosIn(unit), nil
	}
}

// ParseTimestamp returns the units of t since 1970. Text without a zone is
// taken as UTC, and a local timestamp takes no zone but that.
func ParseTimestamp(text string, t schema.Type) (int64, error) {
	m, ok := SplitMoment(text)
	if !ok {
		return parseEpoch(text, t.Unit)
	}
	unit := NanosIn(t.Unit)
	perDay := nanosPerDay / unit
	nanos := m.Nanos - m.Offset*int64(time.Second)
	// The sum may wrap on its way to a value in range, so the range is judged apart.
	value, estimate := m.Days*perDay+nanos/unit, float64(m.Days)*float64(perDay)
	switch {
	case t.Kind == schema.LocalTimestamp && m.Offset != 0:
		return 0, ErrHasZone
	case nanos%unit != 0:
		return 0, ErrTooFine
	case math.Abs(float64(value)-estimate) > 1<<62:
		return 0, ErrRange
	default:
		return value, nil
	}
}

// parseEpoch takes a count of the column's own unit, but only from 1980 to
// 2200: a count of any other unit falls outside those years.
func parseEpoch(text string, unit schema.Unit) (int64, error) {
	const earliest, latest = 315_532_800, 7_258_118_400
	count, err := ParseInt(text)
	if err != nil {
		return 0, errTimestamp
	}
	if seconds := count / (int64(time.Second) / NanosIn(unit)); seconds < earliest || seconds > latest {
		return 0, errEpoch
	}
	return count, nil
}
