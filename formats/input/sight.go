package input

import (
	"strings"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// sightOfText classes a JSON string or, more loosely, a cell that is not a number.
func sightOfText(value string, isCell bool) sights {
	if len(value) >= len("2026/1/1") && value[0]-'0' <= 9 {
		iso := len(value) >= len("2026-01-01") && value[4] == '-' && value[7] == '-' && value[9]-'0' <= 9
		if iso || isCell && value[4] == '/' {
			return sightOfMoment(value)
		}
		return seenText
	}
	switch value {
	case "NaN", "Infinity", "-Infinity":
		return seenNonFinite
	case "nan", "inf", "-inf", "Inf", "-Inf":
		if isCell {
			return seenNonFinite
		}
	case "true", "false", "True", "False", "TRUE", "FALSE":
		if isCell {
			return seenBoolean
		}
	}
	return seenText
}

func sightOfMoment(value string) sights {
	switch m, ok := text.SplitMoment(value); {
	case !ok || m.Nanos%text.NanosIn(schema.Micros) != 0:
		return seenText
	case m.HasZone:
		return seenZonedTime
	case m.HasTime:
		return seenLocalTime
	default:
		return seenDate
	}
}

// answers is a set of the words that stand for a boolean only if a column has a pair of them and nothing else.
type answers uint8

const (
	yesOrNo answers = 3 << (2 * iota)
	yOrN
	tOrF
	otherAnswer
)

var answerWords = [...]string{"yes", "no", "y", "n", "t", "f"}

func answerOf(value string) answers {
	for i := 0; len(value) <= len("yes") && i < len(answerWords); i++ {
		if len(value) == len(answerWords[i]) && strings.EqualFold(value, answerWords[i]) {
			return 1 << i
		}
	}
	return otherAnswer
}

func (a answers) paired() bool { return a == yesOrNo || a == yOrN || a == tOrF }
