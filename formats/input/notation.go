package input

import (
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/text"
)

// notation is a set of the local ways in which files write numbers and dates.
type notation uint8

const (
	decimalPoint notation = 1 << iota // 1,234.5
	decimalComma                      // 1.234,5
	dayFirst                          // 31/01/2026
	monthFirst                        // 1/31/2026

	numberNotations = decimalPoint | decimalComma
	dateNotations   = dayFirst | monthFirst
)

var (
	decimalMarks = map[string]notation{"": numberNotations, ".": decimalPoint, ",": decimalComma}
	dateOrders   = map[string]notation{"": dateNotations, "dmy": dayFirst, "mdy": monthFirst}
)

// appendPlain appends a cell as package text reads it, if it is in this one notation.
func (n notation) appendPlain(dst []byte, cell string) ([]byte, bool) {
	switch n {
	case decimalPoint:
		return appendNumber(dst, cell, ".", ",")
	case decimalComma:
		return appendNumber(dst, cell, ",", ".")
	default:
		return appendDate(dst, cell, n == dayFirst)
	}
}

func appendNumber(dst []byte, cell, mark, grouper string) ([]byte, bool) {
	for _, minus := range [...]string{"-", "\u2212"} {
		if rest, ok := strings.CutPrefix(cell, minus); ok {
			dst, cell = append(dst, '-'), rest
			break
		}
	}
	lead, cell := text.CutDigits(cell)
	dst = append(dst, lead...)
	for _, grouper := range [...]string{grouper, " ", "\u00a0", "\u202f", "'", "\u2019"} {
		for strings.HasPrefix(cell, grouper) {
			var group string
			if group, cell = text.CutDigits(cell[len(grouper):]); len(group) != 3 || lead == "" || len(lead) > 3 || lead[0] == '0' {
				return dst, false
			}
			dst = append(dst, group...)
		}
	}
	if rest, ok := strings.CutPrefix(cell, mark); ok {
		dst, cell = append(dst, '.'), rest
	} else if cell != "" && cell[0]|0x20 != 'e' {
		return dst, false
	}
	dst = append(dst, cell...)
	_, ok := text.SplitNumber(text.View(dst))
	return dst, ok
}

var months = []string{
	"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december",
}

// cutDatePart takes a day, or a month by number or name, and what parts it from the next.
func cutDatePart(cell string) (part string, named bool, separator, rest string) {
	part, rest = text.CutDigits(cell)
	if end := strings.IndexAny(cell, " -/."); part == "" && end >= 3 {
		month := slices.IndexFunc(months, func(name string) bool { return len(name) >= end && strings.EqualFold(name[:end], cell[:end]) })
		if month >= 0 {
			part, named, rest = strconv.Itoa(month+1), true, cell[end:]
		}
	}
	after := strings.TrimLeft(rest, " -/.,")
	return part, named, rest[:len(rest)-len(after)], after
}

func appendDate(dst []byte, cell string, dayIsFirst bool) ([]byte, bool) {
	if len(cell) > len("2026/") && cell[4] == '/' {
		if _, ok := text.SplitMoment(cell); ok {
			return append(append(dst, cell[:4]...), strings.Replace(cell[4:], "/", "-", 2)...), true
		}
	}
	day, firstNamed, separator, cell := cutDatePart(cell)
	if day == "" || len(day) > 2 {
		return dst, false
	}
	month, secondNamed, again, cell := cutDatePart(cell)
	year, cell := text.CutDigits(cell)
	switch {
	case month == "" || len(month) > 2 || len(year) != 4 || year < "1500" || firstNamed && secondNamed:
		return dst, false
	case firstNamed || secondNamed:
		dayIsFirst = secondNamed
	case separator != again || separator != "/" && separator != "-" && (separator != "." || !dayIsFirst):
		return dst, false
	}
	if !dayIsFirst {
		day, month = month, day
	}
	dst = append(dst, year...)
	for _, part := range [...]string{month, day} {
		dst = append(append(dst, "-0"[:3-len(part)]...), part...)
	}
	dst = append(dst, cell...)
	_, ok := text.SplitMoment(text.View(dst))
	return dst, ok
}
