package input

import (
	"math"
	"strconv"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// serialEpochs gives the day that a spreadsheet numbers 0, in each of its two systems.
var serialEpochs = map[string]time.Time{
	"":     {},
	"1900": time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC),
	"1904": time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC),
}

const (
	// firstTrueSerial follows the 29 February that spreadsheets give to 1900.
	firstTrueSerial = 61
	lastSerial      = 2_957_003 // in 9999 in both systems
)

func isDated(kind schema.Kind) bool {
	return kind == schema.Date || kind == schema.Timestamp || kind == schema.LocalTimestamp
}

// dateOfNumber spells the date that a bare number stands for: 20260131, or a count of days.
// Any other cell comes back as it is.
func dateOfNumber(cell, system string) (string, *errs.InputError) {
	n, isNumber := text.SplitNumber(text.Trim(cell))
	if !isNumber {
		return cell, nil
	}
	if day, err := time.Parse("20060102", text.Trim(cell)); err == nil && day.Year() >= 1500 {
		return day.Format(time.DateOnly), nil
	}
	days, _ := strconv.ParseFloat(text.Trim(cell), 64)
	switch {
	case days < firstTrueSerial || days > lastSerial:
		return cell, nil
	case system == "":
		return "", &errs.InputError{
			Cause:  text.Quote(cell) + " is a number, and not a date",
			Remedy: "if it is a spreadsheet's count of days, give --serial-dates 1900, or 1904 for an old Mac's",
		}
	}
	// A time is taken to the second, unless the digits show that it is finer.
	const secondsPerDay = 24 * 60 * 60
	seconds := days * secondsPerDay
	millis := math.Round(seconds) * 1000
	if math.Abs(seconds-math.Round(seconds)) > secondsPerDay*math.Pow10(n.Exponent-len(n.Fraction)) {
		millis = math.Round(seconds * 1000)
	}
	return time.UnixMilli(serialEpochs[system].UnixMilli() + int64(millis)).UTC().Format("2006-01-02T15:04:05.999"), nil
}
